"""The counts and weights of word lists, as programs and spreadsheets in any country write them."""

import re

_GROUPED = r"[1-9][0-9]{0,2}(?:[,.'][0-9]{3})+"
_PLAIN = r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,3})?"
NUMBER = rf"(?:{_GROUPED}|{_PLAIN})"
"""A pattern with no groups of its own."""

_NUMBER = re.compile(NUMBER)
_PLAIN_NUMBER = re.compile(_PLAIN)
_GROUPED_COUNT = re.compile(_GROUPED)
_SPACED_COUNT = re.compile(
    r"(?<![^\t])[1-9][0-9]{0,2}(?: [0-9]{3})+(?![^\t])"
    r'|(?<![^\s,;"])[1-9][0-9]{0,2}(?:[\xa0\u202f][0-9]{3})+(?![0-9])'
)
_DECIMAL = re.compile(r"(?<![0-9.,])(?:0[.,][0-9]|[0-9]+[.,](?:[0-9]{1,2}|[0-9]{4,})(?![0-9.,eE]))")
_SAMPLE_CHARACTERS = 5000
_LARGEST_COUNT = 1e18


def is_number(cell: str) -> bool:
    return cell.isdecimal() or bool(_NUMBER.fullmatch(without_spaced_groups(cell)))


def without_spaced_groups(cells: str) -> str:
    """Turns `1 200` into `1200`, if its space is a no-break one or it fills a cell between tabs."""
    return _SPACED_COUNT.sub(lambda found: "".join(found[0].split()), cells)


def has_decimals(text: str) -> bool:
    """Whether a list's first lines show that `1.200` is a weight there, not 1200."""
    return bool(_DECIMAL.search(text, 0, text.find("\n", _SAMPLE_CHARACTERS) + 1 or len(text)))


def count_of(cell: str, decimals: bool) -> int | None:
    """None for a weight, or for what is no number."""
    if cell.isdecimal():
        return int(cell)
    if _GROUPED_COUNT.fullmatch(cell) and not (decimals and cell.count(".") == 1):
        return int(re.sub(r"\D", "", cell))
    value = float(cell.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(cell) else -1.0
    return int(value) if 0 <= value < _LARGEST_COUNT and value.is_integer() else None
