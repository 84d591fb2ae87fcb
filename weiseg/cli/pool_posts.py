"""Files of posts on their way into a pool."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import click

from weiseg.cli.reading import PostFiles
from weiseg.files.lines import name_of
from weiseg.selection.items import Post
from weiseg.selection.settings import MAX_POST_CHARACTERS
from weiseg.wire import MAX_ID_CHARACTERS, MAX_METADATA_CHARACTERS

if TYPE_CHECKING:
    from weiseg.client.selector import SelectorClient

_RECORDS_NAMED = 5


def add_to_pool(selector: "SelectorClient", files: PostFiles, pool: str) -> None:
    """Sends the posts as they arrive, and says on standard error what became of them."""
    from weiseg.v1.selector_pb2 import Outcome

    outcomes, evicted = Counter[Any](), 0
    try:
        for receipt in selector.ingest(_within_limits(files), pool):
            outcomes.update(receipt.outcomes)
            evicted += len(receipt.evicted_sample_ids)
    finally:  # a stream that never ends is left by Ctrl-C
        report(
            "Posts", {Outcome.Name(key).removeprefix("OUTCOME_").lower(): n for key, n in outcomes.items()}
        )
        report("Earlier samples", {"evicted": evicted})


def read_posts(files: PostFiles) -> Iterator[list[Post]]:
    """Each post with its id, and with its record's other fields as its metadata."""
    for batch in files.batches():
        if batch.rows is None:
            yield list(map(Post, batch.texts))
            continue
        others = ({name: value for name, value in row.items() if name != batch.field} for row in batch.rows)
        rows = zip(batch.texts, files.ids(batch), map(_as_json, others), strict=True)
        # JSON can hold half of a surrogate pair, which no message can.
        yield [Post._make(part.encode(errors="replace").decode() for part in row) for row in rows]


def report(what: str, counts: Mapping[str, int]) -> None:
    if parts := [f"{count:,} {name}" for name, count in sorted(counts.items()) if count]:
        click.echo(f"{what}: {', '.join(parts)}", err=True)


def _within_limits(files: PostFiles) -> Iterator[list[Post]]:
    """One record that a server would refuse must not stop the others."""
    troubles = Counter[str]()
    for path in files.paths:
        number = 0
        for posts in read_posts(files.with_paths([path])):
            kept = []
            for post in posts:
                number += 1
                fitted, trouble = _fit(post)
                kept += [fitted] if fitted else []
                if trouble:
                    troubles[trouble] += 1
                    if troubles[trouble] <= _RECORDS_NAMED:
                        click.echo(f"{name_of(path)}, record {number:,}: {trouble}", err=True)
            yield kept
    for trouble, count in troubles.items():
        if count > _RECORDS_NAMED:
            click.echo(f"And {count - _RECORDS_NAMED:,} more records: {trouble}", err=True)


def _fit(post: Post) -> tuple[Post | None, str]:
    """The post as a server takes it, if it can, and what had to be done."""
    if len(post.text) > MAX_POST_CHARACTERS:
        return None, f"left out, since its text has over {MAX_POST_CHARACTERS:,} characters"
    if len(post.id) > MAX_ID_CHARACTERS:
        return None, f"left out, since its id has over {MAX_ID_CHARACTERS} characters"
    if len(post.metadata) <= MAX_METADATA_CHARACTERS:
        return post, ""
    fields = json.loads(post.metadata)
    sizes = {name: len(_as_json({name: value})) for name, value in fields.items()}
    by_size = sorted(sizes, key=sizes.__getitem__)
    totals = accumulate(map(sizes.__getitem__, by_size))
    short = {name for name, total in zip(by_size, totals, strict=True) if total <= MAX_METADATA_CHARACTERS}
    metadata = _as_json({name: value for name, value in fields.items() if name in short})
    trouble = (
        f"sent without its longest other fields, since a pool keeps {MAX_METADATA_CHARACTERS:,} characters"
    )
    return post._replace(metadata=metadata), trouble


def _as_json(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, default=str) if fields else ""
