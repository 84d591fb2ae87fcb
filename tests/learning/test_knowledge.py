import sys
from dataclasses import replace

import pytest

from weiseg.errors import PreconditionError
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.knowledge import Knowledge
from weiseg_trainer.learning.raw import RawText
from weiseg_trainer.learning.recipe import PRESETS


@pytest.fixture
def without_gensim(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)


@pytest.mark.parametrize("preset", ["default", "fast", "crf"])
def test_the_usual_presets_do_without_gensim_and_say_so(without_gensim, corpus, tmp_path, preset):
    steps = []
    knowledge = Knowledge(replace(corpus, words=()), "zh", PRESETS[preset], Cache(tmp_path), steps.append)
    tables = knowledge.tables()
    assert len(tables["pmi_keys"]) > 0 == len(tables["antiword_keys"])
    assert knowledge.pretrained() is None
    assert any("gensim" in step.message for step in steps)


def test_pretrained_embeddings_name_the_extra_that_they_need(without_gensim, corpus, tmp_path):
    knowledge = Knowledge(corpus, "zh", PRESETS["zheng2017"], Cache(tmp_path), lambda _: None)
    with pytest.raises(PreconditionError, match=r"\[embeddings\]"):
        knowledge.pretrained()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.txt", "今天\n下雨\n"),
        ("posts.csv", 'id,text\n7,"今天\n下雨"\n'),
        ("posts.jsonl", '{"id": 7, "text": "今天\\n下雨"}\n'),
    ],
)
def test_raw_text_is_the_posts_of_a_file_without_their_other_fields(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert list(RawText([tmp_path / name]).lines()) == ["今天", "下雨"]
