"""Parts of speech: worked examples, users' tags, and the same tags by every route."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.corpus import example_sentences
from weiseg import Dictionary, Entry
from weiseg.analysis import lexicon
from weiseg.analysis.tagging import Tagger
from weiseg.analysis.tagmodel import TAGS
from weiseg.errors import InvalidInputError


@pytest.fixture(scope="module")
def tagger():
    return Tagger()


@pytest.mark.parametrize(
    "tagged",
    [
        "我/r 在/p 杭州/ns 喝/v 了/ul 一/m 杯/q 很/d 甜/a 的/uj 奶茶/n 。/x",
        # jieba's list calls the first two a person and a place.
        "阳光/n 和/c 东西/n",
        # One word, two uses.
        "他们/r 正在/d 研究/v 这/r 个/q 问题/n",
        "这/r 项/q 研究/vn 很/d 重要/a",
        # Words that no list has.
        "林晓舟/nr 来自/v 青芜县/ns ，/x 是/v 一/m 名/q 调香师/n",
        "2031年/t 5月/t 涨/v 了/ul 12.5%/m",
        "@小林/x [哈哈]/x 😀/x &nbsp;/x iPhone15/eng ＯＫ/eng a@b.cn/x",
        "這/r 個/q 學生/n 來自/v 臺北/ns",
    ],
)
def test_words_get_their_tags(tagger, tagged):
    words, tags = zip(*(pair.split("/") for pair in tagged.split()), strict=True)
    assert tagger.tag_words(words) == list(tags)


def test_a_link_is_no_english_word(tagger):
    assert tagger.tag("http://t.cn/abc") == [("http://t.cn/abc", "x")]


def test_a_users_tag_wins_whatever_the_spelling(tagger):
    first = Dictionary([Entry("苹果", tag="brand"), Entry("iPhone15", tag="nz"), Entry("手机", tag="a")])
    later = Dictionary([Entry("手机", tag="nz"), "苹果"])
    own = Tagger(tagger.segmenter.with_options([first, later]))
    assert own.tag_words(["蘋果", "IPHONE15", "iPhone14", "手机"]) == ["brand", "nz", "eng", "nz"]
    assert pickle.loads(pickle.dumps(own)).tag("苹果") == [("苹果", "brand")]
    assert tagger.tag_words(["手机"]) == ["n"]


@pytest.mark.parametrize("offsets", ["codepoint", "utf8"])
def test_a_text_has_the_same_tags_alone_in_a_batch_and_in_search_mode(tagger, offsets):
    texts = ["", *(sentence.text for sentence in example_sentences("news", 200)), " ", "好"]
    alone = [tagger.tag(text) for text in texts]
    assert tagger.tag_batch(texts) == alone

    def tagged_rows(search):
        spans = tagger.segmenter.spans(texts, search, offsets=offsets, words=True)
        owners = np.repeat(range(len(texts)), np.diff(spans.bounds))
        return list(zip(owners, spans.starts, spans.words, tagger.tag_spans(spans), strict=True))

    plain = tagged_rows(False)
    assert [row[2:] for row in plain] == [pair for pairs in alone for pair in pairs]
    assert set(plain) < set(tagged_rows(True))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text() | st.text("好的a1@[ \n\0\ud800😀"))
def test_every_word_of_any_text_gets_a_tag(tagger, text):
    pairs = tagger.tag(text)
    assert [word for word, _ in pairs] == tagger.segmenter.cut(text)
    assert {tag for _, tag in pairs} <= set(TAGS[1:])


def test_bad_input_is_refused(tagger):
    with pytest.raises(InvalidInputError, match="line break"):
        tagger.tag_words(["好\n的"])
    with pytest.raises(InvalidInputError, match="not as one string"):
        tagger.tag_words("好的")
    with pytest.raises(InvalidInputError, match="words=True"):
        tagger.tag_spans(tagger.segmenter.spans(["好"]))


def test_the_shipped_data_is_small_and_holds_no_pickle():
    assert sum(file.stat().st_size for file in lexicon.FOLDER.iterdir()) < 4_000_000
    with np.load(lexicon.TABLE_FILE, allow_pickle=False) as stored:
        assert all(stored[name].dtype.kind in "iu" for name in stored)


def test_segmenting_loads_none_of_this():
    code = (
        "import sys, weiseg.cli.segment, weiseg.jieba as jieba;"
        "jieba.add_word('好的', tag='a'); jieba.lcut('好的');"
        "print([name for name in sys.modules if name.startswith('weiseg.analysis')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
