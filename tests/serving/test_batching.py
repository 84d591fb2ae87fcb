import asyncio

import pytest
from prometheus_client import REGISTRY

from weiseg.errors import DeadlineExceededError, OverloadedError
from weiseg_segmenter.answering import Options
from weiseg_segmenter.batching import Batcher


class Recording:
    """The real segmenter, remembering what it was given."""

    def __init__(self, segmenter):
        self.bundle, self._spans, self.batches = segmenter.bundle, segmenter.spans, []

    def spans(self, texts, *options, **named):
        self.batches.append(texts)
        return self._spans(texts, *options, **named)


def submit(library, calls, max_waiting=100):
    """Queues (text, search, seconds left) in one turn of the loop. Gives the batches run, and the answers."""
    segmenter = Recording(library)

    async def one(batcher, text, search, seconds):
        batcher.check_room(seconds)
        options = Options(segmenter, search=search, words=True)
        return "".join((await batcher.segment(options, [text], len(text), seconds)).fields["words"].strings())

    async def run():
        batcher = Batcher(max_waiting)
        return await asyncio.gather(*(one(batcher, *call) for call in calls), return_exceptions=True)

    return segmenter.batches, asyncio.run(run())


def test_calls_with_the_same_options_share_a_pass(library):
    batches, answers = submit(library, [("你好", False, None), ("下雨", True, None), ("再见", False, 60)])
    assert batches == [["你好", "再见"], ["下雨"]]
    assert answers == ["你好", "下雨", "再见"]


def test_an_expired_call_never_reaches_the_network(library):
    before = REGISTRY.get_sample_value("weiseg_segmenter_expired_calls_total")
    batches, answers = submit(library, [("太迟", False, -1), ("正好", False, 60)])
    assert batches == [["正好"]]
    assert isinstance(answers[0], DeadlineExceededError)
    assert REGISTRY.get_sample_value("weiseg_segmenter_expired_calls_total") == before + 1


def test_a_call_that_would_expire_in_the_queue_is_refused_at_once(library):
    options, text = Options(library), "今天天气真好，" * 10_000

    async def run():
        batcher = Batcher(10**6)
        await batcher.segment(options, [text], len(text), None)
        waiting = batcher.segment(options, [text], len(text), None)
        with pytest.raises(OverloadedError, match="deadline"):
            batcher.check_room(0.0001)
        batcher.check_room(60)
        await waiting

    asyncio.run(run())


def test_a_full_queue_refuses_and_an_empty_one_takes_any_call(library):
    _, answers = submit(library, [("一二三四五六", False, None), ("七", False, None)], max_waiting=5)
    assert answers[0] == "一二三四五六"
    assert isinstance(answers[1], OverloadedError) and "--max-waiting-characters" in str(answers[1])
