"""Posts as the readers give them."""

from typing import Any, NamedTuple


class Table(NamedTuple):
    """The shape of a CSV file, a TSV file or a sheet."""

    columns: tuple[str, ...]
    """The keys of each row. A repeated name gains `.1`, `.2`…, and with no header they are numbers."""
    delimiter: str
    header: tuple[str, ...] | None
    """The names as the file has them."""


class Batch(NamedTuple):
    """The posts that arrived together. `rows` is None for plain text, and `table` for all but a table."""

    texts: list[str]
    rows: list[dict[str, Any]] | None = None
    table: Table | None = None
    field: str = ""
    """The key under which `rows` hold the text."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Lines travel to other processes as one string of UTF-16, which pickles several times faster."""
        if self.rows is None and self.texts:
            return _batch_of_lines, ("\n".join(self.texts).encode("utf-16", "surrogatepass"),)
        return Batch, tuple(self)


def _batch_of_lines(packed: bytes) -> Batch:
    return Batch(packed.decode("utf-16", "surrogatepass").split("\n"))
