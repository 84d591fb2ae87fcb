"""The project's own example text."""

from pathlib import Path

from weiseg.data.sentence import Sentence
from weiseg.files.gold import read_gold
from weiseg.selection.items import Post
from weiseg.wire.selector import annotation_message
from weiseg_trainer.learning.example import FOLDER

BUNDLE_FORMAT_1 = Path(__file__).parents[1] / "core" / "bundle-format-1"
STORE_FORMAT_1 = Path(__file__).parents[1] / "serving" / "store-format-1"


def example_sentences(topic, count):
    return read_gold(FOLDER / f"{topic}.txt")[:count]


def write_gold(path, sentences, encoding="utf-8"):
    path.write_text("".join(" ".join(sentence.words) + "\n" for sentence in sentences), encoding=encoding)
    return path


class Person:
    """Stands in for someone who corrects samples: it knows the gold words of the posts that it offers."""

    def __init__(self, sentences):
        self._sentences = sentences
        self.posts = [Post(sentence.text, str(number)) for number, sentence in enumerate(sentences)]

    def label(self, sample):
        size = len(sample.text)
        gold = self._sentences[int(sample.post.id)].spans
        moved = [(max(start - sample.offset, 0), min(end - sample.offset, size)) for start, end in gold]
        spans = tuple((start, end) for start, end in moved if start < end)
        return annotation_message(Sentence(sample.text, spans), sample_id=sample.id)

    def correct(self, selector, count, pool="default", test=False):
        """Takes the best samples, or those of the random test queue, and labels them."""
        samples = selector.select(count, pool, test=test).samples
        selector.submit(map(self.label, samples), pool)
        return samples


def with_suffixes_split(sentence):
    """Another standard, in which the last character of a word of three stands alone."""
    return Sentence.from_words(
        part
        for word in sentence.words
        for part in ((word[:2], word[2]) if len(word) == 3 and word.isalpha() else (word,))
    )
