"""A labelled sentence as it stands in a file."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from weiseg.data.sentence import Sentence

_WHITE_SPACE = re.compile(r"\s")


class Label(NamedTuple):
    """A sentence, the id of its sample, and whatever else should survive a round trip."""

    sentence: Sentence
    id: str = ""
    metadata: Mapping[str, Any] = MappingProxyType({})


def all_but_words(label: Label) -> dict[str, Any]:
    """The fields that JSON Lines and Label Studio's tasks share. Empty ones are left out."""
    optional = {"id": label.id, "unknown": sorted(label.sentence.unknown), "metadata": dict(label.metadata)}
    return {"text": label.sentence.text} | {key: value for key, value in optional.items() if value}


def on_one_line(text: str, space: str = " ") -> str:
    """Replaces each white space character, so that offsets stay as they were."""
    return _WHITE_SPACE.sub(space, text)


def align(text: str, words: Iterable[str], unknown: Iterable[int] = ()) -> Sentence:
    """Finds `words`, in order, in `text`. Raises ValueError unless they spell it."""
    flat, spans, end = on_one_line(text), [], 0
    for word in words:
        start = end if text.startswith(word, end) else flat.find(on_one_line(word), end)
        end = start + len(word)
        spans.append((start, end))
    return checked(Sentence(text, tuple(spans), frozenset(unknown)))


def checked(sentence: Sentence) -> Sentence:
    """Raises ValueError unless the words cover all that is visible in the text, each part once."""
    text, previous_end = sentence.text, 0
    for start, end in sentence.spans:
        if not previous_end <= start < end <= len(text):
            break
        if start > previous_end and _is_visible(text[previous_end:start]):
            break
        previous_end = end
    else:
        if not all(isinstance(gap, int) and 0 < gap < len(text) for gap in sentence.unknown):
            raise ValueError("an unknown gap lies outside the text")
        if not _is_visible(text[previous_end:]):
            return sentence
    raise ValueError(f"the words differ from the text after {previous_end} characters")


def _is_visible(gap: str) -> bool:
    return any(
        unicodedata.category(character) not in {"Zs", "Zl", "Zp", "Cc", "Cf", "Mn"} for character in gap
    )
