"""Finds the words in a stream of posts that a model cuts or does not know."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from weiseg.analysis.new_words.results import Discovery, Example, NewWord
from weiseg.segmenter import Segmenter

__all__ = ["Discovery", "Example", "NewWord", "discover"]


def discover(
    posts: Iterable[str],
    segmenter: Segmenter | None = None,
    top: int = 100,
    *,
    since: Iterable[str] | None = None,
    skip: Iterable[str] = (),
) -> Discovery:
    """The `top` new words of `posts`, which are read once.

    The segmenter's dictionaries count as known, and the strings in `skip` are never listed. With
    `since`, only words that are new or rising against those earlier posts are.
    """
    texts, skipped = list(posts), set(skip)
    earlier = None if since is None else "\n".join(since)
    size = sum(map(len, texts))
    pieces: Counter[str] = Counter()
    places: defaultdict[tuple[str, str], dict[str, Example]] = defaultdict(dict)
    for post, tokens in enumerate((segmenter or Segmenter.load()).tokenize_batch(texts)):
        pieces.update(token.text for token in tokens)
        for first, second in zip(tokens, tokens[1:], strict=False):
            if first.kind == second.kind == "word" and first.end == second.start:
                start = max(first.start - 10, 0)
                text = texts[post][start : second.end + 10]
                places[first.text, second.text].setdefault(text, Example(text, first.start - start, post))
    found = []
    for words, contexts in places.items():
        word, count = "".join(words), len(contexts)
        if count >= 3 and word not in skipped and not (earlier and word in earlier):
            chance = count / max(pieces[piece] for piece in words)
            examples = tuple(contexts.values())[:3]
            rates = count * 1e6 / size, None if earlier is None else 0.0
            found.append(NewWord(word, count, chance * count, chance, words, examples, *rates))
    found.sort(key=lambda new_word: -new_word.score)
    reason = "" if found else "no unknown string stands in 3 different contexts"
    return Discovery(found[:top], len(texts), size, reason)
