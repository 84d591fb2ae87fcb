"""Finds labels: one sample's, those with some text or author, and those that contradict one another."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from weiseg.errors import InvalidInputError, NotFoundError
from weiseg.selection.items import Post, Waiting
from weiseg.selection.splitting import sample_ids
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import limits, picking
from weiseg_selector.forgetting.fingerprints import compact
from weiseg_selector.labels import reading
from weiseg_selector.pools import Pool
from weiseg_selector.storage.store import Store, parse_id

_EXAMPLES = 3
_MOST_PIECES = 6
"""A word that another label cuts into more pieces than this is not compared."""


def get_sample(pool: Pool, request: pb.GetSampleRequest) -> pb.GetSampleResponse:
    store, text = pool.store, request.text.strip()
    key = parse_id(request.sample_id) if request.sample_id else int(sample_ids([text])[0])
    sample = picking.stored_samples(store, [key]).get(key)
    if not (sample or text):
        raise NotFoundError("the pool holds no such sample")
    own = {key: sample or Waiting(text, Post(text), 0)}
    (message,) = picking.describe(store, pool.promoted_scorer(store.meta()), {key: 0.0}, "", own=own)
    return pb.GetSampleResponse(
        sample=message,
        annotation=next(iter(reading.with_posts(store, [key])), None),
        history=reading.histories(store, [key])[key].versions,
    )


def find(store: Store, request: pb.FindAnnotationsRequest) -> pb.FindAnnotationsResponse:
    size, wanted, token = limits.page_size(request.page_size), compact(request.text), request.page_token
    if token and not (token.isascii() and token.isdecimal() and len(token) < 20):
        raise InvalidInputError("the page token is not one that FindAnnotations gave")
    found = [
        (place, key)
        for place, key, label in _newest_first(store)
        if wanted in compact(label.text)
        and (not request.HasField("annotator") or label.annotator == request.annotator)
    ]
    # The token is a place in the order of labelling, so new labels do not shift the pages.
    rest = [(place, key) for place, key in found if not token or place <= int(token)]
    return pb.FindAnnotationsResponse(
        annotations=reading.with_posts(store, [key for _, key in rest[:size]]),
        total_count=len(found),
        next_page_token=str(rest[size][0]) if len(rest) > size else "",
    )


def contradictions(store: Store, request: pb.ListContradictionsRequest) -> pb.ListContradictionsResponse:
    size = limits.page_size(request.page_size)
    labels = {key: label for _, key, label in _newest_first(store)}
    words = {run[0] for label in labels.values() for run in _judged_runs(label, 1)}
    readings: defaultdict[str, defaultdict[tuple[str, ...], list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for key, label in labels.items():
        for run in dict.fromkeys(_judged_runs(label, _MOST_PIECES)):
            if (text := "".join(run)) in words:
                readings[text][run].append(key)
    disputed = sorted(
        (text for text, ways in readings.items() if len(ways) > 1),
        key=lambda text: (-sum(map(len, readings[text].values())), text),
    )
    reply = pb.ListContradictionsResponse(total_count=len(disputed))
    for text in disputed[:size]:
        contradiction = reply.contradictions.add(text=text)
        for run, ids in sorted(readings[text].items(), key=lambda item: -len(item[1])):
            examples = reading.with_posts(store, ids[:_EXAMPLES])
            contradiction.readings.add(words=run, label_count=len(ids), annotations=examples)
    return reply


def _judged_runs(label: pb.Annotation, most: int) -> Iterator[tuple[str, ...]]:
    """Runs of up to `most` words with no unjudged gap inside them or at their ends."""
    text, unknown, spans = (
        label.text,
        set(label.unknown_gaps),
        list(zip(label.starts, label.ends, strict=True)),
    )
    words = [compact(text[start:end]) for start, end in spans]
    # A gap is named by the end of the unit before it, so a word's gaps run from the previous word's end.
    judged = [unknown.isdisjoint(range(before, end + 1)) for before, end in pairwise([0, *label.ends])]
    for first in range(len(words)):
        for last in range(first, min(first + most, len(words))):
            if not judged[last]:
                break
            yield tuple(words[first : last + 1])


def _newest_first(store: Store) -> Iterator[tuple[int, int, pb.Annotation]]:
    """Each label with its place in the order of labelling, and its sample's id."""
    labels = {key: label for piece in store.scan("labels") for key, label in piece.items()}
    for member, place in store.redis.zrevrange(store.key["labelled"], 0, -1, withscores=True):
        if member in labels:
            yield int(place), parse_id(member), pb.Annotation.FromString(labels[member])
