"""Whether a write or an undo would destroy work that its caller has not seen.

Each function gives the cause, or "" if there is none. Clients of release 0.1.0 and spaced text name no
version, so those are judged by the history. `lapsed` says that a lease on the sample once ran out, so two
people without names may have worked on it.
"""

from collections.abc import Sequence

from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.versions import standing

CHANGED = "it has changed since you saw it"


def same_words(one: pb.Annotation, other: pb.Annotation) -> bool:
    return (one.starts, one.ends, one.unknown_gaps) == (other.starts, other.ends, other.unknown_gaps)


def of_write(label: pb.Annotation, seen: str | None, history: Sequence[pb.Annotation], lapsed: bool) -> str:
    current = standing(history)
    if current is None:
        return "it has been undone since you saw it" if seen in {one.version for one in history} else ""
    if seen == current.version:
        return ""
    if seen is not None:
        return CHANGED if seen else "somebody has labelled its sample meanwhile"
    if label.annotator != current.annotator or (lapsed and not label.annotator):
        return "it would replace somebody else's label"
    if label.unknown_gaps and not current.unknown_gaps:
        return "it is partial, and would replace a full label"
    if any(same_words(label, earlier) for earlier in history if not earlier.undone):
        return "it repeats a version that has since been corrected"
    return ""


def of_undo(request: pb.UndoAnnotationRequest, history: Sequence[pb.Annotation], lapsed: bool) -> str:
    current = standing(history)
    if request.HasField("version"):
        return "" if request.version == (current.version if current else "") else CHANGED
    if current is None:
        return ""
    authors = {version.annotator for version in history if not version.undone}
    if len(authors) > 1 or lapsed:
        return "several people may have worked on it"
    if history[-1].undone and not request.request_id:
        return "this may be a retry of the last undo"
    return ""
