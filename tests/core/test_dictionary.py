import random

import pytest

from weiseg import Dictionary, Entry
from weiseg.decoding.dictionary import NO_ENTRIES
from weiseg.decoding.matching import find_matches
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.kernels.resident import resident
from weiseg.text.characters import character_table
from weiseg_trainer.learning.example import example_corpus


def cut(zh, text, *entries):
    return zh.with_options([Dictionary(entries)]).cut(text)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("这杯云顶雾芽有点苦", "云顶雾芽"),
        ("下午*ST云杉涨停了", "*ST云杉"),
        ("新到的追光Ω-3/Pro真轻", "追光Ω-3/Pro"),
        ("周末玩Moss Quest 2去", "Moss Quest 2"),
        ("重看《你好，明天》哭了", "《你好，明天》"),
        ("我们今天天气很好地出发", "今天天气很好"),
        ("在天猫买的", "天猫"),
    ],
)
def test_an_entry_comes_out_whole(zh, text, word):
    assert word in cut(zh, text, word)


@pytest.mark.parametrize(
    ("text", "found"), [("喝雲頂霧芽", "雲頂霧芽"), ("用ＮＩＭＢＵＳ　air吧", "ＮＩＭＢＵＳ　air")]
)
def test_matching_ignores_script_width_and_case(zh, text, found):
    assert found in cut(zh, text, "云顶雾芽", "Nimbus Air")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("这家startup很小", "art"),
        ("卖1985.5元", "985"),
        ("看http://example.com/a吧", "example"),
        ("Moss Quest 25", "Moss Quest 2"),
        ("Nimbus\nAir", "Nimbus Air"),
        ("云顶\u200b雾芽", "云顶雾芽"),
        ("làm xe", "lại xe"),
        ("Moss là", "Moss la"),
    ],
)
def test_even_a_forced_entry_cuts_into_no_unit_and_crosses_no_break(zh, text, word):
    assert cut(zh, text, Entry(word, forced=True)) == zh.cut(text)


@pytest.mark.parametrize(
    ("text", "word"),
    [("今天猫又打翻了花盆", "天猫"), ("他的才华为大家所认可", "华为"), ("这个星期很忙", "星")],
)
def test_the_context_overrules_an_entry_unless_it_is_forced(zh, text, word):
    assert cut(zh, text, word) == zh.cut(text)
    assert word in cut(zh, text, Entry(word, forced=True))


@pytest.mark.parametrize(
    ("text", "word", "kept"),
    [("他还在用大哥大打电话", "大哥", "大哥大"), ("记者周晓岚从现场发回报道", "周晓", "周晓岚")],
)
def test_an_entry_does_not_cut_into_a_longer_word_that_the_model_is_sure_of(zh, text, word, kept):
    assert kept in cut(zh, text, word)


def test_two_entries_side_by_side_both_come_out(zh):
    # The model is sure of 问题, across the edge at which the entries meet.
    assert cut(zh, "用星澜问题库猫", "星澜问", "题库猫") == ["用", "星澜问", "题库猫"]
    assert "问题" in cut(zh, "这个问题很难", "个问")


def test_the_longest_of_nested_entries_wins(zh):
    assert "星澜湾公园" in cut(zh, "我在星澜湾公园跑步", "星", "澜", "星澜", "星澜湾公园")


def test_an_entry_can_force_a_split(zh):
    assert cut(zh, "去北京", Entry("北京", cuts=(1,))) == ["去", "北", "京"]
    assert cut(zh, "去北京", Entry("北京", frequency=0)) == ["去", "北", "京"]
    assert cut(zh, "去北京市", Entry("北京", frequency=0)) == ["去", "北京市"]


def test_a_forced_split_spares_a_word_that_runs_across_its_edge(zh):
    assert cut(zh, "其中将有三人入选", Entry("中将", cuts=(1,)))[:2] == ["其中", "将"]


def test_the_last_entry_and_the_last_dictionary_count(zh):
    whole, split = Entry("云顶雾芽"), Entry("云顶雾芽", cuts=(3,))
    other_split = Dictionary([Entry("别的", cuts=(1,)), whole])
    assert cut(zh, "云顶雾芽", split, whole) == ["云顶雾芽"]
    assert zh.with_options([other_split, Dictionary([split])]).cut("云顶雾芽") == ["云顶雾", "芽"]
    assert zh.with_options([Dictionary([split]), other_split]).cut("云顶雾芽") == ["云顶雾芽"]


def test_matches_equal_a_plain_search(zh):
    chance = random.Random(0)
    words = {"".join(chance.choices("甲乙丙", k=chance.randint(1, 5))) for _ in range(150)}
    text = "".join(chance.choices("甲乙丙", k=300))
    expected = [
        [start, start + size - 1]
        for start in range(300)
        for size in range(1, min(6, 301 - start))
        if text[start : start + size] in words
    ]
    overlapping = [Dictionary(some).table for some in (sorted(words)[:60], sorted(words)[40:])]
    found = find_matches(resident(overlapping, NO_ENTRIES), character_table(True), zh.scan([text]))
    assert found[:, :2].tolist() == expected


def test_nothing_changes_away_from_a_match(zh):
    for sentence in example_corpus().dev[:150]:
        text, word = sentence.text, sentence.text[3:6]
        before, after = (
            {token.end for token in segmenter.tokenize(text)}
            for segmenter in (zh, zh.with_options([Dictionary([Entry(word, forced=True)])]))
        )
        assert text.count(word) > 1 or before ^ after <= {3, 4, 5, 6}


@pytest.mark.parametrize(
    ("entries", "error", "cause"),
    [
        ("云顶雾芽", InvalidInputError, "not as one string"),
        ([5], InvalidInputError, "not int"),
        ([Entry("北京", cuts=(2,))], InvalidInputError, "do not lie inside"),
        (["长" * 101], LimitExceededError, "100 characters"),
    ],
)
def test_bad_entries_name_the_cause(entries, error, cause):
    with pytest.raises(error, match=cause):
        Dictionary(entries)
