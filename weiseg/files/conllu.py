"""CoNLL-U. What its ten columns cannot hold goes into comments, so a round trip loses nothing."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from weiseg.data.sentence import Sentence
from weiseg.files.label import Label, align, on_one_line
from weiseg.files.lines import Source, bad_line

_START = re.compile(r"(?:[ \t]*(?:#.*)?\n)*1(?:-\d+)?(?:\t[^\t\n]*){5}\t(?:\d+|_)\t")
_COLUMNS = 10


def is_conllu(text: str) -> bool:
    return bool(_START.match(text))


def format_conllu(label: Label, tags: Sequence[str] = ()) -> str:
    """One sentence, with the blank line that ends it. `tags` fill the XPOS column."""
    text, spans, unknown = label.sentence
    lines = [*_exact_comment("sent_id", label.id), *_exact_comment("text", text)]
    if unknown:
        lines.append(f"# unknown = {' '.join(map(str, sorted(unknown)))}")
    if label.metadata:
        lines.append(f"# metadata = {json.dumps(dict(label.metadata), ensure_ascii=False)}")
    flat = on_one_line(text) + " "
    for index, (start, end) in enumerate(spans):
        tag, spacing = tags[index] if tags else "_", "_" if flat[end] == " " else "SpaceAfter=No"
        lines.append(f"{index + 1}\t{flat[start:end]}\t_\t_\t{tag}\t_\t_\t_\t_\t{spacing}")
    return "\n".join(lines) + "\n\n"


def _exact_comment(key: str, value: str) -> list[str]:
    """The usual comment, and a JSON twin if the value has white space that a comment would lose."""
    shown = on_one_line(value).strip()
    lines = [f"# {key} = {shown}"] if shown else []
    return lines if shown == value else [*lines, f"# {key}_json = {json.dumps(value)}"]


def parse_conllu(text: str, path: Source, language: str) -> Iterator[Label]:
    numbered = enumerate(text.split("\n"), 1)
    for blank, block in groupby(numbered, key=lambda line: not line[1].strip()):
        if blank:
            continue
        comments: dict[str, str] = {}
        words: list[str] = []
        covered = 0  # the last word that a multiword token stands for
        for number, line in block:
            if line.startswith("#"):
                key, _, value = line[1:].partition("=")
                comments[key.strip()] = value.strip()
                continue
            columns = line.strip().split("\t")
            first, _, last = columns[0].partition("-")
            if len(columns) < _COLUMNS or not (first + last).replace(".", "").isdecimal() or not columns[1]:
                raise bad_line(path, number, "a CoNLL-U line needs a number, a word and 8 more columns")
            if first.isdecimal() and int(first) > covered:
                words.append(columns[1])
                covered = int(last) if last.isdecimal() else 0
        try:
            if words:
                yield _to_label(comments, words, language)
        except (ValueError, TypeError) as error:
            raise bad_line(path, number, f"in the sentence that ends here, {error}") from None


def _to_label(comments: dict[str, str], words: list[str], language: str) -> Label:
    def exact(key: str) -> str:
        twin = comments.get(f"{key}_json")
        return str(json.loads(twin)) if twin else comments.get(key, "")

    text = exact("text") or Sentence.from_words(words, language).text
    unknown = comments.get("unknown", "").split()
    if not all(gap.isdecimal() for gap in unknown):
        raise ValueError("`# unknown` must list offsets")
    sentence = align(text, words, map(int, unknown))
    return Label(sentence, exact("sent_id"), dict(json.loads(comments.get("metadata", "{}"))))
