"""Learning curves, and what a strategy saves over random choice."""

import json
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, stdev
from typing import Final, NamedTuple

RANDOM: Final = "random"
COSTS = ("samples", "characters", "questions")


class Point(NamedTuple):
    """What has been labelled since the first model, and the F1 that it gave."""

    samples: int
    characters: int
    questions: int
    """The gaps judged: in a full label all that no rule fixes, in quick mode those asked about."""
    f1: float


class Curve(NamedTuple):
    strategy: str
    seed: int
    points: list[Point]


class Saving(NamedTuple):
    """A strategy's last point, and the characters that random choice took to match it on the same seed."""

    point: Point
    random_characters: float
    matched: bool
    """If not, random choice ran out of pool, and `random_characters` is a lower bound."""


def saving(curve: Curve, baseline: Curve) -> Saving:
    """Interpolates where the baseline first reaches the curve's last F1."""
    goal = curve.points[-1]
    if goal.f1 <= baseline.points[0].f1:
        return Saving(goal, 0, True)
    for below, above in pairwise(baseline.points):
        if above.f1 >= goal.f1:
            share = (goal.f1 - below.f1) / (above.f1 - below.f1)
            return Saving(goal, below.characters + share * (above.characters - below.characters), True)
    return Saving(goal, baseline.points[-1].characters, False)


def by_strategy(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    return {name: [one for one in curves if one.strategy == name] for name, *_ in curves}


def savings(curves: Sequence[Curve]) -> dict[str, list[Saving]]:
    """For each strategy but random, its saving on each seed."""
    grouped = by_strategy(curves)
    baselines = {curve.seed: curve for curve in grouped.pop(RANDOM)}
    return {name: [saving(one, baselines[one.seed]) for one in own] for name, own in grouped.items()}


def spread(values: Sequence[float]) -> str:
    """The mean and, of several values, their standard deviation."""
    deviation = f" ± {stdev(values):.2f}" if len(values) > 1 else ""
    return f"{mean(values):.2f}{deviation}"


def summary(curves: Sequence[Curve]) -> str:
    """A Markdown table that also reads well as it is."""
    rows = [
        ["Strategy", "F1", "Gain", *map(str.title, COSTS), "Random needs", "Per character", "Per question"]
    ]
    for name, own in savings(curves).items():
        bound = "" if all(one.matched for one in own) else "over "
        points, needed = [one.point for one in own], [one.random_characters for one in own]
        *costs, scores = zip(*points, strict=True)
        ratios = (
            [need / max(paid, 1) for need, paid in zip(needed, cost, strict=True)] for cost in costs[1:]
        )
        rows.append(
            [
                name,
                spread(scores),
                spread([one.points[-1].f1 - one.points[0].f1 for one in by_strategy(curves)[name]]),
                *(f"{mean(cost):,.0f}" for cost in costs),
                f"{bound}{mean(needed):,.0f}",
                *(f"{bound}{spread(ratio)}×" for ratio in ratios),
            ]
        )
    return markdown(rows)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def to_json(curves: Sequence[Curve], setup: object) -> str:
    listed = [curve._asdict() | {"points": [point._asdict() for point in curve.points]} for curve in curves]
    return json.dumps({"setup": setup, "curves": listed}, indent=2, default=str) + "\n"
