import asyncio

import grpc
import numpy as np
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.support.corpus import example_sentences
from tests.support.processes import eventually
from weiseg import Dictionary, Entry
from weiseg.analysis.tagging import Tagger
from weiseg.client.segmenter import AsyncSegmenterClient, tokens_of, words_of
from weiseg.data.tokens import KINDS
from weiseg.errors import InvalidInputError, LimitExceededError, NotFoundError
from weiseg.v1 import segmenter_pb2 as pb
from weiseg.v1.segmenter_pb2_grpc import SegmenterServiceStub

TEXTS = [
    "@小鹿 周末去𠮷野家吗😀👨‍👩‍👧 https://example.com/a?b=1 [哈哈]",
    "",
    " \u200b\n",
    "#秋日穿搭# Node.js 涨了12.5%\x00，写信到 a@example.com",
    *(sentence.text for sentence in example_sentences("tech", 30)),
]


@pytest.mark.parametrize(
    "options",
    [{}, {"search": True}, {"confidence": True}, {"offsets": "utf16"}, {"offsets": "utf8", "search": True}],
)
def test_answers_as_the_library_does(client, library, options):
    assert client.tokenize_batch(TEXTS, **options) == library.tokenize_batch(TEXTS, **options)


@pytest.mark.parametrize("asked", [False, True])
def test_spans_over_several_calls_equal_those_of_the_library(client, library, asked):
    texts = [""] * 10_000 + TEXTS  # the first call has no tokens
    columns = dict.fromkeys(("confidence", "words", "positions", "terms"), asked)
    ours, theirs = (each.spans(texts, **columns) for each in (client, library))
    np.testing.assert_equal(ours, theirs._replace(lstm_units=0, unit_count=0))
    assert (ours.words is not None, ours.confidences is not None) == (asked, asked)


@pytest.mark.parametrize("options", [{}, {"search": False, "offsets": "utf16"}])
def test_search_terms_are_the_librarys(client, library, options):
    assert client.terms_batch(TEXTS, **options) == library.terms_batch(TEXTS, **options)
    assert client.terms("武漢", **options)[0].text == "武汉"


def test_tags_are_the_librarys_and_a_users_tag_wins(client, library):
    assert client.tag_batch(TEXTS) == Tagger(library).tag_batch(TEXTS)
    assert ("云顶雾芽", "brand") in client.tag("我爱云顶雾芽", user_words=[Entry("云顶雾芽", tag="brand")])
    reply = client.segment(TEXTS, words=False, tags=True, search=True)
    assert len(reply.tags) == len(reply.starts) and not reply.words


def test_the_share_of_text_that_reaches_the_lstm_is_counted(server, client, library):
    def counts():
        return np.array([server.metric(f"weiseg_segmenter_{name}_total") for name in ("lstm_units", "units")])

    before, spans = counts(), library.spans(TEXTS)
    client.segment(TEXTS)
    assert (counts() - before).tolist() == [spans.lstm_units, len(library.scan(TEXTS).starts)]


def test_words_and_lines(client, library):
    assert client.cut(TEXTS[0]) == library.cut(TEXTS[0])
    assert client.cut_batch([]) == []
    text, words = "他在玩Moss Quest呢", ["Moss Quest"]
    expected = library.with_options([Dictionary(words)]).join_batch([text, ""])
    assert client.join_batch([text, ""], user_words=words) == expected
    assert "Moss_Quest" in expected[0]


def test_a_batch_past_the_limits_is_split_by_the_client(client, library):
    texts = ["天气真好"] * 10_001 + ["今天下雨" * 30_000, "再见"]
    assert client.cut_batch(texts) == library.cut_batch(texts)


def test_reply_names_its_model_and_holds_words_only_on_request(client, library):
    reply = client.segment(TEXTS[:2], words=False)
    assert reply.model_id == client.get_model().model_id == library.bundle.id
    assert list(reply.token_counts) == [len(reply.starts), 0]
    assert not reply.words and not reply.confidences


def test_kinds_on_the_wire_are_the_library_kinds():
    assert [name.removeprefix("TOKEN_KIND_").lower() for name in pb.TokenKind.keys()[1:]] == list(KINDS)


def test_a_caller_that_may_not_know_the_markup_kind_gets_punctuation(client):
    assert [token.kind for token in client.tokenize("看<br/>")] == ["word", "markup"]
    reply = client.call("Segment", pb.SegmentRequest(texts=["看<br/>"]))
    assert reply.kinds == [pb.TOKEN_KIND_WORD, pb.TOKEN_KIND_PUNCTUATION]


def test_rules_and_words_apply_to_their_request_alone(client):
    text = "@小鹿 云顶雾芽到了"
    assert client.cut(text, rules={"mention": False})[0] == "@"
    assert "顶雾" in client.cut(text, user_words=[Entry("顶雾", forced=True)])
    assert client.cut(text, user_words=[Entry("云顶雾芽", cuts=(1,))])[1:3] == ["云", "顶雾芽"]
    words = client.cut(text)
    assert words[0] == "@小鹿" and "顶雾" not in words


def test_a_named_dictionary_is_replaced_while_serving(client, trainer):
    for word in ("顶雾", "雾芽到"):
        version = trainer.put_dictionary("teas", [Entry(word, forced=True)]).dictionary.version
        eventually(lambda: client.get_model().dictionary_versions.get("teas") == version)  # noqa: B023
        reply = client.segment(["云顶雾芽到了"], dictionaries=["teas"])
        assert word in reply.words and reply.dictionary_versions == {"teas": version}
    trainer.delete_dictionary("teas")
    eventually(lambda: "teas" not in client.get_model().dictionary_versions)
    with pytest.raises(NotFoundError, match="teas"):
        client.cut("云顶雾芽", dictionaries=["teas"])


def test_a_stream_answers_in_order(client, library):
    batches = [TEXTS[:3], [], TEXTS[3:]]
    replies = client.segment_stream(iter(batches), search=True)
    assert [words_of(reply.batch) for reply in replies] == [library.cut_batch(b, True) for b in batches]


def test_a_failure_in_the_callers_own_iterator_reaches_the_caller(client):
    def batches():
        yield TEXTS
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        list(client.segment_stream(batches()))


def test_concurrent_callers_share_batches_and_get_their_own_answers(server, library):
    async def call():
        async def batches():
            yield TEXTS

        async with AsyncSegmenterClient(server.address) as client:
            long = client.cut("今天天气真好，" * 30_000)
            _, *answers = await asyncio.gather(long, *(client.tokenize(t, offsets="utf8") for t in TEXTS))
            with pytest.raises(NotFoundError):
                await client.cut("好", dictionaries=["absent"])
            return answers, [tokens_of(reply.batch) async for reply in client.segment_stream(batches())]

    def shared_calls():
        return server.metric("weiseg_segmenter_batch_calls_sum") - server.metric(
            "weiseg_segmenter_batch_calls_count"
        )

    def has_shared():
        answers, streamed = asyncio.run(call())
        assert answers == library.tokenize_batch(TEXTS, offsets="utf8")
        assert streamed == [library.tokenize_batch(TEXTS)]
        return shared_calls() > before

    before = shared_calls()
    # Short calls wait together only if the long one reaches the model first, and gRPC keeps no order.
    eventually(has_shared)


@pytest.mark.parametrize(
    ("fields", "error", "cause"),
    [
        ({"texts": [""] * 10_001}, LimitExceededError, "texts.*10,000"),
        ({"texts": ["好" * 1_000_001]}, LimitExceededError, "characters.*1,000,000"),
        ({"texts": ["a" * (9 << 20)]}, LimitExceededError, "size limit"),
        ({"user_words": [{"word": "好"}] * 10_001}, LimitExceededError, "user words.*10,000"),
        ({"user_words": [{"word": "好" * 101}]}, LimitExceededError, "100 characters"),
        ({"user_words": [{"word": "好", "tag": "n" * 33}]}, LimitExceededError, "tag may have 32"),
        ({"user_words": [{"word": "你好", "cuts": [2]}]}, InvalidInputError, "cuts"),
        ({"dictionaries": ["a"] * 9}, LimitExceededError, "dictionaries.*8"),
        ({"dictionaries": ["../a"]}, InvalidInputError, "name"),
        ({"rules": {"nonsense": True}}, InvalidInputError, "rule"),
        ({"offset_unit": 9}, InvalidInputError, "offset unit"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(client, fields, error, cause):
    with pytest.raises(error, match=cause):
        client.call("Segment", pb.SegmentRequest(**fields))


@pytest.mark.parametrize("texts", ["one string", ["\ud800"]])
def test_the_client_refuses_what_cannot_be_sent(client, texts):
    with pytest.raises(InvalidInputError):
        client.cut_batch(texts)


def test_generated_stubs_reflection_and_status_codes(server):
    with grpc.insecure_channel(server.address) as channel:
        assert {"weiseg.v1.SegmenterService", "weiseg.v1.TrainerService", "grpc.health.v1.Health"} <= set(
            ProtoReflectionDescriptorDatabase(channel).get_services()
        )
        assert SegmenterServiceStub(channel).Segment(pb.SegmentRequest(texts=["好"])).ends == [1]
        with pytest.raises(grpc.RpcError) as failure:
            not_utf8 = b"\x0a\x02\xff\xfe"
            channel.unary_unary("/weiseg.v1.SegmenterService/Segment")(
                not_utf8, metadata=[("x-request-id", "r-7")]
            )
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT and "UTF-8" in failure.value.details()
    assert server.events("call failed")[-1]["request_id"] == "r-7"
    assert server.metric("weiseg_calls_total", method="Segment", code="INVALID_ARGUMENT") >= 1
    assert server.metric("weiseg_call_duration_seconds_count", method="Segment") >= 2
