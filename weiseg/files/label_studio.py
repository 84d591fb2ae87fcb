"""Labels as Label Studio's tasks: its JSON and JSON-MIN exports."""

import logging
from collections.abc import Iterable
from typing import Any

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.fields import as_text
from weiseg.files.label import Label, all_but_words, checked
from weiseg.files.lines import Source, name_of

Task = dict[str, Any]

_log = logging.getLogger(__name__)
_TASKS_NAMED = 20


def to_task(label: Label, suggested: bool) -> Task:
    """A task with a region for each word."""
    text, spans, unknown = label.sentence
    regions = [
        {
            "from_name": "words",
            "to_name": "text",
            "type": "labels",
            "value": {"start": start, "end": end, "text": text[start:end], "labels": ["word"]},
        }
        for start, end in spans
    ]
    data = all_but_words(label)
    if label.id:
        data["sample_id"] = label.id  # JSON-MIN overwrites `id` with the task's number
    if unknown:
        data["guessed_cuts"] = sorted(unknown & {end for _, end in spans})
    return {"data": data, "predictions" if suggested else "annotations": [{"result": regions}]}


def is_task(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    return isinstance(item.get("data"), dict) or "annotation_id" in item or bool(_flat_regions(item))


def read_tasks(tasks: Iterable[Task], path: Source) -> list[Label]:
    """A task that nobody annotated is left out. So is one whose annotation is bad, with a warning."""
    labels: dict[object, Label] = {}
    faults = []
    for number, task in enumerate(tasks, 1):
        task_id = task["id"] if isinstance(task.get("id"), int) else None
        name = f"record {number}" if task_id is None else f"task {task_id}"
        try:
            if label := _to_label(task):
                # JSON-MIN repeats a task for each of its annotations, and the last one counts.
                labels[name if "data" in task else (name, label.sentence.text)] = label
        except (KeyError, TypeError, AttributeError):
            faults.append(f"{name}: expected `text`, and regions with `start` and `end`")
        except ValueError as error:
            faults.append(f"{name}: {error}")
    if faults and not labels:
        raise InvalidInputError(f"{name_of(path)}, {faults[0]}")
    for fault in faults[:_TASKS_NAMED]:
        _log.warning("%s: left out %s", name_of(path), fault)
    if len(faults) > _TASKS_NAMED:
        _log.warning("%s: left out %d more tasks", name_of(path), len(faults) - _TASKS_NAMED)
    return list(labels.values())


def _to_label(task: Task) -> Label | None:
    if "data" in task:
        data = task["data"]
        done = [one for one in task.get("annotations", ()) if not one.get("was_cancelled") and _regions(one)]
        regions = _regions(done[-1]) if done else []
        earlier = [one.get("prediction") for one in done[-1:]] + [*task.get("predictions", ()), *done[:1]]
    else:
        data = task | {"id": task["id"] if isinstance(task.get("id"), str) else ""}
        regions, earlier = _flat_regions(task), []
    if not regions:
        return None
    text, unknown = data["text"], frozenset(data.get("unknown") or ())
    spans = _spans(regions, text)
    guessed = data.get("guessed_cuts")
    if guessed is None and (guess := next(filter(None, map(_regions, earlier)), None)):
        guessed = [end for _, end in _spans(guess, text)]
    if guessed is not None:  # a gap that a person changed has been judged
        unknown -= set(guessed) ^ {end for _, end in spans}
    label_id = as_text(data.get("sample_id") or data.get("id"))
    return Label(checked(Sentence(text, spans, unknown)), label_id, dict(data.get("metadata") or {}))


def _regions(annotation: Any) -> list[Task]:
    """An export may give a prediction by its number alone, and then it has no regions."""
    results = annotation.get("result") or () if isinstance(annotation, dict) else ()
    return [result["value"] for result in results if result["type"] == "labels"]


def _flat_regions(task: Task) -> list[Task]:
    """JSON-MIN lists the regions under whatever name the labelling interface gives them."""
    lists = (value for value in task.values() if isinstance(value, list) and value)
    return next((it for it in lists if isinstance(it[0], dict) and {"start", "labels"} <= it[0].keys()), [])


def _spans(regions: list[Task], text: str) -> tuple[tuple[int, int], ...]:
    """A drag of the mouse often takes in a space, and a second click marks a word twice."""
    spans = set()
    for region in regions:
        start, end = region["start"], region["end"]
        word = text[start:end]
        if not word.isspace():
            spans.add((start + len(word) - len(word.lstrip()), end - len(word) + len(word.rstrip())))
    return tuple(sorted(spans))
