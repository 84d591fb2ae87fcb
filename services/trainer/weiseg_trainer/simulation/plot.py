"""Draws learning curves against each kind of cost."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from weiseg.system.writing import whole_file
from weiseg_trainer.simulation.curves import COSTS, RANDOM, Curve, by_strategy


def plot(curves: Sequence[Curve], path: Path) -> None:
    """A line is the mean of the seeds over the rounds that all of them ran; a dot is one seed's round."""
    figure = Figure(figsize=(12, 4), layout="constrained")
    panels = figure.subplots(1, len(COSTS), sharey=True)
    for column, (cost, panel) in enumerate(zip(COSTS, panels, strict=True)):
        for number, (name, own) in enumerate(by_strategy(curves).items()):
            colour = "0.45" if name == RANDOM else f"C{number}"
            shared = min(len(curve.points) for curve in own)
            means = np.mean([curve.points[:shared] for curve in own], axis=0)
            points = np.concatenate([curve.points for curve in own])
            panel.plot(means[:, column], means[:, -1], color=colour, label=name)
            panel.scatter(points[:, column], points[:, -1], s=8, color=colour, alpha=0.5)
        panel.set_xlabel(cost)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("F1")
    panels[-1].legend(loc="lower right")
    with whole_file(path) as file:
        figure.savefig(file, dpi=100)
