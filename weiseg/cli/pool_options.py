"""The options that stand for a pool's settings."""

from collections.abc import Callable
from typing import Any

import click

from weiseg.selection.settings import CHOICES, Settings

pool_option = click.option("--pool", default="default", metavar="P", help="The pool's name.")
annotator_option = click.option("--annotator", metavar="NAME", help="Who gives them.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Also replace what somebody else has stored. The history keeps it."
)
out_option = click.option(
    "--out", type=click.Path(dir_okay=False, allow_dash=True), default="-", help="The file to write."
)

_HELP = {
    "strategy": "value: value per unit of effort. avg, max, avgmax: the paper's. wba, random: baselines.",
    "repeat_limit": "The higher, the more picks may share a context.",
    "alpha": "The weight of uncertainty.",
    "beta": "The weight of diversity.",
    "entropy": "For the paper's strategies: over boundary or none, or over B, M, E and S.",
    "count": "Count contexts over the samples selected, or over all seen before.",
    "scorer": "For the paper's strategies: the part of the model that gives the marginals.",
    "uncertain_above": "The entropy above which a gap is always a question.",
    "quick": "Choose for a person who answers only the questions.",
    "seed": "Of the random strategy.",
    "capacity": "The most samples that may wait; the lowest scores make room.",
    "test_size": "How many random samples make the test set.",
    "channel": "The trainer's channel whose model scores the pool.",
}


def settings_options(*left_out: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Adds an option for each field of `Settings`, passed under the field's name."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for name in reversed([name for name in _HELP if name not in left_out]):
            default = getattr(Settings, name)
            command = click.option(
                flag_of(name),
                name,
                default=default,
                type=click.Choice(CHOICES[name], case_sensitive=False) if name in CHOICES else type(default),
                is_flag=isinstance(default, bool),
                help=_HELP[name],
            )(command)
        return command

    return decorate


def flag_of(setting: str) -> str:
    return "--lambda" if setting == "repeat_limit" else f"--{setting.replace('_', '-')}"
