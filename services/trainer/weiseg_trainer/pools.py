"""What the trainer reads from the selector. It is fetched for each round or call, and never kept."""

from collections.abc import Sequence
from typing import NamedTuple

from weiseg.client.selector import AsyncSelectorClient
from weiseg.data.checks import DEFAULT_NAME
from weiseg.data.sentence import Sentence
from weiseg.errors import PreconditionError
from weiseg.files.label import Label, align
from weiseg.selection.items import Post
from weiseg.v1 import selector_pb2 as pb
from weiseg.v1.trainer_pb2 import Round
from weiseg.wire.connection import Connection
from weiseg.wire.selector import sentence_of

SAMPLE_CHARACTERS = 400_000


class Labels(NamedTuple):
    """All that people have said in some pools."""

    train: list[Sentence]
    sample_ids: list[str]
    """One for each of `train`."""
    test: list[Sentence]
    words: list[str]
    """The accepted new words."""
    cuts: list[Sentence]
    """The strings that somebody was asked about, and cut."""
    times: list[int]
    """When each of `train`, `words` and `cuts` was given, in nanoseconds and in any order."""

    def taught(self) -> list[Label]:
        """All that a round is meant to learn, as labels."""
        answers = [*self.cuts, *(align(word, [word]) for word in self.words)]
        return [*map(Label, self.train, self.sample_ids), *map(Label, answers)]

    def lack_some_of(self, earlier: Round) -> bool:
        """Whether something that an earlier round learned from has been undone, corrected or forgotten."""
        newest = earlier.newest_taught_time.ToNanoseconds()
        return sum(time <= newest for time in self.times) < earlier.taught_count


def channel_of(pool: pb.Pool) -> str:
    return pool.settings.channel or DEFAULT_NAME


class Pools:
    def __init__(self, selector: Connection | None) -> None:
        self._client = AsyncSelectorClient(selector) if selector else None

    @property
    def has_selector(self) -> bool:
        return self._client is not None

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    @property
    def _selector(self) -> AsyncSelectorClient:
        if not self._client:
            raise PreconditionError("the trainer has no labels to fetch: start it with --selector")
        return self._client

    async def get(self, name: str) -> pb.Pool:
        return (await self._selector.get_pool(name)).pool

    async def all(self) -> list[pb.Pool]:
        return list((await self._selector.list_pools()).pools)

    async def of_channel(self, channel: str, language: str = "") -> list[pb.Pool]:
        """With a `language`, leaves out any pool that was filled before the channel changed to it."""
        pools = [pool for pool in await self.all() if channel_of(pool) == channel]
        return [pool for pool in pools if not language or pool.language in ("", language)]

    async def labels(self, pools: Sequence[pb.Pool]) -> Labels:
        labels = Labels([], [], [], [], [], [])
        for pool in pools:
            async for some in self._selector.export(pool.name):
                for label in some.annotations:
                    if label.test:
                        labels.test.append(sentence_of(label))
                    else:
                        labels.train.append(sentence_of(label))
                        labels.sample_ids.append(label.sample_id)
                        labels.times.append(label.create_time.ToNanoseconds())
            if pool.word_answer_count:
                await self._add_words(pool, labels)
        # One pool may have for training what another has for testing, and the test must stay unseen.
        trained_on = {label.text for label in labels.train}
        return labels._replace(test=[label for label in labels.test if label.text not in trained_on])

    async def _add_words(self, pool: pb.Pool, labels: Labels) -> None:
        async for some in self._selector.export_words(pool.name):
            for answer in some.answers:
                if answer.verdict == pb.WORD_VERDICT_WORD:
                    labels.words.append(answer.word)
                elif answer.verdict == pb.WORD_VERDICT_CUT:
                    labels.cuts.append(align(answer.word, answer.words))
                else:
                    continue
                labels.times.append(answer.create_time.ToNanoseconds())

    async def posts(self, pools: Sequence[pb.Pool], *, for_training: bool = False) -> list[Post]:
        """A random sample of about `SAMPLE_CHARACTERS`, to which each pool gives an equal share at most.

        While the pools stay as they are, so does the sample. The one for training is drawn apart, and has
        no post of the test set.
        """
        filled = [pool for pool in pools if pool.post_count or pool.label_count or pool.test_label_count]
        return [
            Post(post.text, post.id)
            for pool in filled
            async for some in self._selector.export_posts(
                pool.name,
                characters=SAMPLE_CHARACTERS // len(filled),
                seed=int(for_training),
                without_test_posts=for_training,
            )
            for post in some.posts
        ]
