"""weiseg.jieba beside the real jieba: the same signatures and the same habits."""

import inspect
import io
from concurrent.futures import ThreadPoolExecutor

import jieba as real
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import weiseg.jieba as ours

DICTIONARY = "云顶雾芽 500 nz\n星澜湾公园 300\n追光者联盟 nz\n"


@pytest.fixture(params=[real, ours], ids=["jieba", "weiseg"])
def tokenizer(request, tmp_path):
    """jieba's is given a few words, since its own dictionary takes seconds to load."""
    path = tmp_path / "main.txt"
    path.write_text("今天 90\n天气 90\n天 9\n气 9\n公园 90\n中 9\n将 9\n中将 90\n", encoding="utf-8")
    made = request.param.Tokenizer(str(path))
    made.tmp_dir = str(tmp_path)
    return made


@pytest.mark.parametrize(
    "name", ["cut", "cut_for_search", "tokenize", "load_userdict", "add_word", "del_word", "suggest_freq"]
)
def test_the_signatures_are_jiebas(name):
    def parameters(function):
        return [(one.name, one.default, one.kind) for one in inspect.signature(function).parameters.values()]

    assert parameters(getattr(ours, name)) == parameters(getattr(real, name))
    if name.startswith("cut"):
        assert parameters(getattr(ours, f"l{name}")) == parameters(getattr(real, name))


@pytest.mark.parametrize(
    "tokens",
    [[], [" "], [" ", "今天", " ", " ", "ok", "\t", "\r\n", "\n", "天气", "\u3000", "，", "\u200b"]],
)
def test_white_space_is_kept_a_character_a_token(tokenizer, tokens):
    text = "".join(tokens)
    assert inspect.isgenerator(tokenizer.cut(text))
    assert list(tokenizer.cut(text, HMM=False)) == tokenizer.lcut(text.encode()) == tokens
    assert tokenizer.lcut_for_search(text) == list(tokenizer.cut_for_search(text)) == tokens
    assert [text[start:end] for _, start, end in tokenizer.tokenize(text)] == tokens


@pytest.mark.parametrize(
    "opened", [None, io.StringIO(DICTIONARY), io.BytesIO(DICTIONARY.encode("utf-8-sig"))]
)
def test_a_user_dictionary_loads_from_a_path_or_an_open_file(tokenizer, tmp_path, opened):
    (tmp_path / "user.txt").write_text(DICTIONARY, encoding="utf-8")
    if opened:
        opened.seek(0)
    tokenizer.load_userdict(opened or str(tmp_path / "user.txt"))
    assert {"云顶雾芽", "星澜湾公园", "追光者联盟"} < set(tokenizer.lcut("追光者联盟在星澜湾公园喝云顶雾芽"))


def test_the_search_mode_adds_inner_words(tokenizer):
    tokenizer.add_word("星澜湾公园")
    assert {("星澜湾公园", 1, 6), ("公园", 4, 6)} < set(tokenizer.tokenize("在星澜湾公园", mode="search"))
    assert "公园" in tokenizer.lcut("在星澜湾公园", cut_all=True)
    tokenizer.add_word("长江大桥")
    spans = [span for _, *span in tokenizer.tokenize("南京市长江大桥", mode="search")]
    assert [3, 7] in spans
    assert all(3 <= start < end - 1 for start, end in spans if end > 3)


def test_words_are_added_and_deleted(tokenizer):
    tokenizer.add_word("云顶雾芽")
    assert tokenizer.lcut("云顶雾芽") == ["云顶雾芽"]
    tokenizer.del_word("云顶雾芽")
    assert len(tokenizer.lcut("云顶雾芽")) > 1
    tokenizer.add_word("云顶雾芽", "7", "nz")
    assert tokenizer.lcut("云顶雾芽") == ["云顶雾芽"]


def test_suggest_freq_joins_or_splits_only_when_tuning(tokenizer):
    assert tokenizer.suggest_freq(("中", "将")) == 0
    assert tokenizer.lcut("中将") == ["中将"]
    tokenizer.suggest_freq(("中", "将"), True)
    assert tokenizer.lcut("中将") == ["中", "将"]
    assert tokenizer.suggest_freq("今天天气", tune=True) > 0
    assert tokenizer.lcut("今天天气") == ["今天天气"]


def test_tokenize_refuses_bytes(tokenizer):
    with pytest.raises(ValueError, match=r"unicode|str"):
        list(tokenizer.tokenize(b"a"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text() | st.text("好a1 \r\n\u200b\u200d\ufe0f😀"))
def test_the_tokens_spell_any_text(text):
    tokens = ours.lcut(text)
    assert "".join(tokens) == text
    assert [word for word, _, _ in ours.tokenize(text)] == tokens


def test_adding_between_cuts_does_not_compile_the_big_dictionary_again(monkeypatch):
    tokenizer, compiled, compile_entries = ours.Tokenizer(), [], ours.Dictionary
    tokenizer.load_userdict(f"旧词{number}号" for number in range(20_000))
    tokenizer.lcut("好")
    monkeypatch.setattr(
        ours, "Dictionary", lambda entries: compiled.append(len(entries)) or compile_entries(entries)
    )

    def add_and_cut(number):
        tokenizer.add_word(f"新词{number}号")
        return tokenizer.lcut(f"新词{number}号，旧词{number}号")

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(add_and_cut, range(300)))
    assert results == [[f"新词{number}号", "，", f"旧词{number}号"] for number in range(300)]
    assert sum(compiled) < 20_000


def test_a_refused_word_does_not_take_the_others_with_it():
    tokenizer = ours.Tokenizer()
    tokenizer.add_word("云顶雾芽拿铁")
    with pytest.raises(ValueError, match="100 characters"):
        tokenizer.add_word("长" * 101)
    assert tokenizer.lcut("云顶雾芽拿铁") == ["云顶雾芽拿铁"]
    assert ours.lcut("云顶雾芽拿铁") != ["云顶雾芽拿铁"]
