"""Posts and word lists from Excel's and LibreOffice's workbooks."""

import logging
from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from weiseg.errors import InvalidInputError
from weiseg.files.batch import Batch, Table
from weiseg.files.fields import as_text
from weiseg.files.header import ROWS_ABOVE_HEADER, is_column_number, named_table, no_header, numbered_table
from weiseg.files.lines import OnRead, Source, name_of, read_bytes

SHEET_SUFFIXES = ("xlsx", "xlsm", "xls", "ods")
_log = logging.getLogger(__name__)
_ROWS_PER_BATCH = 2_000

Rows = list[list[str]]


def read_sheets(path: Source, on_read: OnRead | None = None) -> Iterator[Rows]:
    """The rows of each visible sheet, as text, without the empty ones."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(b"".join(read_bytes(path, on_read))))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = (list(map(as_text, row)) for row in cells.to_python(skip_empty_area=False))
                if filled := [row for row in rows if "".join(row).strip()]:
                    yield filled
    except CalamineError:
        raise InvalidInputError(
            f"{name_of(path)} is not a workbook, or is damaged, or has a password; save it again as .xlsx"
        ) from None


def read_workbook(path: Source, field: str, on_read: OnRead | None = None) -> Iterator[Batch]:
    """Reads every sheet that has the column."""
    top_cells: list[str] = []
    found_any = False
    for sheet in read_sheets(path, on_read):
        rows = iter(sheet)
        found = _find_table(sheet[0], rows, path, field)
        if not found:
            top_cells += [cell for row in sheet[:ROWS_ABOVE_HEADER] for cell in row]
            continue
        found_any = True
        table, position = found
        key = table.columns[position]
        yield Batch([], [], table, key)  # so that a sheet with no posts still gives its header
        while run := list(islice(rows, _ROWS_PER_BATCH)):
            records = [dict(zip(table.columns, row, strict=True)) for row in run]
            yield Batch([row[position] for row in run], records, table, key)
    if top_cells and not found_any:
        raise no_header(path, field, top_cells)
    if top_cells:
        _log.warning("%s: left out the sheets that have no column %r", name_of(path), field)


def _find_table(
    first: list[str], rows: Iterator[list[str]], path: Source, field: str
) -> tuple[Table, int] | None:
    if is_column_number(field, first):
        return numbered_table(len(first), field, ",", path)
    for row in islice(rows, ROWS_ABOVE_HEADER):
        if found := named_table(row, field, ",", path):
            return found
    return None
