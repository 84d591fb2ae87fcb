"""`weiseg simulate`."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import click

from weiseg.cli import options
from weiseg.cli.pool_options import settings_options
from weiseg.data.sentence import LANGUAGES
from weiseg.selection.settings import CHOICES, Budget, Settings, StrategyName
from weiseg.system.writing import write_whole
from weiseg_trainer.commands.train import FILE, FOLDER
from weiseg_trainer.extra import require_training_extra
from weiseg_trainer.learning.recipe import PRESETS, Corpus, Recipe
from weiseg_trainer.simulation.curves import COSTS, RANDOM, Point, summary, to_json

POSITIVE = click.IntRange(min=1)
DEFAULT_BUDGET = Budget(characters=1500)
COLD_START = 1000
QUICK = "-quick"
STRATEGIES = [f"{name}{mode}" for name in CHOICES["strategy"] if name != RANDOM for mode in ("", QUICK)]


@click.command()
@click.argument("gold", nargs=-1, required=True, type=FILE)
@click.option("--out", default="simulation", type=FOLDER, help="A folder for curves.json and curves.png.")
@click.option("--dev", type=FILE, help="What the models are scored on.  [default: a fifth of GOLD]")
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    default=STRATEGIES[:2],
    type=click.Choice(STRATEGIES, case_sensitive=False),
    metavar="S",
    help=f"value, avg, max, avgmax or wba; add {QUICK} to answer only the questions. Repeatable.",
)
@click.option("--init", metavar="M", help="The model that the loop starts from.  [default: zh]")
@click.option("--start", type=POSITIVE, help="Start cold instead, from a new model of this many sentences.")
@click.option("--rounds", default=4, type=POSITIVE)
@click.option("--samples", type=int, help="A round's budget in samples.")
@click.option("--characters", type=int, help=f"In characters.  [default: {DEFAULT_BUDGET.characters}]")
@click.option("--questions", type=int, help="In the questions of quick mode.")
@click.option("--seeds", default=3, type=POSITIVE, help="How many random splits to average.")
@click.option("--whole", is_flag=True, help="Neither split nor filter: each sentence is one sample.")
@settings_options("strategy", "quick", "seed", "capacity", "test_size", "channel")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="For a cold start: what is trained.")
@click.option("--raw", multiple=True, type=FILE, help="Unlabelled text, as for train. Repeatable.")
@click.option("--words", multiple=True, type=FILE, help="A word list, as for train. Repeatable.")
@click.option("--language", type=click.Choice(LANGUAGES), default=Recipe.language)
@options.encoding
@options.words_encoding
def simulate(
    gold: tuple[Path, ...],
    out: Path,
    dev: Path | None,
    strategies: tuple[str, ...],
    start: int | None,
    rounds: int,
    seeds: int,
    whole: bool,
    preset: str | None,
    init: str | None,
    raw: tuple[Path, ...],
    words: tuple[Path, ...],
    language: str,
    encoding: str,
    words_encoding: str,
    **choices: Any,
) -> None:
    """Measure what selection would save on your own labelled text.

    GOLD plays the person: each round selects from it, takes the labels of the picks, retrains,
    and scores the model that would be served.
    Random choice goes on until it is as good as the best strategy.
    """
    amounts = {cost: amount for cost in COSTS if (amount := choices.pop(cost)) is not None}
    budget = Budget(**amounts) if amounts else DEFAULT_BUDGET
    settings = {
        name: Settings(cast(StrategyName, name.removesuffix(QUICK)), quick=name.endswith(QUICK), **choices)
        for name in strategies
    }
    if choices["scorer"] == "network" and preset == "crf":
        raise click.UsageError("--scorer network needs a --preset that has a network, such as default")
    if not init and (start or preset or language != "zh"):
        start = start or COLD_START
    else:
        init = init or "zh"
    require_training_extra()
    from weiseg.files.gold import read_gold
    from weiseg_trainer.simulation.plot import plot
    from weiseg_trainer.simulation.trial import compare, draw_trial

    sentences = [sentence for path in gold for sentence in read_gold(path, language, encoding)]
    held_out = read_gold(dev, language, encoding) if dev else None
    corpus = Corpus(sentences, held_out, raw, words, encoding, words_encoding)
    recipe, curves = Recipe(preset or Recipe.preset, language, init=init), []
    out.mkdir(parents=True, exist_ok=True)
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as models:
            trial = draw_trial(corpus, start or 0, replace(recipe, seed=seed), Path(models), whole)
            curves += compare(trial, settings, budget, rounds, partial(_show, seed))
        write_whole(out / "curves.json", to_json(curves, click.get_current_context().params))
        plot(curves, out / "curves.png")
    click.echo(summary(curves))
    click.echo(
        "\n'Random needs' is the characters that random choice must label in full to reach the same F1;\n"
        f"the last two columns divide it by the strategy's cost. The curves are in {out}."
    )


def _show(seed: int, strategy: str, point: Point) -> None:
    click.echo(f"seed {seed}, {strategy}: {point.characters:,} characters, F1 {point.f1:.2f}", err=True)
