"""Trains the CRF beside the network, on the feature rows that serving computes."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.errors import WeisegError
from weiseg.kernels.arrays import Bools
from weiseg.kernels.keytable import distinct
from weiseg.model.crf import Templates, skip_keys
from weiseg.model.features import Tables, look_up
from weiseg.model.lattice import tags_of
from weiseg.text.gaps import CUT, FREE
from weiseg.text.scan import Scanner, Units
from weiseg_trainer.learning import crfsuite
from weiseg_trainer.learning.cache import Arrays
from weiseg_trainer.learning.labels import labelled_gaps
from weiseg_trainer.learning.recipe import Progress, Report

_CHAIN_UNITS = 64
"""A step of SGD grows with its chain, and a long run of one character would overflow it."""
_NEGLIGIBLE_WEIGHT = 0.05
"""Most rows have no larger weight, and a bundle leaves them out."""


def write_problem(gold: Sequence[Sentence], scanner: Scanner, tables: Tables, folder: Path) -> Arrays:
    """Writes what python-crfsuite trains on, and returns the vocabularies that its rows refer to."""
    units = scanner([sentence.text for sentence in gold])
    features = look_up(units, tables)
    keys = {
        "single_keys": distinct(features.unigrams),
        "pair_keys": distinct(features.pairs),
        "skip_keys": distinct(skip_keys(units.symbols, units.bounds, features.unigrams)),
    }
    # python-crfsuite needs every tag, so an open gap beside an answer keeps the model's own guess.
    completed = [sentence._replace(unknown=frozenset()) for sentence in gold]
    tags = tags_of(labelled_gaps(completed, units) == CUT)
    rows = Templates.of(keys, tables).rows(units, features)
    taught = np.flatnonzero(_taught_units(gold, units))
    # Rows already hold their context, so a chain loses only one transition where it is broken.
    places = taught - np.repeat(units.bounds[:-1], np.diff(units.bounds))[taught]
    firsts = np.flatnonzero((places % _CHAIN_UNITS == 0) | (np.diff(taught, prepend=-2) > 1))
    bounds = np.r_[firsts, len(taught)]
    np.savez(folder / crfsuite.PROBLEM, rows=rows[taught], tags=tags[taught], bounds=bounds)
    return keys


def _taught_units(gold: Sequence[Sentence], units: Units) -> Bools:
    """Those whose tag is known, or that touch an answer. The rest would teach the model its own errors."""
    known = labelled_gaps(gold, units) != FREE
    answered = known & (units.gaps == FREE)
    taught: Bools = (known & np.roll(known, 1)) | answered | np.roll(answered, 1)
    return taught


@contextmanager
def training_crf(
    gold: Sequence[Sentence], scanner: Scanner, tables: Tables, report: Report
) -> Iterator[Callable[[], Arrays]]:
    """Starts the training, and gives a function that waits for the arrays of `weiseg.model.crf.Crf`."""
    with tempfile.TemporaryDirectory() as scratch:
        keys = write_problem(gold, scanner, tables, Path(scratch))
        command = [sys.executable, "-P", "-m", crfsuite.__name__, scratch]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:

            def wait() -> Arrays:
                line = ""
                for line in child.stdout or ():
                    if line.strip().isdigit():
                        report(Progress("crf", f"iteration {int(line)}", int(line) / crfsuite.ITERATIONS))
                if child.wait():
                    raise WeisegError(
                        f"the CRF's training ended with status {child.returncode}: {line.strip()}"
                    )
                with np.load(Path(scratch) / crfsuite.WEIGHTS) as learned:
                    rows, weights, transitions = learned["rows"], learned["weights"], learned["transitions"]
                kept = np.abs(weights).max(axis=1) > _NEGLIGIBLE_WEIGHT
                return {**keys, "rows": rows[kept], "weights": weights[kept], "transitions": transitions}

            try:
                yield wait
            finally:
                child.kill()
