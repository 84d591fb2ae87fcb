"""`jieba.posseg`: words with their parts of speech."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from weiseg import jieba
from weiseg.analysis.tagging import Tagger
from weiseg.data.whitespace import with_whitespace

_PADDLE_TAGS = {
    "nr": "PER",
    "ns": "LOC",
    "nt": "ORG",
    "t": "TIME",
    "x": "w",
    "b": "a",
    "z": "a",
    "eng": "nz",
    **dict.fromkeys(("uj", "ul", "uz", "ug", "uv", "ud", "k"), "u"),
    **dict.fromkeys(("y", "e", "o"), "xc"),
}


@dataclass(order=True, unsafe_hash=True, repr=False)
class pair:
    """A word and its tag. It unpacks as `word, flag`."""

    word: str
    flag: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def encode(self, arg: str) -> bytes:
        return str(self).encode(arg)


class POSTokenizer:
    """Tags the words of a `Tokenizer`, whose other methods it also has."""

    def __init__(self, tokenizer: jieba.Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or jieba.Tokenizer()

    def lcut(self, sentence: jieba.Text, HMM: bool = True) -> list[pair]:
        """White space is kept, with the tag x."""
        text = sentence.decode() if isinstance(sentence, bytes) else sentence
        words = self.tokenizer.words(text)
        pairs = list(map(pair, words, Tagger(self.tokenizer.segmenter).tag_words(words)))
        tokens = with_whitespace(text, words)
        if len(tokens) == len(words):
            return pairs
        pairs.reverse()
        return [pairs.pop() if pairs and pairs[-1].word == token else pair(token, "x") for token in tokens]

    def cut(self, sentence: jieba.Text, HMM: bool = True) -> Iterator[pair]:
        yield from self.lcut(sentence)

    def __getattr__(self, name: str) -> Any:
        if name == "tokenizer" or name.startswith("__"):  # pickle asks before there is a tokenizer
            raise AttributeError(name)
        return getattr(self.tokenizer, name)


def lcut(sentence: jieba.Text, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
    pairs = dt.lcut(sentence)
    if use_paddle and jieba.paddle_enabled:
        return [pair(word, _PADDLE_TAGS.get(flag, flag)) for word, flag in pairs]
    return pairs


def cut(sentence: jieba.Text, HMM: bool = True, use_paddle: bool = False) -> Iterator[pair]:
    yield from lcut(sentence, HMM, use_paddle)


dt = POSTokenizer(jieba.dt)
initialize = jieba.initialize
