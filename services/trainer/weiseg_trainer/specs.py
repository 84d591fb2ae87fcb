"""What the server hands to the child process of a job."""

from typing import Any, NamedTuple

from weiseg.selection.items import Post
from weiseg.v1.trainer_pb2 import Recipe, Round
from weiseg_trainer.pools import Labels


class TrainingSpec(NamedTuple):
    recipe: dict[str, Any]
    corpus: str
    """A folder whose files are named ROLE-NAME."""
    cache: str


class RoundSpec(NamedTuple):
    """The models are given as `Bundle.open` takes them."""

    base: str
    served: str
    served_round: Round
    """The channel's round that made the served model. It is empty if there is none."""
    rolled_back_id: str
    rolled_back: str | None
    corpus: str | None
    """The base's own corpus, if the trainer has it."""
    corpus_recipe: Recipe | None
    """How the base was trained on that corpus."""
    language: str
    teacher: str | None
    labels: Labels
    training_posts: list[Post]
    compared_posts: list[Post]
