"""`posseg`, `analyse` and the module's switches beside the real jieba's, and whole scripts of its users."""

import inspect
import json
import logging
import pickle
import subprocess
import sys
from multiprocessing.pool import ThreadPool
from operator import attrgetter
from pathlib import Path

import jieba as real
import jieba.analyse
import jieba.posseg
import pytest

import weiseg.jieba as ours
from tests.support.corpus import example_sentences

both = pytest.mark.parametrize("module", [real, ours], ids=["jieba", "weiseg"])
TEXT = "咖啡 配蛋糕，咖啡配面包，北京的咖啡"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file.txt").write_text(text, "utf-8")
        return str(tmp_path / "file.txt")

    return save


@pytest.mark.parametrize(
    "name",
    [
        *(
            "enable_parallel",
            "disable_parallel",
            "set_dictionary",
            "get_FREQ",
            "enable_paddle",
            "setLogLevel",
        ),
        *("posseg.cut", "posseg.lcut", "posseg.pair", "posseg.POSTokenizer", "posseg.dt.cut"),
        *("analyse.extract_tags", "analyse.tfidf", "analyse.textrank", "analyse.TFIDF", "analyse.TextRank"),
        *("analyse.set_stop_words", "analyse.set_idf_path"),
    ],
)
def test_the_signatures_are_jiebas(name):
    def parameters(module):
        return [
            (one.name, one.default) for one in inspect.signature(attrgetter(name)(module)).parameters.values()
        ]

    assert parameters(ours) == parameters(real)


@both
def test_posseg_gives_pairs_that_spell_the_text(module):
    text, pair = " 我爱北京，\r\nhello 12", module.posseg.pair
    pairs = module.posseg.lcut(text)
    assert inspect.isgenerator(module.posseg.cut(text))
    assert (
        list(module.posseg.cut(text.encode(), use_paddle=True)) == pairs == pickle.loads(pickle.dumps(pairs))
    )
    assert [flag for _, flag in pairs] == ["x", "r", "v", "ns", "x", "x", "eng", "x", "m"]
    assert "".join(one.word for one in pairs) == text
    assert (str(pairs[1]), repr(pairs[1]), pairs[1].encode("gbk")) == (
        "我/r",
        "pair('我', 'r')",
        "我/r".encode("gbk"),
    )
    assert sorted({pair("b", "n"), pair("a", "v"), pair("b", "n")}) == [pair("a", "v"), pair("b", "n")]
    assert module.posseg.lcut("") == []


@both
def test_added_words_reach_the_tagger_and_a_new_dictionary_replaces_them(module, saved, tmp_path):
    tokenizer = module.Tokenizer(saved("好喝 9 a\n"))
    tokenizer.tmp_dir = str(tmp_path)
    tagger = module.posseg.POSTokenizer(tokenizer)
    tagger.add_word("云顶雾芽", tag="drink")
    assert list(map(tuple, tagger.cut("云顶雾芽好喝"))) == [("云顶雾芽", "drink"), ("好喝", "a")]
    (tmp_path / "other.txt").write_text("雾芽好喝 9 a\n", "utf-8")
    tokenizer.set_dictionary(str(tmp_path / "other.txt"))
    assert tokenizer.lcut("雾芽好喝") == ["雾芽好喝"]
    assert tokenizer.lcut("云顶雾芽", HMM=False) != ["云顶雾芽"]
    with pytest.raises(Exception, match=r"missing\.txt"):
        tokenizer.set_dictionary("missing.txt")


@both
def test_frequencies(module):
    assert module.get_FREQ("我们") > module.get_FREQ("翡翠") > 0
    assert (module.get_FREQ("岚屿茶事"), module.get_FREQ("岚屿茶事", 0)) == (None, 0)
    module.add_word("岚屿茶事", 42)
    assert module.get_FREQ("岚屿茶事") == 42
    module.del_word("岚屿茶事")
    assert module.get_FREQ("岚屿茶事") == 0


@both
def test_logging_and_version(module):
    module.setLogLevel(module.logging.ERROR)
    assert module.default_logger.level == logging.ERROR
    assert module.__version__ == "0.42.1"


@both
def test_parallel_mode_gives_the_same_tokens(module, monkeypatch):
    # jieba would fork, which can hang or crash a process in which other tests have used gRPC.
    monkeypatch.setattr("multiprocessing.Pool", ThreadPool)
    text = "今天天气很好 hello\r\n" * (8000 if module is ours else 10)
    alone = module.lcut(text), module.posseg.lcut(text)
    module.enable_parallel(2)
    try:
        assert (list(module.cut(text)), module.posseg.lcut(text)) == alone
    finally:
        module.disable_parallel()


def test_paddle_mode_has_paddles_tag_names(monkeypatch):
    monkeypatch.setattr(ours, "paddle_enabled", False)
    ours.enable_paddle()
    assert [one.flag for one in ours.posseg.cut("我爱北京。", use_paddle=True)] == ["r", "v", "LOC", "w"]
    assert ours.posseg.lcut("北京")[0].flag == "ns"


@both
def test_extract_tags_weighs_by_the_users_idf_table_and_stop_words(module, saved):
    extractor = module.analyse.TFIDF(saved("咖啡 1.0\n蛋糕 6.0\n北京 2.0\n"))
    weights = dict(extractor.extract_tags(TEXT, None, True))
    assert weights == pytest.approx({"蛋糕": 1, "咖啡": 0.5, "面包": 1 / 3, "北京": 1 / 3})
    assert extractor.extract_tags(TEXT, topK=2) == ["蛋糕", "咖啡"]
    assert extractor.extract_tags(TEXT, 1, True, ["ns"], True) == [(module.posseg.pair("北京", "ns"), 2.0)]
    extractor.set_stop_words(saved("蛋糕\n咖啡\n"))
    assert extractor.extract_tags(TEXT, allowPOS=("n",)) == ["面包"]
    assert "咖啡" in module.analyse.extract_tags(TEXT)


@both
def test_the_module_functions_change_the_default_extractors(module, saved, monkeypatch):
    analyse = module.analyse
    for extractor in (analyse.default_tfidf, analyse.default_textrank):
        monkeypatch.setattr(extractor, "__dict__", vars(extractor) | {"stop_words": set()})
    analyse.set_stop_words(saved("咖啡\n"))
    analyse.set_idf_path(saved("北京 9\n蛋糕 2\n面包 1\n"))
    assert analyse.extract_tags(TEXT) == ["北京", "蛋糕", "面包"]
    assert set(analyse.textrank(TEXT)) == {"蛋糕", "面包", "北京"}


@pytest.mark.parametrize("kind", ["TFIDF", "TextRank"])
@pytest.mark.parametrize("with_flag", [False, True])
def test_given_the_same_words_the_weights_are_jiebas(kind, with_flag):
    mine, theirs = (
        getattr(ours.analyse, kind)(),
        getattr(real.analyse, kind).__new__(getattr(real.analyse, kind)),
    )
    vars(theirs).update(
        vars(mine),
        idf_freq=ours.analyse.default_tfidf.idf_freq,
        median_idf=ours.analyse.default_tfidf.median_idf,
    )
    sentences = [sentence.text for sentence in example_sentences("news", 40)]
    for text in ["", " ".join(sentences), *sentences]:
        arguments = text, None, True, ("n", "ns", "v", "vn"), with_flag
        assert dict(mine.extract_tags(*arguments)) == pytest.approx(dict(theirs.extract_tags(*arguments)))


def test_links_handles_numbers_and_function_words_are_no_keywords():
    extractor = ours.analyse.TFIDF()
    extractor.tokenizer = ours.Tokenizer()
    extractor.tokenizer.add_word("618")
    text = "@小林 但是我们的咖啡[哈哈]&nbsp;……12.5%，2031年 http://t.cn/a a@b.cn 5G 618"
    assert set(extractor.extract_tags(text)) == {"咖啡", "5G", "618"}


@pytest.mark.parametrize(("table", "cause"), [("咖啡 1.5\n蛋糕\n", "2"), ("\n", "empty")])
def test_a_bad_idf_table_is_refused(saved, table, cause):
    with pytest.raises(ValueError, match=cause):
        ours.analyse.TFIDF(saved(table))


def test_install_refuses_when_it_is_too_late():
    with pytest.raises(ImportError, match="already imported"):
        ours.install()
    assert sys.modules["jieba"] is real


WORD_CLOUD = """
import jieba
import jieba.analyse
from wordcloud import WordCloud

jieba.setLogLevel(jieba.logging.INFO)
jieba.load_userdict("userdict.txt")
jieba.analyse.set_stop_words("stopwords.txt")
text = open("posts.txt", encoding="utf-8").read()
tags = jieba.analyse.extract_tags(text, topK=50, withWeight=True, allowPOS=("n", "nz", "v"))
cloud = WordCloud(width=200, height=100, random_state=1).generate_from_frequencies(dict(tags))
cloud.to_file("cloud.png")
result = [list(cloud.words_)]
"""
TOPICS = """
import jieba
import jieba.posseg as pseg
from gensim import corpora, models

jieba.add_word("云顶雾芽", tag="nz")
stopwords = set(open("stopwords.txt", encoding="utf-8").read().split())
docs = [
    [w.word for w in pseg.cut(line) if w.flag.startswith("n") and len(w.word) > 1 and w.word not in stopwords]
    for line in open("posts.txt", encoding="utf-8")
]
dictionary = corpora.Dictionary(docs)
lda = models.LdaModel([dictionary.doc2bow(doc) for doc in docs], 2, dictionary, passes=10, random_state=1)
result = [[word for word, _ in lda.show_topic(topic, 3)] for topic in range(2)]
"""
REPORT = """
import importlib, json, sys
libraries_get = {importlib.import_module(name).__name__ for name in ("jieba", "jieba.posseg")}
print(json.dumps([result, sorted(libraries_get), "jieba.finalseg" in sys.modules]))
"""


@pytest.mark.parametrize("script", [WORD_CLOUD, TOPICS], ids=["word cloud", "topics"])
def test_a_jieba_users_script_runs_with_one_line_changed(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("userdict.txt").write_text("云顶雾芽 10 nz\n", "utf-8")
    Path("stopwords.txt").write_text("朋友\n", "utf-8")
    Path("posts.txt").write_text("朋友的云顶雾芽，奶茶和蛋糕\n朋友的球队，球员和球迷\n" * 20, "utf-8")
    changed = script.replace("import jieba\n", "import weiseg.jieba as jieba; jieba.install()\n")
    result, modules, real_is_loaded = json.loads(
        subprocess.check_output([sys.executable, "-c", changed + REPORT])
    )
    assert (modules, real_is_loaded) == (["weiseg.jieba", "weiseg.jieba.posseg"], False)
    drinks, football = {"云顶雾芽", "奶茶", "蛋糕"}, {"球队", "球员", "球迷"}
    if script is WORD_CLOUD:
        assert set(result[0]) == drinks | football
        assert Path("cloud.png").read_bytes().startswith(b"\x89PNG")
    else:
        assert sorted(map(set, result), key=min) == [drinks, football]


@pytest.mark.parametrize("extract", [ours.analyse.extract_tags, ours.analyse.textrank])
def test_stop_words_are_no_keywords_in_traditional_text(extract):
    assert set(extract("我們這個時候已經沒有辦法喝咖啡了")) == {"咖啡", "辦法"}
