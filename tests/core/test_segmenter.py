import gc
import pickle
import random
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

import weiseg
from weiseg import Dictionary, Entry, Segmenter
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.evaluation import evaluate
from weiseg.segmenter import _in_chunks
from weiseg_trainer.learning.example import example_corpus

FRAGMENTS = [
    *"今天气很好的人们@#[]:/.,%+'_- \n\u200b\u200d\ufe0f\u20e3\u0301\ud800\0👍🏿🇨𠮷１a7",
    "http://",
    "www.",
    ".com",
    "中华人民共和国",
    "·",
    "~",
    "&#39;",
    "<a ",
    ">",
    "℃",
]
TEXTS = st.one_of(st.text(max_size=40), st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
LEFT_OUT = regex.compile(r"[\s\x1c-\x1f\p{Default_Ignorable_Code_Point}]*")
quick = settings(max_examples=300, deadline=None, derandomize=True)


@pytest.fixture(scope="module", params=["zh", "zh-fast"])
def shipped(request):
    return Segmenter.load(request.param, user_words=["天气 很好", "人们@"])


@pytest.fixture(scope="module")
def test_set():
    return example_corpus().test


@quick
@given(text=TEXTS)
def test_tokens_are_slices_and_only_invisible_text_is_left_out(shipped, text):
    tokens = shipped.tokenize(text, confidence=True)
    assert [token.text for token in tokens] == shipped.cut(text)
    assert all(
        token.text == text[token.start : token.end] != "" and 0 <= token.confidence <= 1 for token in tokens
    )
    edges = [0, *(edge for token in tokens for edge in (token.start, token.end)), len(text)]
    assert edges == sorted(edges)
    assert all(
        LEFT_OUT.fullmatch(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)
    )


@quick
@given(texts=st.lists(TEXTS, max_size=6))
def test_a_text_gets_the_same_words_in_any_batch(shipped, texts):
    alone = [shipped.cut(text) for text in texts]
    assert shipped.cut_batch(texts) == alone
    assert shipped.join_batch(texts) == [
        " ".join(word.replace(" ", "_") for word in words) for words in alone
    ]


@quick
@given(text=TEXTS, search=st.booleans(), dictionaries=st.integers(0, 2), repeats=st.sampled_from([1, 1, 9]))
def test_a_single_call_agrees_with_a_batch_under_every_option(shipped, text, search, dictionaries, repeats):
    entries = [Entry("天气很", forced=True), Entry("人民", cuts=(1,)), "共和", "很好的"]
    chosen = [Dictionary(entries), Dictionary(["今天天"])][:dictionaries]
    segmenter = shipped.with_options(chosen, {"url": search})
    text *= repeats
    assert [segmenter.cut(text, search)] == segmenter.cut_batch([text], search)
    alone = segmenter.tokenize(text, search, confidence=True, offsets="utf16")
    batched, _ = segmenter.tokenize_batch([text, ""], search, confidence=True, offsets="utf16")
    assert [token[:4] for token in alone] == [token[:4] for token in batched]
    assert [token[:4] for token in segmenter.tokenize(text, search)] == [
        token[:4] for token in segmenter.tokenize_batch([text], search)[0]
    ]
    assert [token.confidence for token in alone] == pytest.approx([token[4] for token in batched], abs=1e-4)


def test_options_do_not_linger_from_a_segmenter_that_has_cut(zh):
    assert zh.cut("[哈哈]") == ["[哈哈]"]
    assert zh.with_options(rules={"emoticon": False}).cut("[哈哈]") == ["[", "哈哈", "]"]
    assert pickle.loads(pickle.dumps(zh)).cut("[哈哈]") == ["[哈哈]"]


@quick
@given(texts=st.lists(TEXTS, max_size=3))
def test_offsets_index_the_encoded_text(zh, texts):
    for offsets, codec, width in (("utf16", "utf-16-le", 2), ("utf8", "utf-8", 1)):
        for text, tokens in zip(texts, zh.tokenize_batch(texts, offsets=offsets), strict=True):
            data = text.encode(codec, "surrogatepass")
            for token in tokens:
                assert data[width * token.start : width * token.end] == token.text.encode(
                    codec, "surrogatepass"
                )


@quick
@given(text=TEXTS)
def test_search_mode_keeps_every_token_and_never_goes_back(shipped, text):
    found = shipped.tokenize(text, search=True)
    assert set(found) >= set(shipped.tokenize(text))
    assert len(set(found)) == len(found)
    assert all(one.start <= other.start for one, other in pairwise(found))
    assert all(token.text == text[token.start : token.end] for token in found)


def test_large_batches_long_texts_and_threads_agree(shipped, test_set):
    texts = [sentence.text for sentence in test_set]
    texts += ["".join(texts[:count]) for count in (7, 40, 1000)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(shipped.cut, texts))
    assert shipped.cut_batch(iter(texts)) == alone
    assert Segmenter(shipped.bundle, threads=2).with_options(shipped.dictionaries).cut_batch(texts) == alone
    spans = shipped.spans(texts, words=True)
    assert [spans.words[start:stop] for start, stop in pairwise(spans.bounds)] == alone


@given(st.lists(st.text("好", max_size=12), max_size=30))
def test_chunks_keep_every_text_and_are_as_full_as_they_may_be(texts):
    def size(chunk):
        return sum(len(text) + 1 for text in chunk)

    chunks = list(_in_chunks(texts, 10))
    assert [text for chunk in chunks for text in chunk] == texts
    assert all(len(chunk) == 1 or 0 < size(chunk) <= 10 for chunk in chunks)
    assert all(size([*chunk, following[0]]) > 10 for chunk, following in pairwise(chunks))


@pytest.mark.parametrize("search", [False, True])
def test_words_that_share_a_string_in_a_big_batch_are_those_of_each_text(shipped, search):
    chance = random.Random(0)
    texts = ["".join(chance.choices([*FRAGMENTS, "\U0010ffff"], k=chance.randrange(12))) for _ in range(3000)]
    assert shipped.cut_batch(texts, search) == [shipped.cut(text, search) for text in texts]


def test_a_long_text_is_cut_as_well_as_its_sentences(zh, test_set):
    whole = Sentence.from_words(word for sentence in test_set for word in sentence.words)
    assert evaluate(zh, [whole]).f1 > evaluate(zh, test_set).f1 - 0.3


def test_the_shipped_models_score_as_their_card_says(shipped, test_set):
    assert evaluate(shipped, test_set).f1 > 95.5
    assert all(shipped.rules.values())


def test_wrong_words_have_lower_confidence(zh, test_set):
    right, wrong = [], []
    for sentence in test_set:
        for token in zh.tokenize(sentence.text, confidence=True):
            (right if (token.start, token.end) in sentence.spans else wrong).append(token.confidence)
    assert sum(right) / len(right) > sum(wrong) / len(wrong) + 0.15


@pytest.mark.parametrize(
    "spaced",
    [
        "这 台 机器 的 主要 成本 来自 芯片",
        "他 说 的 确实 没 道理",
        "教室 里 坐 着 三 个 人",
        "我們 認為 這 件 事情 不 簡單",
        "老师 说 𫟼 是 一 种 元素",
    ],
)
def test_ordinary_words(spaced):
    assert weiseg.cut(spaced.replace(" ", "")) == spaced.split()


def test_nfc_and_nfd_give_the_same_words(zh):
    text = "楼下那家café的crème很好吃"
    decomposed = zh.cut(unicodedata.normalize("NFD", text))
    assert [unicodedata.normalize("NFC", word) for word in decomposed] == zh.cut(text)


def test_pickles_with_its_dictionary_and_rules():
    segmenter = Segmenter.load(user_words=["云顶雾芽"], rules={"emoticon": False})
    assert pickle.loads(pickle.dumps(segmenter)).cut("[云顶雾芽]") == ["[", "云顶雾芽", "]"]


@pytest.mark.parametrize("collects", [False, True])
def test_tokenizing_leaves_the_collector_as_it_was(zh, collects):
    (gc.enable if collects else gc.disable)()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(zh.tokenize_batch, [["你好，世界"] * 500] * 40))
    after = gc.isenabled()
    gc.enable()
    assert after == collects


@pytest.mark.parametrize("column", [pandas.Series, np.array])
def test_a_column_serves_as_a_list(column):
    segmenter = Segmenter.load("zh-fast", user_words=column(["云顶雾芽", "今天天气"]))
    assert segmenter.cut_batch(column(["云顶雾芽", "今天天气"])) == [["云顶雾芽"], ["今天天气"]]


def test_an_empty_text_has_no_words(zh):
    assert zh.cut("") == zh.cut(" \u200b") == zh.cut_batch([]) == zh.tokenize("") == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda zh: zh.cut(None), "not NoneType"),
        (lambda zh: zh.cut("好".encode()), "not bytes"),
        (lambda zh: zh.cut_batch(["好", float("nan")]), "not float"),
        (lambda zh: zh.cut_batch("好的"), "not one string"),
        (lambda zh: zh.analyse("好的"), "not one string"),
        (lambda zh: zh.with_options(["好的"]), "list of `weiseg.Dictionary`"),
        (lambda zh: zh.cut_batch(pandas.DataFrame({"正文": ["好"]})), "one column of texts"),
        (lambda zh: Dictionary(np.array([["好的"]])), "one column of words"),
        (lambda zh: zh.tokenize("好", offsets="utf32"), "offsets must be"),
        (lambda zh: Segmenter.load(user_words=Path("words.txt")), "read_words"),
        (lambda zh: Segmenter(zh.bundle, threads=0), "threads must be"),
    ],
)
def test_bad_arguments_name_the_cause(zh, call, cause):
    with pytest.raises(InvalidInputError, match=cause):
        call(zh)


def test_segmenting_turns_telemetry_off_and_loads_no_training_library():
    program = (
        "import os, sys; os.environ.pop('ORT_DISABLE_TELEMETRY', None); import weiseg; weiseg.cut('你好');"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], {'torch', 'onnx', 'grpc'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1 set()\n"
