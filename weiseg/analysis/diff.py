"""What changes if a new model takes the place of an old one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from weiseg.analysis.corrections import Corrections, LabelledGaps, check_corrections
from weiseg.analysis.gain import ScoreComparison, compare_scores
from weiseg.analysis.places import Excerpt, find_places
from weiseg.data.checks import check_column
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.label import Label
from weiseg.segmenter import Segmenter
from weiseg.selection.items import Post

EXAMPLES_PER_CHANGE = 3
_BATCH_CHARACTERS = 1 << 18

Words = tuple[str, ...]


class WordChange(NamedTuple):
    """A string that two models cut differently. It is `explained` if a label asks for the change."""

    old_words: Words
    new_words: Words
    occurrences: int
    explained: bool
    examples: list[Excerpt]


class PostChanges(NamedTuple):
    post_count: int
    changed_ids: list[str]
    unexplained_post_count: int
    """The posts with a change that no label explains."""
    unexplained_points: float
    """The points of F1 that are lost if every such change is wrong."""
    changes: list[WordChange]
    """Most frequent first."""


class Diff(NamedTuple):
    old_model_id: str
    new_model_id: str
    posts: PostChanges
    corrections: Corrections
    test: ScoreComparison | None


def diff_models(
    old: Segmenter,
    new: Segmenter,
    posts: Iterable[str | Post] = (),
    labels: Iterable[Sentence | Label] = (),
    test: Sequence[Sentence] = (),
) -> Diff:
    """Compares two models on posts, on the `labels` that the new one learned from, and on `test` labels.

    Posts are streamed. One that is a plain string takes its index as its id.
    """
    taught = [label if isinstance(label, Label) else Label(label) for label in labels]
    return Diff(
        old.bundle.id,
        new.bundle.id,
        diff_posts(old, new, posts, LabelledGaps(label.sentence for label in taught)),
        check_corrections(old, new, taught),
        compare_scores(old, new, test),
    )


def diff_posts(
    old: Segmenter, new: Segmenter, posts: Iterable[str | Post], labelled: LabelledGaps
) -> PostChanges:
    counts: Counter[tuple[Words, Words]] = Counter()
    examples: dict[tuple[Words, Words], list[Excerpt]] = defaultdict(list)
    explained: dict[tuple[Words, Words], bool] = {}
    changed_ids: list[str] = []
    post_count = word_count = unexplained_posts = unexplained_words = 0
    for batch in in_batches(posts):
        texts = [post.text for post in batch]
        old_spans, new_spans = old.spans(texts), new.spans(texts)
        places, unexplained_rows = find_places(texts, old_spans, new_spans), set()
        for place in places:
            change = place.old_words, place.new_words
            counts[change] += 1
            if change not in explained:
                explained[change] = labelled.explain(place)
            if not explained[change]:
                unexplained_rows.add(place.row)
                unexplained_words += place.word_count
            if len(shown := examples[change]) < EXAMPLES_PER_CHANGE:
                excerpt = place.excerpt(batch[place.row].id)
                if all(excerpt[:2] != other[:2] for other in shown):  # A repost is no second example.
                    shown.append(excerpt)
        changed_ids += [batch[row].id for row in dict.fromkeys(place.row for place in places)]
        post_count += len(batch)
        word_count += len(old_spans.starts) + len(new_spans.starts)
        unexplained_posts += len(unexplained_rows)
    changes = [WordChange(*key, count, explained[key], examples[key]) for key, count in counts.most_common()]
    points = 100 * unexplained_words / max(word_count, 1)
    return PostChanges(post_count, changed_ids, unexplained_posts, points, changes)


def changed_posts(
    old: Segmenter, new: Segmenter, posts: Iterable[str | Post], search: bool = False
) -> Iterator[Post]:
    """Streams the posts whose words differ or, with `search`, whose search tokens do."""
    for batch in in_batches(posts):
        texts = [post.text for post in batch]
        lines = zip(batch, old.join_batch(texts, search), new.join_batch(texts, search), strict=True)
        yield from (post for post, before, after in lines if before != after)


def in_batches(posts: Iterable[str | Post]) -> Iterator[list[Post]]:
    if isinstance(posts, str | Post):
        raise InvalidInputError("give a list of posts, not one")
    batch, characters = [], 0
    for index, post in enumerate(check_column(posts, "posts")):
        if not isinstance(post, str | Post):
            raise InvalidInputError(f"post {index} must be a str or a Post, not {type(post).__name__}")
        batch.append(Post(post, str(index)) if isinstance(post, str) else post)
        characters += len(batch[-1].text) + 1
        if characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
