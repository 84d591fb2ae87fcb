import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from tests.support.corpus import with_suffixes_split, write_gold
from weiseg import Segmenter
from weiseg.cli import main
from weiseg.data.sentence import Sentence
from weiseg.evaluation import evaluate
from weiseg.model.features import Tables
from weiseg.selection.items import Gap, Post, Sample
from weiseg.selection.settings import Budget, Settings
from weiseg.text.scan import Scanner
from weiseg_trainer.learning import crfsuite
from weiseg_trainer.learning.crf import write_problem
from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.simulation import person
from weiseg_trainer.simulation.curves import Curve, Point, saving, summary
from weiseg_trainer.simulation.trial import draw_trial

GOLD = example_corpus().train[:400]


def sample_of(words, entropies, language="zh"):
    text, spans, _ = Sentence.from_words(words, language)
    gaps = tuple(Gap(offset, entropy, 0.5, entropy > 0.4) for offset, entropy in entropies.items())
    return Sample("0", text, Post(text), 0, 1.0, spans, gaps)


def curve_of(strategy, *points):
    return Curve(strategy, 0, [Point(1, characters, characters // 4, f1) for characters, f1 in points])


def test_quick_mode_learns_only_the_gaps_that_it_asks_about():
    gold = Sentence.from_words(["研究", "生命", "起源"])
    sample = sample_of(["研究生", "命", "起", "源"], {1: 0.0, 2: 0.9, 3: 0.8, 4: 0.1, 5: 0.2})
    label = person.correct(sample, gold, quick=True)
    assert label.words == ["研究", "生命", "起", "源"] and label.unknown == {1, 4, 5}
    assert person.correct(sample, gold, quick=False) == gold


def test_a_sample_from_inside_a_post_gets_its_own_words():
    post = Sentence.from_words(["下雨", "了", "。", "快", "回家", "吧", "！"])
    sample = sample_of(["快回", "家吧"], {1: 0.5, 2: 0.5, 3: 0.5})._replace(offset=4)
    assert {person.correct(sample, post, quick) for quick in (False, True)} == {
        Sentence.from_words(["快", "回家", "吧"])
    }


def test_with_no_uncertain_gap_the_least_certain_is_asked_and_spaces_stay_between_words():
    gold = Sentence.from_words(["học sinh", "học", "bài"], "vi")
    sample = sample_of(["học sinh học", "bài"], {3: 0.0, 8: 0.3, 12: 0.1}, "vi")
    assert person.correct(sample, gold, quick=True) == gold._replace(unknown={3, 12})


def test_the_crf_learns_only_the_units_beside_the_answers_of_a_partial_label(tmp_path):
    partial = Sentence.from_words(["研究", "生命", "起源"])._replace(unknown=frozenset({1, 3, 4, 5}))
    tables = Tables.from_arrays(Segmenter.load().bundle.arrays("tables"))
    write_problem([partial, Sentence.from_words(["哈"] * 70)], Scanner(), tables, tmp_path)
    with np.load(tmp_path / crfsuite.PROBLEM) as problem:
        assert "".join("BMES"[tag] for tag in problem["tags"]) == "EB" + "S" * 70
        assert problem["bounds"].tolist() == [0, 2, 66, 72]


@pytest.mark.parametrize(
    ("f1", "characters", "matched"), [(79, 0, True), (82, 50, True), (85, 250, True), (90, 300, False)]
)
def test_a_saving_is_read_off_the_random_curve(f1, characters, matched):
    baseline = curve_of("random", (0, 80), (100, 84), (200, 83), (300, 87))
    assert saving(curve_of("value", (0, 80), (100, f1)), baseline)[1:] == (characters, matched)


def test_the_summary_divides_by_each_cost_and_marks_a_lower_bound():
    curves = [
        curve_of("value", (100, 85)),
        curve_of("max", (100, 95)),
        curve_of("random", (0, 80), (400, 90)),
    ]
    value, maximum = ([cell.strip() for cell in row.split("|")] for row in summary(curves).splitlines()[2:])
    assert value[-4:-1] == ["200", "2.00×", "8.00×"] and maximum[-4:-2] == ["over 400", "over 4.00×"]


def test_no_text_is_on_two_sides_of_a_split(tmp_path):
    partial = Sentence.from_words(["只", "答", "一处"])._replace(unknown=frozenset({1}))
    for dev in (None, GOLD[:50]):
        trial = draw_trial(Corpus([*GOLD, *GOLD, partial], dev), 100, Recipe("crf"), tmp_path)
        texts = [one.text for side in (trial.corpus.gold, trial.pool, trial.scored) for one in side]
        assert sorted(texts) == sorted({one.text for one in GOLD}) and len(trial.corpus.gold) == 100


def test_a_trial_ends_with_its_pool_and_trains_no_model_twice(tmp_path):
    trial = draw_trial(Corpus(GOLD), 20, Recipe("crf"), tmp_path, whole=True)
    trial = replace(trial, pool=trial.pool[:100], afresh=True)
    first, again = (list(trial.play(Settings(), Budget(60), rounds=5)) for _ in range(2))
    assert [result.point.samples for result in first] == [0, 60, 100]
    assert sorted(first[-1].labelled) == sorted([*trial.corpus.gold, *trial.pool])
    assert first == again and len(list(tmp_path.iterdir())) == 3


def test_the_command_writes_curves_on_which_labels_help(tmp_path):
    options = f"--out {tmp_path} --start 20 --preset crf --rounds 1 --characters 1500 --seeds 1".split()
    result = CliRunner().invoke(main, ["simulate", str(write_gold(tmp_path / "gold.txt", GOLD)), *options])
    assert result.exit_code == 0 and "| value-quick " in result.stdout, result.output
    curves = json.loads((tmp_path / "curves.json").read_text())["curves"]
    full, quick, random = (curve["points"] for curve in curves)
    assert full[0] == quick[0] == random[0] and 1300 < full[1]["characters"] <= 1500
    assert min(full[1]["f1"], quick[1]["f1"]) > full[0]["f1"] + 1
    assert quick[1]["questions"] < full[1]["questions"]
    assert random[-1]["f1"] >= full[1]["f1"]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_by_default_the_loop_starts_from_the_shipped_model_and_scores_what_is_served(tmp_path):
    other_standard = list(map(with_suffixes_split, GOLD))
    gold, dev = (write_gold(tmp_path / name, other_standard[at::2]) for at, name in enumerate("ab"))
    options = f"--dev {dev} --out {tmp_path} --strategy value --rounds 1 --seeds 1".split()
    assert CliRunner().invoke(main, ["simulate", str(gold), *options]).exit_code == 0
    first, last = json.loads((tmp_path / "curves.json").read_text())["curves"][0]["points"]
    assert first["f1"] == evaluate(Segmenter.load(), other_standard[1::2]).f1 < last["f1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start 1000", "lower --start"),
        ("--characters 1", "too small"),
        ("--samples 0", "at least 1"),
        ("--scorer network --preset crf", "needs a --preset"),
    ],
)
def test_a_run_that_cannot_work_names_its_cause(tmp_path, options, cause):
    gold = write_gold(tmp_path / "gold.txt", GOLD)
    result = CliRunner().invoke(main, ["simulate", str(gold), "--out", str(tmp_path), *options.split()])
    assert result.exit_code == 2 and cause in result.stderr
