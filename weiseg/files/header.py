"""Finds a table's header, and the column that holds the posts."""

from collections.abc import Iterable, Sequence

from weiseg.errors import InvalidInputError
from weiseg.files.batch import Table
from weiseg.files.fields import find_field, suggest_field
from weiseg.files.lines import Source, name_of

ROWS_ABOVE_HEADER = 20


def named_table(cells: Sequence[str], field: str, delimiter: str, path: Source) -> tuple[Table, int] | None:
    """The table and the position of its posts, if these cells are a header that names the field."""
    header = [cell.strip() for cell in cells]
    name = find_field(field, header)
    if name is None:
        return None
    if header.count(name) > 1:
        raise InvalidInputError(f"{name_of(path)} has two columns named {field!r}; rename one")
    columns: dict[str, None] = {}
    for column in header:
        key, repeats = column, 0
        while key in columns or (repeats and key in header):
            repeats += 1
            key = f"{column}.{repeats}"
        columns[key] = None
    return Table(tuple(columns), delimiter, tuple(header)), header.index(name)


def is_column_number(field: str, first_row: Sequence[str]) -> bool:
    """A number counts columns, unless it is a name: pandas' header `0,1,2`, or a year."""
    if not field.isdecimal():
        return False
    names = [cell for cell in first_row if cell]
    is_name = names == list(map(str, range(len(names)))) or int(field) > len(first_row)
    return not (is_name and field in names)


def numbered_table(width: int, field: str, delimiter: str, path: Source) -> tuple[Table, int]:
    if not 1 <= int(field) <= width:
        raise InvalidInputError(f"{name_of(path)} has no column {field}: its columns are 1 to {width}")
    return Table(tuple(str(number + 1) for number in range(width)), delimiter, None), int(field) - 1


def no_header(path: Source, field: str, top_cells: Iterable[str]) -> InvalidInputError:
    return InvalidInputError(
        f"{name_of(path)} has no header with a column {field!r}; "
        f"{suggest_field(dict.fromkeys(cell.strip() for cell in top_cells))}, "
        "or give its number, counting from 1, if there is no header"
    )
