"""What goes into a pool and what comes out. selector.proto describes each field."""

from typing import NamedTuple

from weiseg.data.sentence import Sentence


class Post(NamedTuple):
    text: str
    id: str = ""
    metadata: str = ""


class Waiting(NamedTuple):
    """A sample as a pool holds it."""

    text: str
    post: Post
    offset: int
    seen: bytes = b""
    """Its counts on arrival, if the pool counts what it has seen."""


class Gap(NamedTuple):
    """A gap that no rule fixes, named by the offset at which the unit before it ends."""

    offset: int
    entropy: float
    cut_probability: float
    uncertain: bool


class Sample(NamedTuple):
    """A pick, as the model cuts it."""

    id: str
    text: str
    post: Post
    offset: int
    score: float
    spans: tuple[tuple[int, int], ...]
    gaps: tuple[Gap, ...]

    @property
    def words(self) -> list[str]:
        return Sentence(self.text, self.spans).words

    @property
    def questions(self) -> list[int]:
        """The offsets of the uncertain gaps: all that quick mode asks about."""
        return [gap.offset for gap in self.gaps if gap.uncertain]
