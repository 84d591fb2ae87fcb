"""Keeps a model of the wrong language from filtering a pool's posts away."""

from collections.abc import Iterable, Sequence

from weiseg.errors import PreconditionError
from weiseg.selection.splitting import split_posts


def best_for(texts: Sequence[str], languages: Iterable[str]) -> str:
    """The language whose filters keep the most of the texts; of equals, the first."""
    return max(languages, key=lambda language: _kept(texts, language))


def check(texts: Sequence[str], language: str, other: str) -> None:
    """Refuses posts that the pool's `language` would filter, if most of them are in the `other`."""
    if other != language and 2 * (_kept(texts, other) - _kept(texts, language)) > len(texts):
        raise PreconditionError(
            f"these posts seem to be in {other}, but the pool's model is for {language}; nothing was stored. "
            f"Send them to a pool that is empty or in {other}, on a channel whose model is for {other}"
        )


def _kept(texts: Sequence[str], language: str) -> int:
    return len(set(split_posts(texts, language)[0].posts.tolist()))
