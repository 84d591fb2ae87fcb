"""Clean words and keywords, in Python."""

import math
import pickle
import random
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.stats import power_divergence
from sklearn.feature_extraction.text import CountVectorizer

from weiseg import Dictionary, Entry
from weiseg.analysis import lexicon
from weiseg.analysis.cleaning import Cleaner, clean
from weiseg.analysis.keywords import GroupCounts, content_cleaner, keywords, log_likelihood
from weiseg.analysis.tagging import Tagger
from weiseg.errors import InvalidInputError

POST = "@小林 我在武漢喝了咖啡，ＯＫ&nbsp;[哈哈] http://t.cn/abc 网页链接"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "武汉 喝 咖啡 ok"),
        ({"fold": False}, "武漢 喝 咖啡 ＯＫ"),
        ({"min_length": 2}, "武汉 咖啡 ok"),
        ({"min_length": np.int64(2)}, "武汉 咖啡 ok"),
        ({"stop_words": ["我\n在", "网页链接\n"]}, "我 在 武汉 喝 了 咖啡 ok"),
        ({"tags": ["ns", "v"]}, "武汉 喝"),
        ({"kinds": ["mention", "emoticon"]}, "@小林 [哈哈]"),
        ({"stop_words": ["武漢", "ok", "网页链接", "喝了"]}, "我 在 咖啡"),
    ],
)
def test_cleaning_keeps_what_is_asked_for(options, words):
    assert clean(POST, **options) == words.split()


def test_a_stop_phrase_does_not_reach_across_a_space_or_into_the_next_text():
    assert clean(["网页", "  链接", "网页 链接"]) == [["网页"], ["链接"], ["网页", "链接"]]


@pytest.mark.parametrize("dtype", [object, "string", "str"])
def test_a_pandas_column_may_have_gaps(dtype):
    table = pd.DataFrame({"text": pd.Series(["我的咖啡", None, ""], [7, 8, 9], dtype)})
    table["words"] = clean(table["text"], tags=["n"])
    assert table["words"].tolist() == table["text"].map(clean).tolist() == [["咖啡"], [], []]


def test_a_fitted_vectorizer_pickles():
    vectorizer = CountVectorizer(analyzer=Cleaner()).fit(["我的咖啡", "咖啡和蛋糕！"])
    copy = pickle.loads(pickle.dumps(vectorizer))
    assert list(copy.get_feature_names_out()) == ["咖啡", "蛋糕"]
    assert copy.transform(["蛋糕，蛋糕"]).toarray().tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        ("好", {"tags": ["noun"]}, "no tag is called 'noun'"),
        ("好", {"kinds": ["words"]}, "no kind is called 'words'"),
        ("好", {"stop_words": "stop.txt"}, "as a list"),
        (pd.DataFrame({"text": ["好"]}), {}, "one column"),
        (["好", 12], {}, "must be a str"),
    ],
)
def test_a_slip_is_refused_not_answered_with_nothing(texts, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        clean(texts, **options)


def test_a_users_own_tag_counts_as_content():
    segmenter = Cleaner().segmenter.with_options([Dictionary([Entry("云顶雾芽", tag="brand")])])
    assert content_cleaner(segmenter)("昨天喝了三杯云顶雾芽") == ["云顶雾芽"]
    assert clean("好喝的云顶雾芽", segmenter, tags=["brand"]) == ["云顶雾芽"]


def test_the_idf_table_suits_posts():
    idf = lexicon.idf()
    assert idf["的"] < idf["喜欢"] < idf["点赞"] < idf["翡翠"]
    assert idf["手機"] == idf["手机"] < idf["云顶雾芽"] == idf.median


@pytest.mark.parametrize("method", ["tfidf", "textrank"])
def test_a_text_is_about_the_word_that_it_keeps_coming_back_to(method):
    text = "朋友推荐了这家店的咖啡。咖啡很香，蛋糕也配咖啡，下次还来喝咖啡。http://t.cn/abc"
    found = keywords(text, 3, method)
    assert found[0][0] == "咖啡"
    assert found[0][1] > found[1][1] >= found[2][1] > 0
    assert keywords("。", method=method) == []


def test_groups_are_told_apart_by_posts_not_by_repeats():
    counts = GroupCounts()
    counts.add([["奶茶", "好喝"], ["奶茶"], ["刷屏"] * 50], "aaa")
    counts.add([["咖啡", "好喝"], ["咖啡", "好喝", "咖啡"], ["奶茶"]], "bba")
    found = list(counts.keywords(2))
    assert [keyword[:5] for keyword in found] == [
        ("a", "奶茶", 3, 3, 0),
        ("a", "刷屏", 50, 1, 0),
        ("b", "咖啡", 3, 2, 0),
        ("b", "好喝", 2, 2, 1),
    ]
    assert found[0].score == pytest.approx(2 * 3 * math.log(9 / 5))


def test_the_score_is_the_g_test():
    expected = power_divergence([30, 20], [5, 45], lambda_="log-likelihood").statistic
    assert log_likelihood(30, 1000, 50, 10_000) == pytest.approx(expected)


def test_cleaning_matches_an_obvious_reference():
    segmenter, chance = Cleaner().segmenter, random.Random(0)
    pieces = ["网页", "链接", "一", "个", "咖啡", "喝", "的", " ", "😀", "@小林 ", "OK", "，", "12"]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(300)]
    stop_words, tags, kinds = (
        {"网页链接", "一个", "的"},
        {"n", "v", "m", "q", "uj"},
        {"word", "latin", "emoji"},
    )

    def reference(text):
        tokens = segmenter.tokenize(text)
        stopped = {token for token in tokens if token.text in stop_words}
        for one, other in pairwise(tokens):
            if one.end == other.start and one.text + other.text in stop_words:
                stopped |= {one, other}
        return [
            token.text
            for token, (_, tag) in zip(tokens, Tagger(segmenter).tag(text), strict=True)
            if token.kind in kinds and token not in stopped
            if token.kind == "emoji" or (tag in tags and len(token.text) >= 2)
        ]

    cleaner = Cleaner(kinds=kinds, tags=tags, stop_words=stop_words, fold=False, min_length=2)
    assert cleaner(texts) == list(map(cleaner, texts)) == list(map(reference, texts))
    assert {"网页", "咖啡", "😀"} <= {word for words in cleaner(texts) for word in words}
