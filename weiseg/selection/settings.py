"""What a pool fixes, how much one selection may take, and the limits on both."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from weiseg.data.checks import DEFAULT_NAME, check_limit, check_name
from weiseg.errors import InvalidInputError

StrategyName = Literal["value", "avg", "max", "avgmax", "wba", "random"]
EntropyName = Literal["category", "label"]
CountName = Literal["selected", "seen"]
ScorerName = Literal["crf", "network"]

CHOICES: dict[str, tuple[str, ...]] = {
    "strategy": get_args(StrategyName),
    "entropy": get_args(EntropyName),
    "count": get_args(CountName),
    "scorer": get_args(ScorerName),
}
_RANGES = {
    "repeat_limit": (0.001, 10**9),
    "alpha": (0.001, 1000),
    "beta": (0, 1000),
    "uncertain_above": (0, 1),
    "seed": (0, 2**63 - 1),
    "capacity": (1, 10_000_000),
    "test_size": (0, 10_000),
}

MAX_PICKS = 10_000
MAX_BATCH_ITEMS = 10_000
MAX_BATCH_CHARACTERS = 1_000_000
MAX_POST_CHARACTERS = 100_000


@dataclass(frozen=True)
class Settings:
    """How a pool scores its samples. `PoolSettings` in selector.proto describes each field."""

    strategy: StrategyName = "value"
    entropy: EntropyName = "category"
    count: CountName = "selected"
    scorer: ScorerName = "crf"
    repeat_limit: float = 5.0
    """The paper's λ."""
    alpha: float = 1.0
    beta: float = 1.0
    uncertain_above: float = 0.4
    quick: bool = False
    seed: int = 0
    capacity: int = 200_000
    test_size: int = 200
    channel: str = DEFAULT_NAME

    def __post_init__(self) -> None:
        check_name("channel", self.channel)
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InvalidInputError(f"{name} must be one of {', '.join(choices)}")
        for name, (low, high) in _RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                shown = "lambda (repeat_limit)" if name == "repeat_limit" else name
                raise InvalidInputError(f"{shown} must be from {low} to {high:,}, not {value}")


@dataclass(frozen=True)
class Budget:
    """Picking stops before the first sample that would pass any of these."""

    samples: int | None = None
    characters: int | None = None
    questions: int | None = None

    def __post_init__(self) -> None:
        given = {unit: amount for unit, amount in vars(self).items() if amount is not None}
        if not given:
            raise InvalidInputError("give a budget in samples (M), characters or questions")
        for unit, amount in given.items():
            if amount < 1:
                raise InvalidInputError(f"a budget of {unit} must be at least 1, not {amount}")
            check_limit(f"{unit} in the budget", amount, MAX_PICKS if unit == "samples" else 2**31 - 1)

    def allows(self, samples: int, characters: int, questions: int) -> bool:
        return (
            samples <= (self.samples or MAX_PICKS)
            and characters <= (self.characters or math.inf)
            and questions <= (self.questions or math.inf)
        )
