"""Pieces of English for messages."""


def number_of(count: int, noun: str) -> str:
    """As in "1 label" and "1,200 labels"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
