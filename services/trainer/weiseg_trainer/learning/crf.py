"""Trains the CRF beside the network, on the feature rows that serving computes."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from weiseg.crf import Templates, skip_keys
from weiseg.errors import WeisegError
from weiseg.features import Tables, look_up
from weiseg.keytable import distinct
from weiseg.lattice import CUT, tags_of
from weiseg.sentence import Sentence
from weiseg.text.scan import Scanner
from weiseg_trainer.learning import crfsuite
from weiseg_trainer.learning.cache import Arrays
from weiseg_trainer.learning.labels import labelled_gaps
from weiseg_trainer.learning.recipe import Progress, Report


def write_problem(gold: Sequence[Sentence], scanner: Scanner, tables: Tables, folder: Path) -> Arrays:
    """Writes what python-crfsuite trains on, and returns the vocabularies that its rows refer to."""
    units = scanner([sentence.text for sentence in gold])
    features = look_up(units, tables)
    keys = {
        "single_keys": distinct(features.singles),
        "pair_keys": distinct(features.pairs),
        "skip_keys": distinct(skip_keys(units.symbols, units.bounds, features.singles)),
    }
    # python-crfsuite needs every tag, so the open gaps of a partial label keep the model's own guess.
    completed = [sentence._replace(unknown=frozenset()) for sentence in gold]
    tags = tags_of(labelled_gaps(completed, units) == CUT)
    rows = Templates(keys, tables).rows(units, features)
    np.savez(folder / crfsuite.PROBLEM, rows=rows, tags=tags, bounds=np.unique(units.bounds))
    return keys


@contextmanager
def training_crf(
    gold: Sequence[Sentence], scanner: Scanner, tables: Tables, report: Report
) -> Iterator[Callable[[], Arrays]]:
    """Starts the training, and gives a function that waits for the arrays of `weiseg.crf.Crf`."""
    with tempfile.TemporaryDirectory() as scratch:
        keys = write_problem(gold, scanner, tables, Path(scratch))
        command = [sys.executable, "-P", "-m", crfsuite.__name__, scratch]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:

            def wait() -> Arrays:
                line = ""
                for line in child.stdout or ():
                    if line.strip().isdigit() and int(line) % 10 == 0:
                        report(Progress("crf", f"iteration {int(line)}", int(line) / crfsuite.ITERATIONS))
                if child.wait():
                    raise WeisegError(
                        f"the CRF's training ended with status {child.returncode}: {line.strip()}"
                    )
                with np.load(Path(scratch) / crfsuite.WEIGHTS) as weights:
                    return {**keys, **weights}

            try:
                yield wait
            finally:
                child.kill()
