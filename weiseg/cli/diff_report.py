"""A diff of two models, in words or as JSON."""

import json
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from weiseg.analysis.gain import Gain
from weiseg.data.phrases import number_of
from weiseg.system.writing import whole_text
from weiseg.v1 import trainer_pb2 as pb


def write_lines(lines: Iterable[str]) -> None:
    """Writes UTF-8. A control character in a post becomes a space, so that no terminal obeys it."""
    with whole_text("-") as out:
        for line in lines:
            visible = line if line.isprintable() else "".join(map(_visible, line))
            out.write(f"{visible}\n")


def _visible(character: str) -> str:
    return " " if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") else character


def write_json(fields: dict[str, Any]) -> None:
    with whole_text("-") as out:
        out.write(json.dumps(fields, ensure_ascii=False, indent=2) + "\n")


def as_fields(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def diff_fields(diff: pb.ModelDiff) -> dict[str, Any]:
    return as_fields(diff) | {"changed_share": diff.changed_post_count / max(diff.post_count, 1)}


def diff_lines(diff: pb.ModelDiff, *, has_labels: bool, top: int) -> Iterator[str]:
    yield f"From {diff.old_model_id} to {diff.new_model_id}"
    changed, share = diff.changed_post_count, diff.changed_post_count / max(diff.post_count, 1)
    line = f"Posts: {changed:,} of {diff.post_count:,} changed ({share:.1%})"
    if has_labels and diff.unexplained_post_count:
        line += f", {diff.unexplained_post_count:,} of them in a way that no label explains"
    yield line
    if has_labels:
        lost = f"; {diff.lost_count:,} labelled places were right before and are wrong now"
        learned = f"{diff.learned_count:,} of {diff.correction_count:,} learned"
        yield f"Corrections: {learned}{lost if diff.lost_count else ''}"
    if diff.HasField("test"):
        test = diff.test
        scores = f"from {test.old_f1:.2f} to {test.new_f1:.2f}, {gain_text(test.gain)}"
        yield f"F1 on {number_of(test.label_count, 'test label')}: {scores}"
    if diff.changes:
        yield from ("", f"Changed words ({len(diff.changes):,} of {diff.change_count:,}):")
    for change in diff.changes:
        note = "  (no label explains it)" if has_labels and not change.explained else ""
        yield f"{change.count:6,}  {cut_text(change.old_words)} -> {cut_text(change.new_words)}{note}"
        yield from (f"{'':10}{_in_context(change.new_words, example)}" for example in change.examples)
    if diff.missed:
        total = max(len(diff.missed), diff.correction_count - diff.learned_count + diff.lost_count)
        yield from ("", f"Not learned ({min(len(diff.missed), top):,} of {total:,}):")
    for missed in diff.missed[:top]:
        note = "  (the old model had it right)" if missed.lost else ""
        note += "  (a rule decides this)" if missed.breaks_rule else ""
        yield f"{'':8}{cut_text(missed.label_words)} comes out as {cut_text(missed.new_words)}{note}"
        yield f"{'':10}{_in_context(missed.label_words, missed.excerpt)}"


def estimate_line(estimate: pb.GetBlindEstimateResponse) -> str:
    if not estimate.HasField("gain"):
        return "Blind comparison: no answers yet"
    return (
        f"Blind comparison: new better {estimate.new_better_count:,}, old better "
        f"{estimate.old_better_count:,}, tied {estimate.tie_count:,}; F1 {gain_text(estimate.gain)}"
    )


def gain_text(gain: pb.Gain) -> str:
    return str(Gain(gain.points, gain.low, gain.high))


def cut_text(words: Iterable[str]) -> str:
    return " / ".join(words)


def _in_context(words: Iterable[str], excerpt: pb.Excerpt) -> str:
    source = f"  ({excerpt.source_id})" if excerpt.source_id else ""
    return f"{excerpt.before}[{cut_text(words)}]{excerpt.after}{source}"
