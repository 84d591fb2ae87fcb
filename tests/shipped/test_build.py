import numpy as np
import pytest
from zh_model.fillers import han_number
from zh_model.lists import Lists
from zh_model.run_ons import run_ons
from zh_model.standard import mended
from zh_model.substitution import COUNTS, USES_OF_A_WORD, substituted
from zh_model.teaching import Labelled, as_tags

from weiseg import Entry
from weiseg.data.sentence import Sentence
from weiseg.text.scan import Scanner


def labelled(line):
    return Labelled.of(Sentence.from_words(line.split()))


def spaced(sentence):
    return "".join(
        character + " " * bool(cut > 0.5) for character, cut in zip(*sentence, strict=True)
    ).strip()


def test_numbers_are_written_as_they_are_spoken():
    assert [han_number(number) for number in (3, 10, 12, 40, 59)] == ["三", "十", "十二", "四十", "五十九"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("王先生 是 法国人", "王 先生 是 法国 人"),
        ("老先生 最近 好", "老先生 最近 好"),
        ("吃瓜 群众 来 了", "吃瓜群众 来 了"),
        ("吃瓜 群众们", "吃瓜 群众们"),
        ("80 年代 的 5 折扣", "80年代 的 5 折扣"),
    ],
)
def test_labels_are_mended_only_where_a_whole_word_breaks_a_rule(given, expected):
    assert spaced(mended(labelled(given), {"吃瓜群众"})) == expected


def test_a_run_on_keeps_the_cut_where_its_mark_was():
    real = [labelled("昨天 我们 终于 到 了 家 ， 人 真的 很 累 很 困 了"), labelled("好 ， 走 吧")]
    assert list(map(spaced, run_ons(real))) == ["终于 到 了 家 人 真的 很 累"]


def test_soft_cuts_become_tags_and_the_rules_overrule_them():
    taught = as_tags([Labelled("今天好，", np.array([0, 0.75, 0, 0], np.float32))], Scanner())
    assert taught.probabilities.tolist() == [
        [1, 0, 0, 0],
        [0, 0.25, 0.75, 0],
        [0, 0, 0.25, 0.75],
        [0, 0, 0, 1],
    ]


def test_substitution_keeps_the_cuts_around_what_it_puts_in(monkeypatch):
    for kind in COUNTS:
        monkeypatch.setitem(COUNTS, kind, 20)
    general = [
        Entry(word, 9, tag)
        for word, tag in (("杭州", "ns"), ("杭州市", "ns"), ("西湖", "ns"), ("图灵", "nrt"), ("同学", "n"))
    ]
    lists = Lists(general, [], [], [], [Entry("林晓舟")] * 4, [])
    lines = (
        "他 很 好",
        "他 看 了 书",
        "他 说 ： 好",
        "他们 都 好",
        "买 3 个 吧",
        "明天 见 吧",
        "去 杭州 吧",
        "好 同学 呀",
    )
    made = list(map(spaced, substituted(list(map(labelled, lines)), lists, [Entry("搭子", tag="n")])))
    assert len(made) == 20 * len(COUNTS) + USES_OF_A_WORD
    assert made.count("好 搭子 呀") == USES_OF_A_WORD
    assert {"林晓舟 很 好", "去 杭州 · 西湖 吧"} < set(made)
    assert all(line.endswith((" 好", " 了 书", " ：", " 吧", " 呀")) for line in made)
