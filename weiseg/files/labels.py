"""Import and export of labels. Every format but spaced text makes a round trip without loss."""

import json
from collections.abc import Iterable, Iterator

from weiseg.errors import InvalidInputError
from weiseg.files.conllu import format_conllu, is_conllu, parse_conllu
from weiseg.files.json_labels import is_json, parse_json, to_object
from weiseg.files.label import Label
from weiseg.files.label_studio import to_task
from weiseg.files.lines import Source, name_of, read_text, suffix_of
from weiseg.files.sheets import SHEET_SUFFIXES
from weiseg.files.spaced import format_spaced, parse_spaced
from weiseg.files.tagged import is_tagged, parse_tagged, refuse_other_tags

__all__ = ["LABEL_FORMATS", "Label", "format_labels", "read_labels"]

LABEL_FORMATS = ("text", "conllu", "jsonl", "label-studio")


def read_labels(path: Source, language: str = "zh", encoding: str = "utf-8") -> list[Label]:
    """Reads any of `LABEL_FORMATS`, or tagged characters. The content tells which it is."""
    if suffix_of(path) in SHEET_SUFFIXES:
        raise InvalidInputError(f"{name_of(path)} is a workbook; save its segmented sentences as text")
    text = read_text(path, encoding)
    if suffix_of(path) in {"json", "jsonl"} or is_json(text):
        parse = parse_json
    elif suffix_of(path) == "conllu" or is_conllu(text):
        parse = parse_conllu
    else:
        refuse_other_tags(text, path, language)
        parse = parse_tagged if is_tagged(text) else parse_spaced
    return list(parse(text, path, language))


def format_labels(labels: Iterable[Label], file_format: str, *, suggested: bool = False) -> Iterator[str]:
    """Streams the pieces of a file. Label Studio shows `suggested` words as predictions to correct."""
    match file_format:
        case "text":
            yield from map(format_spaced, labels)
        case "conllu":
            yield from map(format_conllu, labels)
        case "jsonl":
            yield from (json.dumps(to_object(label), ensure_ascii=False) + "\n" for label in labels)
        case "label-studio":
            yield "["
            for index, label in enumerate(labels):
                yield (",\n" if index else "\n") + json.dumps(to_task(label, suggested), ensure_ascii=False)
            yield "\n]\n"
        case _:
            raise InvalidInputError(f"the format must be one of {', '.join(LABEL_FORMATS)}")
