"""Search mode, positions and folded terms."""

from itertools import pairwise

import numpy as np
import pytest

from weiseg import Dictionary
from weiseg.data.tokens import concatenate
from weiseg.text.folding import fold
from weiseg_trainer.learning.example import example_corpus


def test_listed_and_user_words_inside_a_word_follow_it(zh):
    found = zh.with_options([Dictionary(["星澜湾公园", "星澜"])]).cut("去星澜湾公园", search=True)
    assert found == ["去", "星澜湾公园", "星澜", "公园"]
    assert "逆行者" in zh.cut("感谢这些逆行者们", search=True)


def test_a_handle_is_followed_by_its_words(zh):
    texts = ["", "😀问@城市晚报 和＠天气预报，好", "没有", "@每日新闻"]
    batch = zh.tokenize_batch(texts, search=True, confidence=True, offsets="utf16")
    assert {("@城市晚报", 3, 8), ("城市", 4, 6), ("晚报", 6, 8), ("天气", 11, 13)} < {
        token[:3] for token in batch[1]
    }
    assert [[token.text for token in tokens] for tokens in batch] == [zh.cut(text, True) for text in texts]
    assert {(term.position, term.length) for term in zh.terms("看@城市晚报")[1:]} == {(1, 1)}


def test_a_word_cut_alone_is_among_the_terms_of_its_text(zh):
    test_set = example_corpus().test
    indexed = zh.cut_batch([sentence.text for sentence in test_set], search=True)
    found = [
        set(query) <= set(terms)
        for sentence, terms in zip(test_set, indexed, strict=True)
        for query in zh.cut_batch(sentence.words)
    ]
    assert sum(found) / len(found) > 0.994


def test_positions_count_units_and_never_go_back(zh):
    assert [term[:3] for term in zh.terms("武漢 ＷｉＦｉ，2031年", search=False)] == [
        ("武汉", 0, 2),
        ("wifi", 2, 1),
        (",", 3, 1),
        ("2031年", 4, 2),
    ]
    for terms in zh.terms_batch(sentence.text for sentence in example_corpus().dev):
        assert terms[0].position == 0
        assert all(
            one.position <= other.position and one.start <= other.start for one, other in pairwise(terms)
        )


def test_a_text_has_the_same_terms_alone_and_in_a_batch(zh):
    texts = [sentence.text for sentence in example_corpus().dev] + ["", " ", "😀 好"]
    for search in (True, False):
        assert [zh.terms(text, search, "utf16") for text in texts] == zh.terms_batch(texts, search, "utf16")
    alone = [zh.spans([text]) for text in texts]
    assert sum(spans.lstm_units for spans in alone) == zh.spans(texts).lstm_units
    assert alone[0][4:9] == (None,) * 5


def test_word_spans_are_those_of_the_tokens(zh):
    texts = [sentence.text for sentence in example_corpus().dev[:200]]
    texts += ["", "回复@北京大学新闻:谢谢 @小林的猫@a_b 好", "＠南京市长江大桥 " * 60]
    for search in (True, False):
        expected = [[token[1:3] for token in tokens] for tokens in zh.tokenize_batch(texts, search)]
        assert [zh.word_spans(text, search) for text in texts] == expected


def test_folding_keeps_accents_and_length():
    assert fold("ＬẠI Làm 體驗İ") == "lại làm 体验i"
    assert fold("體驗衞生", fold_script=False) == "體驗衞生"
    assert fold("衞生、暱稱和敍利亞") == "卫生、昵称和叙利亚"


@pytest.mark.parametrize("offsets", ["codepoint", "utf16", "utf8"])
def test_texts_with_handles_have_the_same_columns_alone_and_in_a_batch(zh, offsets):
    texts = [
        "😀回复@北京大学新闻:谢谢 @小林的猫@a_b 好",
        "＠南京市长江大桥2号",
        "@",
        "写给a@example.com的信 @é猫",
    ]
    options = dict.fromkeys(["search", "confidence", "words", "positions", "terms", "written"], True)
    batch = zh.spans(texts, offsets=offsets, **options)
    alone = concatenate([zh.spans([text], offsets=offsets, **options) for text in texts])
    for name, column in batch._asdict().items():
        if name == "confidences":
            assert alone.confidences == pytest.approx(column, abs=1e-4)
        elif name != "lstm_units":
            assert np.array_equal(getattr(alone, name), column), name
