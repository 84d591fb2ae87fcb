"""A bundle made ready to score: its tables indexed and its networks loaded, with every size checked."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from weiseg.errors import DamagedBundleError
from weiseg.kernels.arrays import Floats
from weiseg.model.bundle import Bundle
from weiseg.model.corrections import Corrections
from weiseg.model.crf import Crf
from weiseg.model.features import Tables
from weiseg.model.inputs import NO_ROWS, RowIndex, Rows
from weiseg.model.lattice import NO_TRANSITIONS
from weiseg.model.lstm import Lstm
from weiseg.model.votes import NO_VOTES, Votes

NO_CORRECTIONS = Corrections(np.zeros(0, np.uint64), np.zeros(0, np.float32))


class Weights(NamedTuple):
    """All of a model that kernels read. A network that the bundle lacks is empty."""

    tables: Tables
    row_index: RowIndex
    votes: Votes
    lstm_rows: Rows
    lstm_weight: float
    doubt: float
    """The LSTM reads around each gap whose margin is under this: nowhere for 0, everywhere for infinity."""
    transitions: Floats
    viterbi: bool
    corrections: Corrections


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.lstm: Lstm | None = None
        self.has_network = bool(bundle.contents.keys() & {"votes", "network"})
        with self.loading("tables"):
            self.tables = Tables.from_arrays(bundle.arrays("tables"))
        for part in bundle.contents.keys() & {"crf", "vocabulary", "weights"}:
            with self.loading(part):
                bundle.arrays(part)  # these are used later if at all, but a bad one is refused now
        with self.loading("network"):
            self.weights = self._load_weights()
        if "corrections" in bundle.contents:
            with self.loading("corrections"):
                corrections = Corrections.from_arrays(bundle.arrays("corrections"))
            self.weights = self.weights._replace(corrections=corrections)

    def __reduce__(self) -> tuple[type["Model"], tuple[Bundle]]:
        return Model, (self.bundle,)

    @cached_property
    def crf(self) -> Crf:
        with self.loading("crf"):
            return Crf(self.bundle.arrays("crf"), self.tables)

    @contextmanager
    def loading(self, part: str) -> Iterator[None]:
        """Reports whatever goes wrong inside as damage to that part."""
        try:
            yield
        except (DamagedBundleError, ImportError, MemoryError):
            raise
        except Exception as error:  # NumPy, zipfile and ONNX Runtime share no narrower base
            raise self.bundle.damaged(f"its {part} cannot be loaded ({type(error).__name__})") from error

    def _load_weights(self) -> Weights:
        bundle, tables, no_keys = self.bundle, self.tables, np.zeros(0, np.uint64)
        index, votes, lstm_rows = RowIndex.of(no_keys, no_keys, 2), NO_VOTES, NO_ROWS
        cheap, recurrent = network_arrays(bundle)
        if keys := cheap or recurrent:
            index = RowIndex.of(keys["single_keys"], keys["pair_keys"], len(keys["numbers"]))
        if cheap:
            votes = Votes.of(Rows.of(cheap, keys, tables), cheap["output"])
        if recurrent:
            lstm_rows = Rows.of(recurrent, keys, tables)
            self.lstm = Lstm(bundle.contents["network"], recurrent["shapes"].shape[1])
        doubt = bundle.manifest.doubt if cheap and bundle.manifest.doubt is not None else math.inf
        return Weights(
            tables=tables,
            row_index=index,
            votes=votes,
            lstm_rows=lstm_rows,
            lstm_weight=float(bundle.manifest.lstm_weight) if cheap else 1.0,
            doubt=float(doubt) if recurrent else 0.0,
            transitions=NO_TRANSITIONS if keys else self.crf.transitions,
            viterbi=bundle.manifest.settings["viterbi"],
            corrections=NO_CORRECTIONS,
        )


def network_arrays(bundle: Bundle) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The stored arrays of the cheap network, and the LSTM's rows. Either may be empty."""
    cheap, rows = (bundle.arrays(part) if part in bundle.contents else {} for part in ("votes", "rows"))
    if rows and bundle.manifest.settings["network"] == "votes":  # format 1 stored it as it did an LSTM
        return rows | {"output": bundle.arrays("weights")["output.weight"]}, {}
    return cheap, rows
