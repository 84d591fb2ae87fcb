"""A bundle made ready to score: its tables indexed, its network and its CRF loaded on first use."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, TypeVar

from weiseg.errors import DamagedBundleError, InvalidInputError
from weiseg.model.bundle import Bundle
from weiseg.model.crf import Crf
from weiseg.model.features import Tables
from weiseg.model.network import Network

Scorer = Literal["network", "crf"]
Part = TypeVar("Part")


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.tables = self._load("tables", lambda: Tables.from_arrays(bundle.arrays("tables")))
        self.scorer("network")

    def __reduce__(self) -> tuple[type["Model"], tuple[Bundle]]:
        return Model, (self.bundle,)

    def scorer(self, name: Scorer) -> Network | Crf:
        """A bundle that has only one of the two scores with that one, whichever is asked for."""
        if name not in ("network", "crf"):
            raise InvalidInputError("the scorer must be 'network' or 'crf'")
        other = "crf" if name == "network" else "network"
        return self._network if (name if name in self.bundle.contents else other) == "network" else self._crf

    @cached_property
    def _crf(self) -> Crf:
        return self._load("crf", lambda: Crf(self.bundle.arrays("crf"), self.tables))

    @cached_property
    def _network(self) -> Network:
        bundle = self.bundle
        return self._load(
            "network", lambda: Network(bundle.contents["network"], bundle.arrays("rows"), self.tables)
        )

    def _load(self, part: str, build: Callable[[], Part]) -> Part:
        try:
            return build()
        except Exception as error:  # NumPy, zipfile and ONNX Runtime share no narrower base
            cause = f"its {part} cannot be loaded ({type(error).__name__})"
            raise DamagedBundleError(f"the bundle in {self.bundle.folder} is damaged: {cause}") from error
