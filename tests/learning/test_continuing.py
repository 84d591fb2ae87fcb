"""`--init`: a model learns what its labels teach, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from tests.support.corpus import BUNDLE_FORMAT_1, with_suffixes_split, write_gold
from weiseg import Segmenter
from weiseg.cli import main
from weiseg.data.sentence import Sentence
from weiseg.decoding.dictionary import learned_words
from weiseg.evaluation import evaluate
from weiseg.model.bundle import Bundle
from weiseg.model.corrections import Corrections, context_keys, correct
from weiseg_trainer.learning import train as training
from weiseg_trainer.learning.corrections import RELIABLE, reliability
from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.logistic import Examples, fit_logistic
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train

EXAMPLE = example_corpus()
POSTS = [sentence.text for sentence in EXAMPLE.test]


def sentences(*lines):
    return [Sentence.from_words(line.split()) for line in lines]


@pytest.fixture(scope="module")
def zh():
    return Segmenter.load()


@pytest.fixture
def teach(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "example_corpus", lambda: EXAMPLE)

    def run(labels, init="zh", recipe=None, **corpus):
        out = tmp_path / f"model-{len(list(tmp_path.iterdir()))}"
        return Segmenter(train(Corpus(labels, **corpus), replace(recipe or Recipe(), init=str(init)), out))

    return run


def changed_share(old, new, texts=POSTS):
    return np.mean(
        [one != other for one, other in zip(old.cut_batch(texts), new.cut_batch(texts), strict=True)]
    )


@pytest.mark.parametrize("name", ["zh", "zh-fast"])
def test_three_labels_hold_in_new_sentences_and_change_little_else(teach, name):
    before = Segmenter.load(name)
    after = teach(sentences("我 想 喝 雾里看茶", "他 在 图书 馆 看 书", "今天 去 吃 云朵小面 了"), name)
    assert "雾里看茶" not in before.cut("他买了雾里看茶")
    assert "图书馆" in before.cut("图书馆几点开门")
    assert after.cut("他买了雾里看茶")[-1] == "雾里看茶"
    assert after.cut("图书馆几点开门")[:2] == ["图书", "馆"]
    assert after.cut("云朵小面涨价了")[0] == "云朵小面"
    assert changed_share(before, after, [text for text in POSTS if "图书馆" not in text]) <= 0.01


def test_a_round_keeps_every_part_and_rule_of_its_base(teach, zh):
    after = teach(sentences(*(f"谢谢 @ {name} 的 [ 哈哈 ]" for name in ("小王", "小李", "小张"))))
    assert after.rules == zh.rules
    assert after.cut("@小陈 [哈哈]") == ["@小陈", "[哈哈]"]
    differing = {
        part for part, content in after.bundle.contents.items() if content != zh.bundle.contents.get(part)
    }
    assert differing <= {"corrections", "words", "vocabulary"}


@pytest.mark.parametrize("epochs", [None, 1])
def test_a_model_without_its_corpus_keeps_its_crf(teach, epochs):
    after = teach(sentences("雾里看茶 很 贵"), BUNDLE_FORMAT_1, Recipe(epochs=epochs))
    assert after.bundle.contents["crf"] == Bundle.open(BUNDLE_FORMAT_1).contents["crf"]
    assert after.cut("雾里看茶很贵") == ["雾里看茶", "很", "贵"]
    assert after.bundle.manifest.dev_scores == {}


def test_many_labels_move_the_whole_standard(teach, zh):
    labels, test = ([with_suffixes_split(one) for one in some] for some in (EXAMPLE.dev[:400], EXAMPLE.test))
    after, met = teach(labels), "".join(label.text for label in labels)
    unmet = [
        (one.text, word)
        for one in EXAMPLE.test
        for word in one.words
        if len(word) == 3 and word.isalpha() and word not in met
    ]
    assert np.mean([word not in after.cut(text) for text, word in unmet]) > 0.8
    assert evaluate(after, test).f1 > evaluate(zh, test).f1 + 3


@pytest.mark.parametrize("reach", [0, 1])
def test_partial_labels_that_mark_only_mistakes_do_not_overrule_the_model(teach, zh, reach):
    labels = []
    for sentence in map(with_suffixes_split, EXAMPLE.dev[:400]):
        wrong = {token.end for token in zh.tokenize(sentence.text)} ^ {end for _, end in sentence.spans}
        marked = {gap + shift for gap in wrong for shift in range(-reach, reach + 1)}
        if marked:
            labels.append(sentence._replace(unknown=frozenset(range(1, len(sentence.text))) - marked))
    test = list(map(with_suffixes_split, EXAMPLE.test))
    assert len(labels) > 150
    assert evaluate(teach(labels), test).f1 > evaluate(zh, test).f1


def test_labels_that_are_all_mistakes_are_learned_and_the_rest_is_held_steady(teach, zh, monkeypatch):
    wrong = [one for one in EXAMPLE.dev if len(one.text) < 25 and zh.cut(one.text) != one.words]
    after = teach(wrong)
    assert evaluate(after, wrong).oov_recall is None
    assert np.mean([after.cut(one.text) == one.words for one in wrong]) > 0.9
    monkeypatch.setattr("weiseg_trainer.learning.corrections._missing_right_gaps", lambda *_: 0)
    assert changed_share(zh, after) < 0.6 * changed_share(zh, teach(wrong))


def test_labels_that_cut_one_string_in_two_ways_are_both_learned(teach):
    labels = sentences("他 的 才能 很 高", "你 才 能 很 快", "我 爱 雾芽", "有 雾 芽 就 不 长")
    after = teach(labels)
    assert [after.cut(label.text) for label in labels] == [label.words for label in labels]


def test_labels_that_disagree_with_each_other_count_as_unreliable_and_are_still_learned(teach, zh):
    words = ["今天", "我们", "时间", "朋友", "工作", "问题", "喜欢", "学校"]
    cut, whole = (
        sentences(*(form.format(*word) for word in words)) for form in ("说 {} {} 吧", "是 {}{} 呀")
    )
    assert reliability(zh, cut + whole) < RELIABLE < reliability(zh, cut + cut[:3])
    assert teach(cut + whole).cut_batch(one.text for one in cut + whole) == [one.words for one in cut + whole]


def test_a_correction_inside_a_longer_word_does_not_spread_to_the_bare_pair(teach, zh):
    after = teach(sentences("我 最近 在 追 你不是猫"))
    assert after.cut("你不是猫今晚大结局")[0] == "你不是猫"
    texts = [text for text in POSTS if "不是" in text]
    assert len(texts) > 10 and changed_share(zh, after, texts) == 0


def test_an_open_gap_teaches_nothing(teach, zh):
    guess = sentences("我们今天 去 图书 馆")[0]
    after = teach([guess._replace(unknown=frozenset({1, 2, 3, 4, 5, 6}))])
    assert after.cut(guess.text) == [*zh.cut("我们今天去"), "图书", "馆"]


def test_a_later_run_adds_to_an_earlier_one_and_can_take_a_word_back(teach):
    first = teach(sentences("我 想 喝 雾里看茶", "他 在 图书 馆 看 书", "今天 去 吃 云朵小面 了"))
    second = teach(sentences("云朵 小面 很 辣"), first.bundle.folder)
    assert second.cut("雾里看茶在图书馆") == ["雾里看茶", "在", "图书", "馆"]
    assert second.cut("云朵小面很辣") == ["云朵", "小面", "很", "辣"]


def test_a_weak_base_is_trained_again_once_the_labels_rival_its_corpus(teach, tmp_path):
    own, labels = EXAMPLE.train[::200], EXAMPLE.train[1::100]
    base = train(Corpus(own, EXAMPLE.dev), Recipe("crf"), tmp_path / "base")
    few, many = (teach(some, base.folder, replay=own) for some in (labels[:2], labels))
    assert few.bundle.contents["crf"] == base.contents["crf"] != many.bundle.contents["crf"]
    assert evaluate(many, EXAMPLE.test).f1 > evaluate(Segmenter(base), EXAMPLE.test).f1 + 3


def test_the_command_takes_raw_posts_and_word_lists(tmp_path):
    gold = write_gold(tmp_path / "gold.txt", sentences("我 想 喝 雾里看茶"))
    (tmp_path / "posts.txt").write_text("\n".join(POSTS[:50]))
    (tmp_path / "words.txt").write_text("云朵小面\n")
    arguments = [
        "--raw",
        tmp_path / "posts.txt",
        "--words",
        tmp_path / "words.txt",
        "--out",
        tmp_path / "model",
    ]
    result = CliRunner().invoke(main, ["train", str(gold), "--init", "zh", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    assert Segmenter.load(tmp_path / "model").cut("雾里看茶和云朵小面") == ["雾里看茶", "和", "云朵小面"]


def test_words_alone_make_a_round(teach, zh, tmp_path):
    (tmp_path / "words.txt").write_text("云朵小面\n")
    after = teach([], words=[tmp_path / "words.txt"])
    assert [entry.word for entry in learned_words(after.bundle)] == ["云朵小面"]
    assert changed_share(zh, after) == 0


def test_serving_adds_the_weights_of_the_contexts_that_training_sees(zh):
    units, words, margins = zh.margins(["", *POSTS[:200], "好"])
    keys, served = context_keys(units, words, zh.tables.word_tags, margins), margins.copy()
    weights = {key: place % 7 - 3.0 for place, key in enumerate(keys[::3].ravel().tolist()) if key}
    arrays = {"keys": np.array(list(weights), np.uint64), "weights": np.array(list(weights.values()))}
    correct(Corrections.from_arrays(arrays), units, words, zh.tables.word_tags, served)
    added = [sum(weights.get(key, 0) for key in row) for row in keys.tolist()]
    assert served == pytest.approx(margins + added, abs=1e-4)
    alone = zh.margins(POSTS[:1])
    assert (context_keys(*alone[:2], zh.tables.word_tags, alone.margins) == keys[: units.bounds[2]]).all()


def test_the_regression_finds_the_penalised_optimum():
    random = np.random.default_rng(0)
    features = (random.integers(0, 6, (300, 2)) + np.array([0, 6])).astype(np.int32)
    examples = Examples(features, random.normal(size=300), (features[:, 0] < 2) * 0.8, random.random(300))
    l1, l2 = np.full(12, 4.0), np.full(12, 5.0)
    weights = fit_logistic(examples, l1, l2)
    p = 1 / (1 + np.exp(-examples.offsets - weights[features].sum(axis=1)))
    slopes = (
        np.bincount(features.ravel(), np.repeat(examples.counts * (p - examples.targets), 2)) + l2 * weights
    )
    assert np.abs(slopes + l1 * np.sign(weights))[weights != 0].max() < 0.05
    assert (np.abs(slopes[weights == 0]) < 4).all()
    assert 0 < np.count_nonzero(weights) < 12
