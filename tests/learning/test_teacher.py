from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.support.encoders import write_tiny_encoder
from weiseg import Segmenter
from weiseg.data.sentence import Sentence
from weiseg.errors import NotFoundError
from weiseg.model.features import Tables
from weiseg.text.scan import Scanner
from weiseg_trainer.learning import distil
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.knowledge import Knowledge
from weiseg_trainer.learning.precision import has_bfloat16
from weiseg_trainer.learning.recipe import PRESETS, Corpus, Recipe
from weiseg_trainer.learning.teacher import Teacher
from weiseg_trainer.learning.train import train


@pytest.fixture(scope="module")
def tiny_encoder(corpus, tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"), [each.text for each in corpus.gold])


def test_a_teacher_labels_raw_text_and_a_later_run_resumes(
    corpus, cache_dir, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(distil, "ROUND_CHARACTERS", 1000)
    corpus, labelled, label = replace(corpus, gold=corpus.gold[:60]), [], distil.Teacher.label
    monkeypatch.setattr(
        distil.Teacher, "label", lambda self, texts: labelled.append(texts) or label(self, texts)
    )
    recipe, first, second = (
        Recipe("fast", epochs=1, teacher=tiny_encoder, teacher_characters=2000, cache_dir=cache_dir),
        [],
        [],
    )
    train(corpus, recipe, tmp_path / "a", first.append)
    train(corpus, replace(recipe, teacher_characters=3000), tmp_path / "b", second.append)

    assert "teacher" in {step.stage for step in first} - {step.stage for step in second}
    assert [900 < sum(map(len, texts)) <= 1000 for texts in labelled] == [True] * 3
    texts = [text for texts in labelled for text in texts]
    assert len(set(texts)) == len(texts)
    assert all(text in corpus.raw[0].read_text() for text in texts)


def test_a_folder_that_holds_no_teacher_is_named(corpus, cache_dir, tmp_path):
    recipe = Recipe(teacher=str(tmp_path), cache_dir=cache_dir)
    with pytest.raises(NotFoundError, match="cannot load the teacher"):
        train(replace(corpus, gold=corpus.gold[:20]), recipe, tmp_path / "model")


def test_a_teacher_learns_from_the_word_lists(corpus, cache_dir, tiny_encoder):
    cache, texts = Cache(cache_dir), [sentence.text for sentence in corpus.dev]
    listed, unlisted = (
        Knowledge(replace(corpus, raw=(), words=words), "zh", PRESETS["fast"], cache, print).tables()
        for words in (corpus.words, ())
    )
    torch.manual_seed(0)
    teacher = Teacher(tiny_encoder, 1, Scanner(), listed)
    teacher.learn(corpus.gold[:20], 0, cache, lambda _: None)
    with_lists = teacher.label(texts)
    teacher.tables = Tables.from_arrays(unlisted)
    assert np.allclose(with_lists.sum(1), 1, atol=1e-3)
    assert np.abs(with_lists - teacher.label(texts)).max() > 0.05


def test_a_gpu_that_only_emulates_bfloat16_does_not_use_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    assert not has_bfloat16(torch.device("cuda"))


def test_a_teacher_in_a_round_adds_to_the_corrections_and_overrules_no_label(
    corpus, cache_dir, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("weiseg_trainer.learning.train._TEACHER_GOLD_CHARACTERS", 300)
    corpus, recipe = (
        Corpus([Sentence.from_words(["来", "杯", "雾里看茶"])], corpus.dev, corpus.raw),
        Recipe(init="zh"),
    )
    alone = train(corpus, recipe, tmp_path / "a")
    recipe = replace(recipe, teacher=tiny_encoder, teacher_characters=1000, cache_dir=cache_dir)
    taught = train(corpus, recipe, tmp_path / "b")
    assert len(taught.arrays("corrections")["keys"]) > 10 * len(alone.arrays("corrections")["keys"])
    assert Segmenter(taught).cut(corpus.gold[0].text) == corpus.gold[0].words
