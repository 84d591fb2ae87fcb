"""Finds a record's field by a name that a person typed."""

from collections.abc import Collection


def find_field(name: str, names: Collection[str]) -> str | None:
    """The name itself, or else the first that differs only in case or padding: `ID` for `id`."""
    if name in names:
        return name
    wanted = name.strip().casefold()
    return next((other for other in names if other.strip().casefold() == wanted), None)


def as_text(value: object) -> str:
    """A cell as a person would type it. Spreadsheets and pandas store the id 12 as 12.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or value != value else str(value)
