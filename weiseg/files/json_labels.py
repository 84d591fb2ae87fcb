"""Labels as JSON Lines and as Label Studio's tasks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.label import Label, align, checked
from weiseg.files.lines import Source, bad_line, name_of

_START = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"[^"\n]+"\s*:|\[\s*\]\s*\Z)')
_BLANK = re.compile(r"\s*")


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def to_object(label: Label) -> dict[str, Any]:
    return _all_but_words(label) | {"words": label.sentence.words}


def to_task(label: Label, suggested: bool) -> dict[str, Any]:
    """A Label Studio task with a region for each word."""
    text = label.sentence.text
    regions = [
        {
            "from_name": "words",
            "to_name": "text",
            "type": "labels",
            "value": {"start": start, "end": end, "text": text[start:end], "labels": ["word"]},
        }
        for start, end in label.sentence.spans
    ]
    return {
        "data": _all_but_words(label),
        "predictions" if suggested else "annotations": [{"result": regions}],
    }


def _all_but_words(label: Label) -> dict[str, Any]:
    optional = {"id": label.id, "unknown": sorted(label.sentence.unknown), "metadata": dict(label.metadata)}
    return {"text": label.sentence.text} | {key: value for key, value in optional.items() if value}


def parse_json(text: str, path: Source, language: str) -> Iterator[Label]:
    """Reads objects or tasks, one a line or in an array. A task that nobody annotated is left out."""
    for number, item in enumerate(_items(text, path), 1):
        try:
            if label := (_from_object(item, language) if "words" in item else _from_task(item)):
                yield label
        except (KeyError, TypeError, AttributeError):
            raise InvalidInputError(
                f"{name_of(path)}, record {number}: expected `text` and a list of `words`, "
                "or a task from Label Studio's JSON export"
            ) from None
        except ValueError as error:
            raise InvalidInputError(f"{name_of(path)}, record {number}: {error}") from None


def _items(text: str, path: Source) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, blank.end())
        except json.JSONDecodeError as error:
            raise bad_line(path, error.lineno, f"not valid JSON ({error.msg})") from None
        yield from value if isinstance(value, list) else [value]


def _from_object(item: dict[str, Any], language: str) -> Label | None:
    words = item["words"]
    if not isinstance(words, list) or not all(isinstance(word, str) and word for word in words):
        raise TypeError
    text = item["text"] if "text" in item else Sentence.from_words(words, language).text
    sentence = align(text, words, item.get("unknown") or ())
    return _labelled(sentence, item) if words else None


def _from_task(task: dict[str, Any]) -> Label | None:
    data = task["data"]
    annotations = [one for one in task.get("annotations", ()) if not one.get("was_cancelled")]
    if not annotations:
        return None
    regions = [region["value"] for region in annotations[-1]["result"] if region["type"] == "labels"]
    spans = tuple(sorted((region["start"], region["end"]) for region in regions))
    return _labelled(checked(Sentence(data["text"], spans, frozenset(data.get("unknown", ())))), data)


def _labelled(sentence: Sentence, item: dict[str, Any]) -> Label:
    return Label(sentence, str(item.get("id", "")), dict(item.get("metadata") or {}))
