"""Checks on what a request brings. Their errors never quote it."""

import re
from collections.abc import Iterable
from typing import TypeVar

from weiseg.errors import InvalidInputError, LimitExceededError

Item = TypeVar("Item")

DEFAULT_NAME = "default"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def is_name(name: str) -> bool:
    """Whether `name` is safe as a file name, a part of a Redis key, a metric label and in a log."""
    return _NAME.fullmatch(name) is not None


def check_name(what: str, name: str) -> str:
    if not is_name(name):
        raise InvalidInputError(
            f"the {what} must be 1 to 64 ASCII letters, digits, dots, dashes or underscores, "
            "and start with a letter or digit"
        )
    return name


def check_limit(what: str, value: int, limit: int) -> None:
    if value > limit:
        raise LimitExceededError(f"too many {what}: {value:,}, and the limit is {limit:,}")


def check_column(items: Iterable[Item], what: str) -> Iterable[Item]:
    """Refuses a string and a table, which would give their characters and their column names."""
    if isinstance(items, str | bytes):
        raise InvalidInputError(f"give a list of {what}, not one string")
    if hasattr(items, "columns") or getattr(items, "ndim", 1) != 1:
        raise InvalidInputError(f"give one column of {what}, not a whole {type(items).__name__}")
    return items


def as_list(items: Iterable[Item], what: str) -> list[Item]:
    return list(check_column(items, what))
