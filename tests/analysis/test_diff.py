"""Comparing two models. Forced entries make one segmenter differ from another in known places."""

import json
import random
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.support.corpus import BUNDLE_FORMAT_1, example_sentences
from tests.support.processes import run_weiseg
from weiseg import Dictionary, Entry, Segmenter
from weiseg.analysis.blind import BlindComparison, unlabelled
from weiseg.analysis.diff import changed_posts, diff_models
from weiseg.analysis.gain import compare_scores, with_interval
from weiseg.analysis.places import find_places, spans_of
from weiseg.cli.diff import _named
from weiseg.cli.reading import PostFiles
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.evaluation import evaluate
from weiseg.files.label import Label
from weiseg.selection.items import Post


@pytest.fixture(scope="module")
def zh():
    return Segmenter.load()


@pytest.fixture(scope="module")
def weak():
    return Segmenter.load(BUNDLE_FORMAT_1)


def cutting(segmenter, *spellings):
    """A segmenter that cuts each string as it is spelled here, with spaces."""
    entries = []
    for spelling in spellings:
        cuts = np.cumsum([len(word) for word in spelling.split()])[:-1].tolist()
        entries.append(Entry(spelling.replace(" ", ""), forced=True, cuts=tuple(cuts)))
    return segmenter.with_options([Dictionary(entries)])


def label(spelling, unknown=()):
    return Sentence.from_words(spelling.split())._replace(unknown=frozenset(unknown))


def test_places_lie_between_the_cuts_that_both_sides_share():
    rng = random.Random(0)
    texts = ["字" * rng.randrange(12) for _ in range(300)]

    def random_cuts(text):
        return sorted({0, len(text), *(gap for gap in range(len(text)) if rng.random() < 0.5)})

    old, new = ([random_cuts(text) for text in texts] for _ in range(2))
    expected = [
        (row, start, end)
        for row in range(len(texts))
        for start, end in pairwise(sorted({*old[row]} & {*new[row]}))
        if any(start < gap < end for gap in old[row] + new[row])
    ]
    spans = (
        spans_of([Sentence(text, tuple(pairwise(cuts))) for text, cuts in zip(texts, side, strict=True)])
        for side in (old, new)
    )
    assert [(place.row, place.start, place.end) for place in find_places(texts, *spans)] == expected


def test_changes_are_counted_shown_and_explained(zh):
    old, new = cutting(zh, "云顶 雾芽", "青柠气泡"), cutting(zh, "云顶雾芽", "青柠 气泡")
    texts = ["云顶雾芽，青柠气泡", "今天下雨", "好，云顶雾芽，云顶雾芽", "好，云顶雾芽，云顶雾芽", ""]
    posts = [Post(text, f"p{number}") for number, text in enumerate(texts)]
    found = diff_models(old, new, posts, [label("云顶雾芽")]).posts
    assert (found.post_count, found.changed_ids, found.unexplained_post_count) == (5, ["p0", "p2", "p3"], 1)
    tea, drink = found.changes
    assert tea[:4] == (("云顶", "雾芽"), ("云顶雾芽",), 5, True)
    assert tea.examples == [
        ("", "，青柠气泡", "p0"),
        ("好，", "，云顶雾芽", "p2"),
        ("好，云顶雾芽，", "", "p2"),
    ]
    assert drink[:4] == (("青柠气泡",), ("青柠", "气泡"), 1, False)
    word_count = sum(len(words) for model in (old, new) for words in model.cut_batch(texts))
    assert found.unexplained_points == pytest.approx(100 * 3 / word_count)
    assert [post.id for post in changed_posts(old, new, posts)] == found.changed_ids
    with pytest.raises(InvalidInputError, match="list of posts"):
        diff_models(old, new, "云顶雾芽")


def test_a_post_can_keep_its_words_and_change_its_search_tokens(zh):
    old, new = cutting(zh, "云顶雾芽茶"), cutting(zh, "云顶雾芽茶", "顶雾芽")
    assert not list(changed_posts(old, new, ["云顶雾芽茶"]))
    assert [post.id for post in changed_posts(old, new, ["好", "云顶雾芽茶"], search=True)] == ["1"]


def test_corrections_are_learned_missed_or_lost(zh):
    old = cutting(zh, "云顶 雾芽", "青柠 气泡", "山海茶铺", "松间 明月")
    new = cutting(zh, "云顶雾芽", "青柠 气泡", "山海 茶铺", "松间 明月")
    labels = [
        Label(label("山海茶铺"), "lost"),
        Label(label("云顶雾芽 ， 青柠气泡"), "half"),
        Label(label("松间明月", unknown=[2]), "nobody judged that gap"),
    ]
    corrections = diff_models(old, new, labels=labels).corrections
    assert (corrections.correction_count, corrections.learned_count, corrections.lost_count) == (2, 1, 1)
    assert corrections.missed == [
        (("青柠气泡",), ("青柠", "气泡"), ("云顶雾芽，", "", "half"), False, False),
        (("山海茶铺",), ("山海", "茶铺"), ("", "", "lost"), True, False),
    ]


def test_scores_are_those_of_evaluate_and_the_interval_that_of_a_bootstrap(zh, weak):
    gold = example_sentences("life", 200)
    scores = compare_scores(weak, zh, gold)
    assert (scores.old_f1, scores.new_f1) == pytest.approx((evaluate(weak, gold).f1, evaluate(zh, gold).f1))

    def counts(model):
        found = [{(token.start, token.end) for token in model.tokenize(item.text)} for item in gold]
        pairs = zip(found, gold, strict=True)
        return np.array([(len(spans & {*item.spans}), len(spans) + len(item.spans)) for spans, item in pairs])

    draws = np.random.default_rng(0).integers(len(gold), size=(4000, len(gold)))
    old, new = (counts(model)[draws].sum(axis=1) for model in (weak, zh))
    low, high = np.percentile(200 * (new[:, 0] / new[:, 1] - old[:, 0] / old[:, 1]), [2.5, 97.5])
    assert scores.gain[1:] == pytest.approx((low, high), abs=0.1 * (high - low))
    assert compare_scores(weak, zh, []) is None


@pytest.mark.parametrize(
    ("wins", "ties", "is_gain"), [(1, 0, False), (2, 0, False), (4, 200, False), (7, 200, True)]
)
def test_a_few_wins_are_no_gain(wins, ties, is_gain):
    terms = np.array([0.1] * wins + [0.0] * ties)
    assert (with_interval(terms.sum(), terms, 0.1).low > 0) == is_gain


def test_blind_answers_estimate_the_gain_that_full_labels_show(zh):
    gold = list({item.text: item for item in example_sentences("life", 300)}.values())
    old = cutting(zh, "我 们", "今 天", "一 个", "自 己", "时 候", "一 下")
    new = cutting(zh, "什 么", "没 有")
    blind = BlindComparison(b"key")
    draw = blind.draw(old, new, [item.text for item in gold] * 2, 1000)

    def judge(question):
        item = gold[int(question.excerpt.source_id) % len(gold)]
        start = item.text.index(question.excerpt.before + "".join(question.first_words))
        start += len(question.excerpt.before)
        right = [item.text[a:b] for a, b in item.spans if a >= start]
        for choice, words in (("first", question.first_words), ("second", question.second_words)):
            if tuple(right[: len(words)]) == words:
                return choice
        return "tie"

    answers = {question.id: judge(question) for question in draw.questions}
    estimate = blind.estimate(answers, draw.places_per_word)
    assert estimate.gain.points == pytest.approx(compare_scores(old, new, gold).gain.points, rel=0.15)
    assert estimate.gain.low > 0 and sum(estimate[:3]) == len(answers)
    assert 0.3 < list(answers.values()).count("first") / len(answers) < 0.7, "the order gives nothing away"

    done = set(list(answers)[5:])
    rest = blind.draw(old, new, [item.text for item in gold], 1000, done).questions
    assert {question.id for question in rest} == answers.keys() - done


def test_posts_that_hold_a_label_are_not_judged():
    posts = [Post("我说，今天下雨了。"), Post("今天下雨吗"), Post("")]
    assert list(unlabelled(posts, [label("今天 下雨 了"), label("今天")])) == posts[1:]


@pytest.mark.parametrize("row_with_id", [0, 8999])
def test_a_post_s_number_never_passes_for_an_id(tmp_path, row_with_id):
    records = [
        {"text": "今天天气真好，" * 20} | ({"id": 7} if row == row_with_id else {}) for row in range(9000)
    ]
    (file := tmp_path / "mixed.jsonl").write_text("\n".join(map(json.dumps, records)))
    names = (post.id for post in _named(PostFiles((str(file),))))
    if row_with_id:
        with pytest.raises(InvalidInputError, match="give every post an id"):
            list(names)
    else:
        assert [name for name in names if ":" not in name] == ["7"]


def test_the_command_names_every_changed_post(zh, weak, tmp_path):
    texts = ["", *(item.text for item in example_sentences("life", 30)), "好"]
    changed = [row for row, text in enumerate(texts) if zh.cut(text) != weak.cut(text)]
    (tmp_path / "posts.txt").write_text("\n".join(texts))
    records = [json.dumps({"ID": f"w{row}", "text": text}) for row, text in enumerate(texts)]
    (tmp_path / "posts.jsonl").write_text("\n".join(records))
    (tmp_path / "gold.txt").write_text("我们 今天 一起 去 看 电影\n")
    models = ("diff", BUNDLE_FORMAT_1, "zh")

    lines = run_weiseg(*models, tmp_path / "posts.txt", "--changed").stdout.split()
    assert changed and lines == [str(row + 1) for row in changed]
    result = json.loads(
        run_weiseg(*models, tmp_path / "posts.jsonl", "--test", tmp_path / "gold.txt", "--json").stdout
    )
    assert result["changed_post_ids"] == [f"w{row}" for row in changed]
    assert result["changed_share"] == len(changed) / len(texts) and result["test"]["new_f1"] == 100


def test_the_command_keeps_blind_answers_between_sittings(tmp_path):
    (tmp_path / "posts.txt").write_text(
        "\n".join(f"\x1b[2J{item.text}" for item in example_sentences("life", 30))
    )
    command = (
        "diff",
        BUNDLE_FORMAT_1,
        "zh",
        tmp_path / "posts.txt",
        "--judge",
        3,
        "--answers",
        tmp_path / "kept",
    )
    first = run_weiseg(*command, stdin="0\nwhat\n0\nq\n")
    assert "new better 0, old better 0, tied 2" in first.stdout and "\x1b" not in first.stdout
    assert "tied 3" in run_weiseg(*command, stdin="0\n").stdout
    assert (tmp_path / "kept").read_text().isascii()


@pytest.mark.parametrize(
    ("posts", "cause"),
    [(pd.DataFrame({"text": ["好"]}), "one column"), (["好", float("nan")], "post 1 must be a str")],
)
def test_a_table_or_an_empty_cell_is_not_taken_for_posts(zh, posts, cause):
    with pytest.raises(InvalidInputError, match=cause):
        diff_models(zh, zh, posts)
