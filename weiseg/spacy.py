"""A spaCy tokenizer, registered as `weiseg.Tokenizer.v1`."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from weiseg.data.checks import as_list, check_column
from weiseg.data.entry import Entry
from weiseg.data.whitespace import with_whitespace
from weiseg.decoding.dictionary import Dictionary
from weiseg.files.words import read_words
from weiseg.model.bundle import Manifest, write_bundle
from weiseg.segmenter import Segmenter
from weiseg.system.writing import whole_file


class Tokenizer:
    """A saved pipeline holds the model and the entries, so it needs neither `model` nor `user_dict` again."""

    def __init__(
        self,
        vocab: Vocab,
        model: str = "zh",
        user_words: Iterable[str] = (),
        user_dict: str | None = None,
        rules: dict[str, bool] | None = None,
    ) -> None:
        self.vocab = vocab
        self._model, self._user_words, self._user_dict, self._rules = (
            model,
            as_list(user_words, "user words"),
            user_dict,
            rules,
        )

    # Both wait for their first use: spacy.load makes the tokenizer first, and restores it afterwards.
    @cached_property
    def entries(self) -> list[Entry]:
        return [*(read_words(self._user_dict) if self._user_dict else ()), *map(Entry, self._user_words)]

    @cached_property
    def segmenter(self) -> Segmenter:
        return Segmenter.load(self._model, self.entries, rules=self._rules)

    def __call__(self, text: str) -> Doc:
        return self._doc(text, self.segmenter.cut(text))

    def pipe(self, texts: Iterable[str], batch_size: int = 1000, **_: Any) -> Iterator[Doc]:
        """Segments a batch at a time, which is faster than a text at a time."""
        remaining = iter(check_column(texts, "texts"))
        while batch := list(islice(remaining, batch_size)):
            yield from map(self._doc, batch, self.segmenter.cut_batch(batch))

    def _doc(self, text: str, cut: list[str]) -> Doc:
        """As in spaCy's own tokenizers, one space after a word is no token, and other white space is."""
        words: list[str] = []
        spaces: list[bool] = []
        for piece in with_whitespace(text, cut):
            if words and words[-1].isspace() and piece.isspace():
                words[-1] += piece
            elif words and piece == " " and not spaces[-1]:
                spaces[-1] = True
            else:
                words.append(piece)
                spaces.append(False)
        return Doc(self.vocab, words=words, spaces=spaces)

    def to_bytes(self, **_: Any) -> bytes:
        bundle = self.segmenter.bundle
        state = {
            "manifest": asdict(bundle.manifest),
            "parts": dict(bundle.contents),
            "entries": self.entries,
            "rules": self.segmenter.rules,
        }
        return bytes(srsly.msgpack_dumps(state))

    def from_bytes(self, data: bytes, **_: Any) -> Self:
        state = srsly.msgpack_loads(data)
        self.entries = [Entry._make([*fields, tuple(cuts)]) for *fields, cuts in state["entries"]]
        with tempfile.TemporaryDirectory() as folder:
            bundle = write_bundle(Path(folder) / "model", Manifest(**state["manifest"]), state["parts"])
        self.segmenter = Segmenter(bundle).with_options([Dictionary(self.entries)], state["rules"])
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        # Whoever may read the rest of a saved pipeline needs this file too.
        with whole_file(path, private=False) as file:
            file.write(self.to_bytes())

    def from_disk(self, path: str | Path, **_: Any) -> Self:
        return self.from_bytes(Path(path).read_bytes())


def create_tokenizer(
    model: str = "zh",
    user_words: Iterable[str] = (),
    user_dict: str | None = None,
    rules: dict[str, bool] | None = None,
) -> Callable[[Language], Tokenizer]:
    return lambda nlp: Tokenizer(nlp.vocab, model, user_words, user_dict, rules)
