"""Checks on the selector's requests, made before anything is read or changed."""

import re
from collections.abc import Iterable, Sequence

from weiseg.data.checks import check_limit, check_name
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import InvalidInputError
from weiseg.selection.settings import MAX_BATCH_CHARACTERS, MAX_BATCH_ITEMS, MAX_POST_CHARACTERS
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire import MAX_ID_CHARACTERS, MAX_METADATA_CHARACTERS
from weiseg.wire.selector import entry_of
from weiseg_selector import leases
from weiseg_selector.forgetting.fingerprints import FINGERPRINT, MIN_CHARACTERS, compact

MAX_REQUEST_ID = 128
MAX_NAME = 256
MAX_LABEL_CHARACTERS = 10_000
MAX_WORD_CHARACTERS = 64
MAX_NEW_WORDS = 2000
MAX_PAGE = 200
DEFAULT_PAGE = 20

_SAMPLE_ID = re.compile(r"[0-9a-f]{16}")


def receipt_name(call: str, request_id: str) -> str:
    """Where a call's first answer is kept; nowhere without a request id."""
    check_limit("characters in the request id", len(request_id), MAX_REQUEST_ID)
    return request_id and f"{call}/{request_id}"


def check_posts(posts: Sequence[pb.Post]) -> list[str]:
    """Gives their texts."""
    check_limit("posts in a batch", len(posts), MAX_BATCH_ITEMS)
    texts = [post.text for post in posts]
    check_limit("characters in a post", _longest(texts), MAX_POST_CHARACTERS)
    check_limit("characters in a post's id", _longest([post.id for post in posts]), MAX_ID_CHARACTERS)
    check_limit(
        "characters in a post's metadata",
        _longest([post.metadata for post in posts]),
        MAX_METADATA_CHARACTERS,
    )
    return texts


def check_batch(posts: Sequence[pb.Post]) -> list[str]:
    texts = check_posts(posts)
    check_limit("characters in a batch", sum(map(len, texts)), MAX_BATCH_CHARACTERS)
    return texts


def check_lease(seconds: int, lease_id: str = "") -> None:
    check_limit("characters in the lease id", len(lease_id), MAX_REQUEST_ID)
    if seconds < 0:
        raise InvalidInputError("a lease cannot be negative")
    check_limit("seconds in a lease", seconds, leases.LONGEST_SECONDS)


def check_sample_ids(ids: Sequence[str]) -> None:
    check_limit("samples", len(ids), MAX_BATCH_ITEMS)
    if not all(map(_SAMPLE_ID.fullmatch, ids)):
        raise InvalidInputError("a sample's id is 16 hexadecimal digits")


def check_annotations(labels: Sequence[pb.Annotation]) -> None:
    check_limit("labels", len(labels), MAX_BATCH_ITEMS)
    check_limit("characters in a label", _longest(label.text for label in labels), MAX_LABEL_CHARACTERS)
    _check_authorship(labels)
    check_posts([label.post for label in labels])


def check_sample_request(request: pb.GetSampleRequest) -> None:
    if bool(request.sample_id) == bool(request.text.strip()):
        raise InvalidInputError("give either a sample's id or a text")
    check_sample_ids([request.sample_id] if request.sample_id else [])
    check_limit("characters in a label", len(request.text), MAX_LABEL_CHARACTERS)


def check_forgetting(request: pb.DeletePostsRequest) -> None:
    ids, texts = request.post_ids, request.texts
    check_limit("post ids and texts", len(ids) + len(texts), MAX_BATCH_ITEMS)
    if not (ids or texts) or not all(ids):
        raise InvalidInputError("give at least one post id or text, and no empty one")
    check_limit("characters in a text", _longest(texts), MAX_POST_CHARACTERS)
    if any(len(compact(text)) < MIN_CHARACTERS for text in texts):
        raise InvalidInputError(f"a text to forget needs {MIN_CHARACTERS} characters or more")


def check_answers(answers: Sequence[pb.WordAnswer]) -> None:
    check_limit("answers", len(answers), MAX_BATCH_ITEMS)
    check_limit("characters in a word", _longest(answer.word for answer in answers), MAX_WORD_CHARACTERS)
    _check_authorship(answers)
    for number, answer in enumerate(answers, 1):
        if cause := _fault_of(answer):
            raise InvalidInputError(f"answer {number}: {cause}")
    # An entry that the trainer would refuse would hold up every later word.
    Dictionary(filter(None, map(entry_of, answers)))


def check_backup(part: pb.PoolBackup) -> None:
    check_limit("labels or words in one part", max(len(part.labels), len(part.words)), MAX_BATCH_ITEMS)
    check_limit("characters in a pool's id", len(part.id), MAX_REQUEST_ID)
    if part.dictionary:
        check_name("dictionary's name", part.dictionary)
    sizes = [FINGERPRINT.unpack(one)[1] if len(one) == FINGERPRINT.size else 0 for one in part.forgotten]
    if min(sizes, default=MIN_CHARACTERS) < MIN_CHARACTERS:
        raise InvalidInputError("the backup holds a damaged fingerprint")
    if not all(one.versions for one in part.labels) or not all(one.versions for one in part.words):
        raise InvalidInputError("the backup holds an empty history")
    for history in part.labels:
        check_annotations(history.versions)
    for words in part.words:
        check_answers(words.versions)


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidInputError("a page's size cannot be negative")
    return min(asked or DEFAULT_PAGE, MAX_PAGE)


def _check_authorship(versions: Sequence[pb.Annotation] | Sequence[pb.WordAnswer]) -> None:
    check_limit("characters in an annotator's name", _longest(one.annotator for one in versions), MAX_NAME)
    check_limit("characters in a version", _longest(one.version for one in versions), MAX_REQUEST_ID)


def _fault_of(answer: pb.WordAnswer) -> str:
    if not answer.word or answer.word != " ".join(answer.word.split()):
        return "its word is empty, or has white space other than single spaces inside it"
    if not answer.verdict or answer.verdict not in pb.WordVerdict.values():
        return "the verdict must be word, cut or ignore"
    if len(answer.words) < 2 if answer.verdict == pb.WORD_VERDICT_CUT else answer.words:
        return "a cut needs two words or more, and the other verdicts none"
    try:
        entry_of(answer)
    except ValueError:
        return "its words do not spell its string"
    return ""


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)
