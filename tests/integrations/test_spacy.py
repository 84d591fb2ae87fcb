import shutil

import pytest
import spacy

import weiseg
from weiseg.errors import InvalidInputError


def blank(**options):
    return spacy.blank("zh", config={"nlp": {"tokenizer": {"@tokenizers": "weiseg.Tokenizer.v1", **options}}})


@pytest.fixture(scope="module")
def nlp():
    return blank(user_words=["云顶雾芽"])


@pytest.mark.parametrize(
    "text", ["", " ", " 好 \n 啊  ", "好\u200b啊 \u200b 走\r\n", "这杯云顶雾芽 so good 😀"]
)
def test_a_doc_spells_its_text_and_has_the_librarys_words(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    words = [(token.text, token.idx) for token in doc if token.text.strip().strip("\u200b")]
    assert words == [token[:2] for token in weiseg.Segmenter.load(user_words=["云顶雾芽"]).tokenize(text)]


def test_pipe_gives_what_single_calls_give(nlp):
    texts = ["这杯云顶雾芽 so good", "", " 好 \n"]
    docs = nlp.tokenizer.pipe(iter(texts), batch_size=2)
    assert [doc.to_json() for doc in docs] == [nlp(text).to_json() for text in texts]


def test_a_bare_string_is_not_split_into_characters(nlp):
    with pytest.raises(InvalidInputError, match="not one string"):
        blank(user_words="云顶雾芽")
    with pytest.raises(InvalidInputError, match="not one string"):
        list(nlp.tokenizer.pipe("云顶雾芽"))


def test_saving_replaces_the_last_file_whole_and_leaves_it_as_readable_as_any(nlp, tmp_path):
    path = tmp_path / "tokenizer"
    path.write_bytes(b"old")
    mode = path.stat().st_mode
    with path.open("rb") as old:
        nlp.tokenizer.to_disk(path)
        assert old.read() == b"old"
    assert (path.read_bytes(), path.stat().st_mode) == (nlp.tokenizer.to_bytes(), mode)


def test_white_space_is_as_in_spacys_own_tokenizer(nlp):
    text = " so  very good\n\n indeed "
    assert [(t.text, t.whitespace_) for t in nlp(text)] == [
        (t.text, t.whitespace_) for t in spacy.blank("xx")(text)
    ]


def test_a_saved_pipeline_needs_neither_the_model_nor_the_dictionary(tmp_path):
    sources = tmp_path / "sources"
    sources.mkdir()
    for name, path in weiseg.Segmenter.load().bundle.files().items():
        shutil.copy(path, sources / name)
    (sources / "words.txt").write_text("云顶雾芽拿铁\n今|天 !\n", encoding="utf-8")
    nlp = blank(model=str(sources), user_dict=str(sources / "words.txt"), rules={"emoticon": False})
    text = "今天喝云顶雾芽拿铁[哈哈]"
    words = [token.text for token in nlp(text)]
    assert {"今", "云顶雾芽拿铁", "["} < set(words)

    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(sources)
    loaded = spacy.load(tmp_path / "pipeline")
    assert [token.text for token in loaded(text)] == words
    assert [token.text for token in blank().from_bytes(loaded.to_bytes())(text)] == words
