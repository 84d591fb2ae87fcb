import pytest

from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.recipe import Corpus


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A few hundred gold sentences, with raw text and a word list made from other ones."""
    folder, example = tmp_path_factory.mktemp("corpus"), example_corpus()
    others = example.train[1::8]
    (folder / "raw.txt").write_text("".join(sentence.text + "\n" for sentence in others))
    (folder / "words.txt").write_text(
        "\n".join(sorted({word for each in others for word in each.words if word.isalpha()}))
    )
    return Corpus(example.train[::40], example.dev[::4], [folder / "raw.txt"], [folder / "words.txt"])


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")
