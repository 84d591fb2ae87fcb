"""What to train on and how. This module is light, so that a server can check a request without torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from weiseg.data.sentence import LANGUAGES, Sentence
from weiseg.errors import InvalidInputError

if TYPE_CHECKING:
    from weiseg_trainer.learning.fit import Taught

FEATURES = ("pretrained", "pmi", "av", "pv", "ap", "viterbi", "crf", "cascade")
NetworkKind = Literal["bilstm", "votes", "peephole"]


@dataclass(frozen=True)
class Preset:
    """A network's sizes and features. The statistics and `pretrained` apply only with raw text."""

    network: NetworkKind | None
    embedding: int = 32
    width: int = 32
    hidden: int = 24
    head: int = 0
    """The width of a layer above the BiLSTM, in which its two directions meet."""
    dropout: float = 0.1
    id_dropout: float = 1.0
    """Scales how often training drops the id of a character or a pair."""
    learning_rate: float = 0.006
    batch_size: int = 32
    epochs: int = 6
    gold_share: float = 0.25
    """Gold sentences are repeated until they make about this much of an epoch beside a teacher's."""
    max_bigrams: int = 150_000
    small_corpus: int = 0
    """Under this many units, pairs learn by Adam and are hidden more often."""
    pretrained: bool = False
    pmi: bool = True
    av: bool = False
    pv: bool = False
    ap: bool = True
    viterbi: bool = True
    crf: bool = True
    cascade: bool = False
    """Whether a cheap network scores all the text, and the LSTM only where that leaves doubt."""

    def cheap_network(self) -> "Preset":
        """The settings of that network. It reads the same inputs as the LSTM."""
        return (
            replace(self, network="votes", width=16, hidden=0, head=0, epochs=min(self.epochs, 3))
            if self.network != "votes"
            else self
        )


# A teacher's text is several times the gold: fewer passes suffice, and the network can hardly overfit.
_TAUGHT: dict[str, Any] = {
    "epochs": 3,
    "batch_size": 64,
    "dropout": 0.0,
    "id_dropout": 0.5,
    "pretrained": False,
}
_DEFAULT = Preset("bilstm", av=True, pv=True, cascade=True)
_LARGE = replace(_DEFAULT, cascade=False, pretrained=True, max_bigrams=400_000)
PRESETS = {
    "default": _DEFAULT,
    "fast": Preset("votes", width=16, hidden=0, epochs=3),
    "accurate": replace(_LARGE, embedding=64, width=64, hidden=64, head=64, dropout=0.2, learning_rate=0.004),
    "crf": Preset(None),
    "zheng2017": replace(
        _LARGE, embedding=100, width=100, hidden=128, dropout=0.5, epochs=8, small_corpus=200_000
    ),
    "zhang2018": Preset(
        "peephole",
        100,
        100,
        150,
        dropout=0.2,
        learning_rate=0.003,
        batch_size=20,
        max_bigrams=0,
        pretrained=True,
    ),
}


@dataclass(frozen=True)
class Recipe:
    """How to train. A value of None leaves the choice to the preset."""

    preset: str = "default"
    language: str = "zh"
    seed: int = 0
    epochs: int | None = None
    features: Mapping[str, bool] = field(default_factory=dict)
    teacher: str | None = None
    teacher_layers: int = 8
    teacher_characters: int = 2_000_000
    init: str | None = None
    threads: int | None = None
    cache_dir: Path | None = None
    credits: Sequence[str] = ()
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Preset`, laid over the preset last."""

    def __post_init__(self) -> None:
        for kind, names, known in (
            ("preset", [self.preset], PRESETS),
            ("language", [self.language], LANGUAGES),
            ("feature", self.features, FEATURES),
        ):
            for name in names:
                if name not in known:
                    raise InvalidInputError(f"unknown {kind} {name[:40]!r}; choose from {', '.join(known)}")
        for name in ("epochs", "threads", "teacher_layers", "teacher_characters"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InvalidInputError(f"{name} must be at least 1, not {value}")
        if not 0 <= self.seed < 2**31:
            raise InvalidInputError(f"the seed must be from 0 to {2**31 - 1}, not {self.seed}")
        settings = self.settings
        if not (settings.network or settings.crf):
            raise InvalidInputError("the preset 'crf' without its CRF leaves nothing to train")
        if self.teacher and not (settings.network and settings.crf):
            raise InvalidInputError("a teacher needs a network to teach, and the CRF to pick its text")

    @property
    def settings(self) -> Preset:
        preset = replace(PRESETS[self.preset], **_TAUGHT if self.teacher else {})
        changes: dict[str, Any] = {"epochs": self.epochs or preset.epochs, **self.features, **self.overrides}
        return replace(preset, **changes)


@dataclass(frozen=True)
class Corpus:
    """What to train on. Without `dev`, a new model holds out a tenth of `gold`."""

    gold: Sequence[Sentence]
    dev: Sequence[Sentence] | None = None
    raw: Sequence[Path] = ()
    words: Sequence[Path] = ()
    encoding: str = "utf-8"
    words_encoding: str = "utf-8"
    replay: Sequence[Sentence] = ()
    """What the `init` model was trained on, so that it can be trained again without forgetting."""
    taught: "Taught | None" = None
    """Text that a teacher has labelled already."""


class Progress(NamedTuple):
    """One step of a training run. `fraction` is how much of its stage is done."""

    stage: str
    message: str
    fraction: float = 0.0
    dev_f1: float | None = None


Report = Callable[[Progress], None]
