"""What the labelling loop gains from the shipped model, with gold labels as the person."""

import random
import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.common import BUILD, command, parser_for, timed
from tests.support.corpus import write_gold
from weiseg import Segmenter
from weiseg.evaluation import evaluate
from weiseg.files.gold import read_gold
from weiseg.files.lines import read_lines
from weiseg.selection.settings import Budget, Settings
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train_draft
from weiseg_trainer.simulation.curves import RANDOM, Curve, markdown, spread, summary
from weiseg_trainer.simulation.plot import plot
from weiseg_trainer.simulation.trial import draw_trial

# name: the folder, and the file to score on. Without one, each seed holds out a fifth of train.txt.
CORPORA = {
    "zx": ("research/gold/zx", None),
    "gsd-simp": ("open/gold/gsd-simp", "test.txt"),
    "nlpcc2016": ("research/gold/nlpcc2016", None),
    "nlpcc2016-dev": ("research/gold/nlpcc2016", "dev.txt"),
}
CHARACTERS = 6000
RANDOMLY = Settings(strategy=RANDOM)


def trials(options, name):
    folder, scored = CORPORA[name]
    gold, dev = (file and read_gold(options.data / folder / file) for file in ("train.txt", scored))
    return [draw_trial(Corpus(gold, dev), 0, Recipe(init="zh", seed=seed), BUILD) for seed in options.seeds]


def labels_of(trial, settings, characters):
    return list(trial.play(settings, Budget(characters=characters), 1))[-1]


def savings(options):
    """6,000 chosen characters, in one round and in four, against random sentences."""
    tables = []
    for name in options.corpora:
        curves = []
        for trial in trials(options, name):
            own = [
                Curve(
                    f"value{'-quick' * quick}, {rounds} × {CHARACTERS // rounds:,}",
                    trial.recipe.seed,
                    [
                        result.point
                        for result in trial.play(
                            Settings(quick=quick), Budget(characters=CHARACTERS // rounds), rounds
                        )
                    ],
                )
                for quick in (False, True)
                for rounds in (1, 4)
            ]
            best = max(curve.points[-1].f1 for curve in own)
            baseline = [result.point for result in trial.catch_up(best, Budget(characters=CHARACTERS), 1)]
            curves += [*own, Curve(RANDOM, trial.recipe.seed, baseline)]
        baselines = [curve.points for curve in curves if curve.strategy == RANDOM]
        start, gain = (
            spread([one[0].f1 for one in baselines]),
            spread([one[1].f1 - one[0].f1 for one in baselines]),
        )
        tables.append(
            f"{name}: zh scores {start}, and 6,000 random characters gain {gain}.\n\n{summary(curves)}"
        )
        if name == "zx":
            plot(curves, BUILD.parent / "docs" / "images" / "selection.png")
    return "\n\n".join(tables)


def trainers(options):
    """Whether random labels would do better with the networks trained further as well."""
    rows = [["Corpus", "Random characters", "Corrections", "With --epochs 3"]]
    for name in options.corpora:
        for trial in trials(options, name):
            point, labels = labels_of(trial, RANDOMLY, options.characters)
            further = replace(trial, recipe=replace(trial.recipe, epochs=3)).model(labels)
            rows.append(
                [
                    name,
                    f"{point.characters:,}",
                    f"{point.f1:.2f}",
                    f"{evaluate(further, trial.scored).f1:.2f}",
                ]
            )
    return markdown(rows)


def teacher(options):
    rows = [["Corpus", "Labels alone", "With the teacher"]]
    for name in options.corpora:
        for trial in trials(options, name):
            point, labels = labels_of(trial, Settings(), CHARACTERS)
            recipe = replace(trial.recipe, teacher=options.teacher, teacher_characters=60_000, threads=1)
            taught = replace(trial, recipe=recipe).model(labels)
            rows.append([name, f"{point.f1:.2f}", f"{evaluate(taught, trial.scored).f1:.2f}"])
    return markdown(rows)


def mistakes(model, sentences):
    """For each sentence, the runs of gold words that the model cuts otherwise."""
    for sentence, tokens in zip(sentences, model.tokenize_batch(one.text for one in sentences), strict=True):
        ends, cut, run, found = {token.end for token in tokens}, {token[1:3] for token in tokens}, [], []
        for span, word in zip(sentence.spans, sentence.words, strict=True):
            run += [] if not run and span in cut else [word]
            if run and span[1] in ends:
                found, run = [*found, tuple(run)], []
        yield found


def with_any_number(words):
    """A label that cuts 1996 from 年 is meant for other years too."""
    return re.sub(r"\d+", r"\\d+", re.escape(words))


def changed_share(posts, before, after, corrected, as_pattern):
    """Of the posts that hold none of the corrected runs of words."""
    related = re.compile("|".join(as_pattern("".join(run)) for run in corrected))
    return mean(
        old != new for post, old, new in zip(posts, before, after, strict=True) if not related.search(post)
    )


def locality(options):
    """Three labels that each correct something, drawn ten times a seed."""
    zh = Segmenter.load()
    posts = list(read_lines(options.data / "research/raw/weibo-posts.txt.gz"))
    raw, posts = posts[1::12], posts[::12]
    before, rows = (
        zh.cut_batch(posts),
        [
            [
                "Labels from",
                "Other posts changed",
                "At most",
                "Taking numbers as one word",
                "Corrected words right",
                "Of",
            ]
        ],
    )
    for name in options.corpora:
        trial = trials(options, name)[0]
        wrong = [(one, runs) for one, runs in zip(trial.pool, mistakes(zh, trial.pool), strict=True) if runs]
        elsewhere = defaultdict(list)
        for sentence, runs in wrong:
            for run in runs:
                elsewhere[run].append(sentence)
        changed, changed_besides, right = [], [], {}
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch) / "raw.txt").write_text("\n".join(raw))
            for draw in range(10 * len(options.seeds)):
                labels, runs = zip(*random.Random(draw).sample(wrong, 3), strict=True)
                corrected = {run for some in runs for run in some}
                model = Segmenter(train_draft(Corpus(labels, labels, [path]), Recipe(init="zh")).bundle())
                after = model.cut_batch(posts)
                changed.append(changed_share(posts, before, after, corrected, re.escape))
                changed_besides.append(changed_share(posts, before, after, corrected, with_any_number))
                for run in corrected:
                    if new := [one for one in elsewhere[run] if one not in labels]:
                        right[run] = mean(run not in left for left in mistakes(model, new))
        shares = mean(changed), max(changed), mean(changed_besides), mean(right.values())
        rows.append([name, *(f"{share:.2%}" for share in shares), f"{len(right)} words"])
    return markdown(rows)


def round_time(options):
    """The whole command, from a new process."""
    trial = trials(options, "nlpcc2016")[0]
    labels = list(trial.play(Settings(), Budget(samples=500), 1))[-1].labelled
    with tempfile.TemporaryDirectory() as scratch:
        gold, raw = write_gold(Path(scratch) / "labels.txt", labels), Path(scratch) / "posts.txt"
        raw.write_text("\n".join(one.text for one in trial.pool))
        arguments = "train", gold, "--init", "zh", "--raw", raw, "--out", Path(scratch) / "model"
        _, seconds = timed(command(sys.executable, "-m", "weiseg", *arguments))
    return markdown([["What", "Seconds"], ["`weiseg train --init zh`, 500 labels", f"{seconds:.1f}"]])


TABLES = {
    table.__name__.replace("_", "-"): table for table in (savings, trainers, teacher, locality, round_time)
}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA)[:3])
    parser.add_argument("--seeds", type=int, nargs="+", help="[default: twelve for `savings`, else three]")
    parser.add_argument("--characters", type=int, default=18_000, help="of random text, for `trainers`")
    parser.add_argument("--teacher", default="google-bert/bert-base-chinese")
    options = parser.parse_args()
    options.seeds = options.seeds or range(12 if options.table == "savings" else 3)
    print(TABLES[options.table](options))


if __name__ == "__main__":
    main()
