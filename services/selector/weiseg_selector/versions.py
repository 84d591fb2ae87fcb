"""The history of a label or of an answer about a word: versions, oldest first, of which one stands."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from weiseg.errors import ConflictError, InvalidInputError
from weiseg.v1 import selector_pb2 as pb

Version = TypeVar("Version", pb.Annotation, pb.WordAnswer)


def standing(versions: Sequence[Version]) -> Version | None:
    return next((version for version in reversed(versions) if not version.undone), None)


def new_name() -> str:
    """Random, not counted, so that a file exported from one pool never matches another pool by chance."""
    return secrets.token_hex(8)


def stamped(version: Version) -> Version:
    version.version = new_name()
    version.create_time.GetCurrentTime()
    return version


def author_changes(before: Iterable[Version | None], after: Iterable[Version | None]) -> Counter[str]:
    """How each person's count moves when the versions `after` stand in place of those `before`."""
    changes = Counter(version.annotator for version in after if version is not None)
    changes.subtract(version.annotator for version in before if version is not None)
    return changes


def may_replace(on_conflict: pb.OnConflict.ValueType, what: str, cause: str) -> bool:
    """Settles a conflict as the caller asked. `cause` is empty if there is none."""
    if on_conflict not in pb.OnConflict.values():
        raise InvalidInputError("on_conflict must be to refuse, keep or overwrite")
    if not cause or on_conflict == pb.ON_CONFLICT_OVERWRITE:
        return True
    if on_conflict == pb.ON_CONFLICT_KEEP:
        return False
    raise ConflictError(f"{what}: {cause}; read it again, and send the version that you saw")
