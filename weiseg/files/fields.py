"""Finds a record's field by a name that a person typed."""

import re
from collections.abc import Collection, Iterable

_USUAL_NAME = re.compile(
    "body|comment|contents?|full_text|message|post|query|review|sentence|text|text_raw|title|tweet"
    "|(?:微博|博文|评论|評論)?(?:内容|內容|正文|文本)|微博|博文|评论|評論|标题",
    re.IGNORECASE,
)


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


def suggest_field(names: Iterable[str]) -> str:
    """Advice for an error. It repeats only the usual names, since a first row may be a post."""
    usual = [name for name in names if _USUAL_NAME.fullmatch(name)]
    return "name the one that holds the posts with --field" + (f" ({', '.join(usual)})" if usual else "")
