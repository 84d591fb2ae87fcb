"""`weiseg evaluate`."""

import json

import click

from weiseg.cli import options
from weiseg.files.gold import read_gold
from weiseg.files.words import read_words


@click.command()
@click.argument("gold", nargs=-1, required=True)
@options.model
@options.lstm_everywhere
@options.user_dicts
@options.rules_on
@options.rules_off
@options.encoding
@options.words_encoding
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def evaluate(
    gold: tuple[str, ...],
    model: str,
    lstm_everywhere: bool,
    user_dicts: tuple[str, ...],
    rules_on: tuple[str, ...],
    rules_off: tuple[str, ...],
    encoding: str,
    words_encoding: str,
    as_json: bool,
) -> None:
    """Score a model against segmented text.

    Prints word precision, recall and F1, and the recall of words that the model was not trained
    on, all in percent.
    """
    from weiseg import evaluation
    from weiseg.segmenter import Segmenter

    entries = [entry for path in user_dicts for entry in read_words(path, words_encoding)]
    rules = options.switches("rule", rules_on, rules_off)
    segmenter = Segmenter.load(model, entries, rules=rules, lstm_everywhere=lstm_everywhere)
    language = segmenter.bundle.manifest.language
    sentences = [sentence for path in gold for sentence in read_gold(path, language, encoding)]
    figures = evaluation.evaluate(segmenter, sentences)._asdict()
    if as_json:
        click.echo(json.dumps(figures))
        return
    for name, value in figures.items():
        click.echo(f"{name:<11}{'n/a' if value is None else format(value, '.2f'):>6}")
