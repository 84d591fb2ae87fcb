"""Deletes posts, by id or by text, with everything that was made from them and every copy of their text.

Deleting is rare, so it reads the whole pool, outside the lock, and ingesting keeps no index for it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import nullcontext

from weiseg.selection.scoring import format_id
from weiseg.selection.splitting import split_posts
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import leases, versions
from weiseg_selector.forgetting import repeats
from weiseg_selector.forgetting.fingerprints import Forgotten, Span, fingerprint, overlaps, redacted
from weiseg_selector.labels import reading
from weiseg_selector.pools import Pool
from weiseg_selector.posts import all_posts
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.records import Record, unpack_sample
from weiseg_selector.storage.store import Store, parse_id
from weiseg_selector.words import answers

_EPOCH_SECONDS = 600
_DISTINCTIVE_CLAUSE = 10
"""A shorter clause is often a stock phrase, which other people's posts hold without quoting anybody."""


def delete_posts(
    named: Pool, pools: Sequence[Pool], request: pb.DeletePostsRequest
) -> pb.DeletePostsResponse:
    """Looks the ids up in the pool that is `named`, and forgets in all of `pools`."""
    passages, matched_ids = _passages_of(named, set(request.post_ids))
    of_texts = [_with_own_parts(named, [text]) for text in request.texts]
    passages = passages.union(*of_texts)
    reply, unmatched = pb.DeletePostsResponse(), set(range(len(of_texts)))
    for pool in pools:
        forgotten = Forgotten(map(fingerprint, passages | _posts_that_hold(pool.store, request.texts)))
        deleted = forget(pool, forgotten, preview=request.preview)
        for field, count in deleted.ListFields():
            setattr(reply, field.name, getattr(reply, field.name) + count)
        unmatched = {index for index in unmatched if not any(map(forgotten.has_met, of_texts[index]))}
    reply.unmatched_post_ids.extend(one for one in request.post_ids if one not in matched_ids)
    reply.unmatched_text_indexes.extend(sorted(unmatched))
    return reply


def forget(pool: Pool, forgotten: Forgotten, *, preview: bool = False) -> pb.DeletePostsResponse:
    """Removes these passages from a pool, and keeps them out of it."""
    store = pool.store
    if not forgotten:
        return pb.DeletePostsResponse()
    if not preview:
        # First, so that no copy can arrive behind the scan.
        with locked(store) as locks:
            commit = Commit(store, locks)
            commit.each("SADD", "forgotten", list(forgotten.fingerprints))
            commit.increase("meta", {"forgetting_revision": 1})
            commit.apply(freeing=True)
    # The first epoch of a pool from 0.1.0 gives its samples new ids, which the scan would miss.
    with locked(store, "rescoring", _EPOCH_SECONDS) if "sentences" in store.meta() else nullcontext():
        return _delete_holders(pool, forgotten, preview)


def _delete_holders(pool: Pool, forgotten: Forgotten, preview: bool) -> pb.DeletePostsResponse:
    store, spans = pool.store, dict[bytes, list[Span]]()
    for piece in store.scan("posts"):
        keys, posts = list(piece), list(map(pb.Post.FromString, piece.values()))
        spans |= {keys[index]: found for index, found in forgotten.find_in_posts(posts).items()}
    candidates, noted = list(_samples_of(store, spans)), repeats.post_ids_by_sample(store)

    with locked(store) as locks:
        records = {key: one for key, one in store.records(candidates).items() if one.post_key in spans}
        ids = [key for key, one in records.items() if overlaps(spans[one.post_key], *_span_of(one))]
        commit = Commit(store, locks)
        reply = pb.DeletePostsResponse(
            post_count=len({record.post_key for record in records.values()}),
            sample_count=len(ids),
            label_count=_delete_samples(pool, commit, ids),
            word_answer_count=answers.forget(store, commit, forgotten),
        )
        commit.each(
            "SREM", "repeats", [repeats.member(key, one) for key in ids for one in noted.get(key, ())]
        )
        _redact_posts(store, commit, [records[key] for key in records.keys() - set(ids)])
        # Again, so that no replica keeps what it read in between.
        commit.increase("meta", {"forgetting_revision": 1})
        if not preview:
            commit.apply(freeing=True)
            store.backend.erase_deleted()
    return reply


def _passages_of(pool: Pool, post_ids: set[str]) -> tuple[set[str], set[str]]:
    """What the posts with these ids wrote, as far as the pool knows it, and the ids that it knows."""
    if not post_ids:
        return set(), set()
    store = pool.store
    posts = {key: post for key, post in all_posts(store) if post.id in post_ids}
    texts = [post.text for post in posts.values()]
    noted = {key: ids & post_ids for key, ids in repeats.post_ids_by_sample(store).items() if ids & post_ids}
    repeated = defaultdict[str, list[Record]](list)
    for key, record in store.records(list(noted)).items():
        for post_id in noted[key]:
            repeated[post_id].append(record)
    known = "\n".join(texts)
    for records in repeated.values():
        texts += _pieced_together(store, [record for record in records if record.text not in known])
    return _with_own_parts(pool, texts), {post.id for post in posts.values()} | repeated.keys()


def _pieced_together(store: Store, records: Sequence[Record]) -> list[str]:
    """What a post wrote that was not stored, since other posts had brought all its samples.

    A post that holds several of them quotes it. One short clause alone in a post is taken for a stock phrase.
    """
    clauses = [record.text for record in records]
    passages = [clause for clause in clauses if len(clause) >= _DISTINCTIVE_CLAUSE]
    for post in store.posts(records).values():
        spans = [(at, at + len(clause)) for clause in clauses if (at := post.text.find(clause)) >= 0]
        if len(spans) > 1:
            passages.append(post.text[min(spans)[0] : max(spans)[1]])
    return passages or clauses


def _with_own_parts(pool: Pool, texts: Sequence[str]) -> set[str]:
    """The texts, and the sentences and long clauses that their own authors wrote: a repost may quote one."""
    scorer = pool.scorer(pool.store.meta())
    own = [text.partition(repeats.REPOST_MARK)[0] for text in texts]
    (sentences, _), (samples, _) = split_posts(own, scorer.language), scorer.split(own)
    return {*texts, *sentences.texts, *(text for text in samples.texts if len(text) >= _DISTINCTIVE_CLAUSE)}


def _posts_that_hold(store: Store, texts: Sequence[str]) -> set[str]:
    if not texts:
        return set()
    wanted, holders = Forgotten(map(fingerprint, texts)), set[str]()
    for piece in store.scan("posts"):
        posts = [pb.Post.FromString(post).text for post in piece.values()]
        holders.update(posts[index] for index in wanted.find(posts))
    return holders


def _samples_of(store: Store, post_keys: Collection[bytes]) -> dict[int, Record]:
    pieces = store.scan("samples") if post_keys else ()
    records = ((key, unpack_sample(record)) for piece in pieces for key, record in piece.items())
    return {parse_id(key): record for key, record in records if record.post_key in post_keys}


def _span_of(record: Record) -> Span:
    return record.offset, record.offset + len(record.text)


def _delete_samples(pool: Pool, commit: Commit, ids: Sequence[int]) -> int:
    """Gives how many of them had a label."""
    labels = reading.bare_labels(pool.store, ids)
    picked = pool.chosen(pool.store.meta()).texts.keys() & ids
    commit.on_samples("ZREM", [*leases.QUEUES, "leases", "labelled"], ids)
    commit.on_samples("HDEL", ["holders", "labels"], ids)
    commit.on_samples("SREM", ["tests", "returned_tests", "rejected", "lapsed"], ids)
    commit.on_samples("DROP", [""], ids)
    for key in picked:
        commit.step("LREM", "history", (0, format_id(key)))
    commit.increase("label_authors", versions.author_changes(labels.values(), []))
    # `forgotten` makes replicas drop their copy of the history, and the next epoch drop the counts.
    commit.increase("meta", {"label_revision": len(labels), "forgotten": len(picked)})
    return len(labels)


def _redact_posts(store: Store, commit: Commit, survivors: Sequence[Record]) -> None:
    """A post that quoted a forgotten passage keeps its other samples, and nothing else."""
    kept = defaultdict(list)
    for record in survivors:
        kept[record.post_key].append(_span_of(record))
    for key, post in store.posts(survivors).items():
        commit.step("HSET", "posts", (key, redacted(post, kept[key]).SerializeToString()))
