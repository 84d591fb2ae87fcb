import unicodedata
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tests.support.corpus import BUNDLE_FORMAT_1, write_gold
from weiseg import Segmenter
from weiseg.cli import main
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.evaluation import evaluate
from weiseg.model.bundle import Bundle, write_bundle
from weiseg_trainer.learning.labels import contradicted_rules, pieces
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train


def sentences(*lines, language="zh"):
    return [
        Sentence.from_words([word.replace("_", " ") for word in line.split()], language) for line in lines
    ]


def test_training_learns_repeats_from_a_seed_and_counts_only_once(corpus, tmp_path):
    recipe, first, second = Recipe(epochs=2, cache_dir=tmp_path / "cache"), [], []
    bundle = train(corpus, recipe, tmp_path / "a", first.append)
    best = max(step.dev_f1 for step in first if step.stage == "network")
    assert bundle.manifest.dev_scores["f1"] == pytest.approx(best, abs=0.3)
    assert best > 70
    assert train(corpus, recipe, tmp_path / "b", second.append).id == bundle.id
    assert {step.stage for step in first} - {step.stage for step in second} == {"statistics", "embeddings"}


def test_the_command_trains_the_crf_alone_and_holds_out_a_tenth(corpus, tmp_path):
    gold = write_gold(tmp_path / "gold.txt", corpus.gold[:100])
    result = CliRunner().invoke(
        main, ["train", str(gold), "--out", str(tmp_path / "model"), "--preset", "crf"]
    )
    assert result.exit_code == 0
    segmenter = Segmenter.load(tmp_path / "model")
    assert "network" not in segmenter.bundle.contents
    assert 50 < segmenter.bundle.manifest.dev_scores["f1"] < 90 < evaluate(segmenter, corpus.gold[:100]).f1


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", [], "gold.txt"),
        ("你好 世界".encode("gbk"), [], "--encoding"),
        (b"a b", ["--epochs", "0"], "epochs must be at least 1"),
        (b"a b", ["--teacher", "any"], "--raw"),
        (b"a b", ["--init", "zh", "--language", "ja"], "is for zh"),
        (b"a b", ["--init", "nowhere"], "no model 'nowhere'"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(tmp_path, content, options, cause):
    (tmp_path / "gold.txt").write_bytes(content)
    result = CliRunner().invoke(
        main, ["train", str(tmp_path / "gold.txt"), "--out", str(tmp_path / "model"), *options]
    )
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "model").exists()


def test_a_rule_that_the_labels_break_is_turned_off_and_reported(tmp_path):
    gold, steps = sentences(*(f"谢谢 @ {name} 的 8.7 分" for name in ("小王", "小李", "小张", "小陈"))), []
    bundle = train(Corpus(gold), Recipe("crf"), tmp_path / "model", steps.append)
    assert [rule for rule, on in bundle.manifest.rules.items() if not on] == ["mention"]
    assert "turned off mention: the labels break it in 4 of 4" in steps[0].message
    assert Segmenter(bundle).cut("谢谢@小王的8.7分") == ["谢谢", "@", "小王", "的", "8.7", "分"]


def test_a_slip_turns_no_rule_off():
    assert contradicted_rules(sentences(*["涨 8.7 元"] * 30, *["涨 8 . 7 元"] * 3), "zh") == {}


def test_a_long_sentence_is_trained_on_in_pieces():
    long = Sentence.from_words(["今天", "好"] * 120)._replace(unknown=frozenset({151}))
    parts = list(pieces(long))
    assert [word for part in parts for word in part.words] == long.words
    assert [part.unknown for part in parts] == [set(), {1}, set()]


def test_the_network_learns_nothing_from_an_open_gap(tmp_path):
    right = sentences("雾芽 很 好")
    wrong_guess = sentences("雾 芽 很 好")[0]._replace(unknown=frozenset({1}))
    corpus = Corpus(right * 50 + [wrong_guess] * 150, right)
    assert Segmenter(train(corpus, Recipe(epochs=15), tmp_path / "model")).cut("雾芽很好") == [
        "雾芽",
        "很",
        "好",
    ]


def test_vietnamese_words_hold_spaces_in_either_normal_form(tmp_path):
    gold = sentences(
        "học_sinh đi học .", "tôi là học_sinh .", "tôi thích cà_phê .", "cà_phê rất ngon .", language="vi"
    )
    segmenter = Segmenter(train(Corpus(gold * 30, gold), Recipe(language="vi", epochs=4), tmp_path / "model"))
    for form in ("NFC", "NFD"):
        text, line = (
            unicodedata.normalize(form, each) for each in ("Tôi thích cà phê.", "Tôi thích cà_phê .")
        )
        assert segmenter.join_batch([text]) == [line]
    assert segmenter.tokenize("học sinh")[0][:4] == ("học sinh", 0, 8, "word")
    assert segmenter.cut("học\nsinh") == ["học", "sinh"]


def test_japanese(tmp_path):
    gold = sentences("私 は コーヒー が 好き です 。", "猫 は ミルク を 飲む 。")
    segmenter = Segmenter(train(Corpus(gold * 5, gold), Recipe("crf", "ja"), tmp_path / "model"))
    assert segmenter.cut("私はジュースを飲む。") == ["私", "は", "ジュース", "を", "飲む", "。"]


def test_a_network_of_an_unknown_kind_cannot_be_continued(corpus, tmp_path):
    base = Bundle.open(BUNDLE_FORMAT_1)
    manifest = replace(base.manifest, settings=base.manifest.settings | {"network": "other"})
    write_bundle(tmp_path / "base", manifest, base.contents)
    with pytest.raises(InvalidInputError, match="kind of network"):
        train(Corpus(corpus.gold), Recipe(init=str(tmp_path / "base"), epochs=1), tmp_path / "model")


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(InvalidInputError, match="default, fast"):
        Recipe("fastest")
