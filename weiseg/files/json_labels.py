"""Labels as JSON Lines, or in a JSON array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.fields import as_text, find_field
from weiseg.files.label import Label, align, all_but_words
from weiseg.files.label_studio import is_task, read_tasks
from weiseg.files.lines import Source, bad_line, name_of

_START = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"[^"\n]+"\s*:|\[\s*\]\s*\Z)')
_BLANK = re.compile(r"\s*")


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def to_object(label: Label) -> dict[str, Any]:
    return all_but_words(label) | {"words": label.sentence.words}


def parse_json(text: str, path: Source, language: str) -> Iterator[Label]:
    """Reads objects with `words`, and Label Studio's tasks."""
    tasks = []
    for number, item in enumerate(_items(text, path), 1):
        if not _has_words(item) and is_task(item):
            tasks.append(item)
            continue
        try:
            if label := _from_object(item, language):
                yield label
        except (KeyError, TypeError, AttributeError):
            raise InvalidInputError(
                f"{name_of(path)}, record {number}: expected `text` and a list of `words`, "
                "or a task from Label Studio's JSON or JSON-MIN export"
            ) from None
        except ValueError as error:
            raise InvalidInputError(f"{name_of(path)}, record {number}: {error}") from None
    yield from read_tasks(tasks, path)


def _items(text: str, path: Source) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, blank.end())
        except json.JSONDecodeError as error:
            raise bad_line(path, error.lineno, f"not valid JSON ({error.msg})") from None
        except (ValueError, RecursionError):
            raise InvalidInputError(f"{name_of(path)} nests too deep, or has too long a number") from None
        yield from value if isinstance(value, list) else [value]


def _has_words(item: Any) -> bool:
    words = item.get("words") if isinstance(item, dict) else None
    return isinstance(words, list) and all(isinstance(word, str) and word for word in words)


def _from_object(item: dict[str, Any], language: str) -> Label | None:
    if not _has_words(item):
        raise TypeError
    words = item["words"]
    text = item["text"] if "text" in item else Sentence.from_words(words, language).text
    sentence = align(text, words, item.get("unknown") or ())
    label_id = as_text(item.get(find_field("id", item) or "id"))
    return Label(sentence, label_id, dict(item.get("metadata") or {})) if words else None
