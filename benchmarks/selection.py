"""What selection saves from a cold start, and Zhang et al.'s experiments, with gold labels as the person.

Models are kept in build/simulated, so that tables share them and an interrupted run goes on where it stopped.
"""

import random
import sys
from dataclasses import replace
from statistics import mean

from matplotlib.figure import Figure

from benchmarks.common import BUILD, corpus, gold, parser_for, without_viterbi
from weiseg.data.sentence import Sentence
from weiseg.evaluation import evaluate
from weiseg.selection.settings import Budget, Settings
from weiseg_trainer.learning.recipe import Recipe
from weiseg_trainer.simulation.curves import RANDOM, Curve, markdown, spread, summary
from weiseg_trainer.simulation.trial import draw_trial

IMAGES, MODELS = BUILD.parent / "docs" / "images", BUILD / "simulated"
START, ROUNDS, ROUND = 1000, 4, Budget(characters=12_500)
PAPER_ROUND = Budget(samples=500)
LAMBDAS = (1, 5, 25)
MAX, RANDOMLY = Settings(strategy="max"), Settings(strategy=RANDOM)


def trials(options):
    """Splits of nlpcc2016 train, scored on its dev."""
    plain = replace(corpus(options.data, "nlpcc2016"), raw=())
    return [draw_trial(plain, START, Recipe(options.preset, seed=seed), MODELS) for seed in options.seeds]


def paper_trials(options):
    """Splits of nlpcc2015 train, scored on its test. nlpcc2016 dev picks a network's epoch."""
    test, dev = gold(options.data, "nlpcc2015", "test"), gold(options.data, "nlpcc2016", "dev")
    papers = replace(corpus(options.data, "nlpcc2015"), dev=test)
    drawn = [
        draw_trial(papers, START, Recipe("crf", seed=seed), MODELS, whole=True) for seed in options.seeds
    ]
    return [replace(trial, corpus=replace(trial.corpus, dev=dev), afresh=True) for trial in drawn]


def outcome(trial, settings, budget, rounds=1):
    return list(trial.play(settings, budget, rounds))[-1]


def cold_start(options):
    """Also whether random choice would do better by training a new model in each round."""
    curves, scores = [], []
    for trial in trials(options):
        ours = [result.point for result in trial.play(Settings(), ROUND, ROUNDS)]
        theirs = [one.point for one in trial.catch_up(ours[-1].f1, Budget(characters=75_000), 1)]
        curves += [Curve("value", trial.recipe.seed, ours), Curve(RANDOM, trial.recipe.seed, theirs)]
        print(*curves[-2:], sep="\n", file=sys.stderr)
        spent = Budget(characters=curves[-1].points[-1].characters)
        scores.append(
            (curves[-1].points[-1].f1, outcome(replace(trial, afresh=True), RANDOMLY, spent).point.f1)
        )
    continued, afresh = map(spread, zip(*scores, strict=True))
    return f"{summary(curves)}\n\nRandom choice at its last point: {continued}, or {afresh} trained afresh."


def table_3(options):
    strategies = {
        f"{name}, H_{entropy}": Settings(strategy=name, entropy=entropy)
        for name in ("avg", "max", "avgmax")
        for entropy in ("category", "label")
    }
    strategies |= {"wba": Settings(strategy="wba"), RANDOM: RANDOMLY, "value": Settings()}
    splits = paper_trials(options)
    first = [outcome(trial, RANDOMLY, PAPER_ROUND, rounds=0).point.f1 for trial in splits]
    rows = [["Strategy", "F1", "Characters"], ["the first model", spread(first), ""]]
    for name, settings in strategies.items():
        points = [outcome(trial, settings, PAPER_ROUND).point for trial in splits]
        characters = mean(point.characters for point in points)
        rows.append([name, spread([point.f1 for point in points]), f"{characters:,.0f}"])
    return markdown(rows)


def with_partial_repeats(trial):
    """Doubles the pool as reposts would: 500 openings each go before the second halves of other sentences."""
    draw = random.Random(trial.recipe.seed)
    halves = [(one.words[: len(one.spans) // 2], one.words[len(one.spans) // 2 :]) for one in trial.pool]
    openings = [opening for opening, _ in draw.sample(halves, 500)]
    repeats = [Sentence.from_words(draw.choice(openings) + ending) for _, ending in halves]
    return replace(trial, pool=[*trial.pool, *repeats])


def plotted(table, name):
    """Draws a line for each column of a table of F1 scores, and gives the table as Markdown."""
    (_, *labels), *columns = zip(*table, strict=True)
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for title, *cells in columns:
        scores = [[float(number) for number in cell.split("±")] for cell in cells]
        spreads = [sum(score[1:]) for score in scores]
        axes.errorbar(labels, [score[0] for score in scores], spreads, marker="o", capsize=3, label=title)
    axes.set_ylabel("F1 on nlpcc2015 test")
    axes.legend()
    figure.savefig(IMAGES / name, dpi=110)
    return markdown(table)


def figure_3(options):
    splits = paper_trials(options)
    pools = {"as it is": splits, "with partial repeats": list(map(with_partial_repeats, splits))}
    strategies = {f"max, λ = {limit}": replace(MAX, repeat_limit=limit) for limit in LAMBDAS}
    strategies["max, β = 0"] = replace(MAX, beta=0)
    rows = [
        [
            name,
            *(
                spread([outcome(one, settings, PAPER_ROUND).point.f1 for one in own])
                for own in pools.values()
            ),
        ]
        for name, settings in strategies.items()
    ]
    return plotted([["Strategy", *(f"Pool {name}" for name in pools)], *rows], "lambda.png")


def figures_4_and_5(options):
    """As in the paper, the corpus grows by half."""
    scores = {}
    for trial in paper_trials(options):
        corpora = {
            "Original": trial.corpus.gold,
            "Random": outcome(trial, RANDOMLY, PAPER_ROUND).labelled,
            "AL": outcome(trial, MAX, PAPER_ROUND).labelled,
        }
        recipe = Recipe("zhang2018", seed=trial.recipe.seed, epochs=options.epochs)
        off = dict.fromkeys(("crf", "pmi", "ap"), False)
        recipes = [replace(recipe, features=off | {"pretrained": on}) for on in (False, True)]
        for name, labelled in corpora.items():
            plain, pretrained = (replace(trial, recipe=one).model(labelled) for one in recipes)
            models = without_viterbi(plain), plain, pretrained
            scores.setdefault(name, []).append([evaluate(model, trial.scored).f1 for model in models])
    rows = [[name, *map(spread, zip(*own, strict=True))] for name, own in scores.items()]
    return plotted([["Corpus", "LSTM", "LSTM+VTB", "LSTM+VTB+WE"], *rows], "corpora.png")


TABLES = {
    table.__name__.replace("_", "-"): table for table in (cold_start, table_3, figure_3, figures_4_and_5)
}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--preset", default="default", help="of the cold start")
    parser.add_argument("--epochs", type=int, default=4, help="of the paper's LSTM")
    options = parser.parse_args()
    print(TABLES[options.table](options))


if __name__ == "__main__":
    main()
