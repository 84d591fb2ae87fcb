"""What an install without extras can serve. scripts/test-versions runs this with other versions."""

import grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import weiseg
from tests.support.corpus import example_sentences
from tests.support.processes import Server, run_weiseg
from weiseg.client.segmenter import SegmenterClient


def test_a_server_segments_over_grpc_and_http_and_picks_samples(start):
    server = start(Server, "segmenter", "selector", "--http-port", 0)
    posts = [sentence.text for sentence in example_sentences("chat", 50)]
    with SegmenterClient(server.address) as client:
        assert client.cut_batch(posts) == weiseg.Segmenter.load().cut_batch(posts)
    with grpc.insecure_channel(server.address) as channel:
        assert "weiseg.v1.SelectorService" in ProtoReflectionDescriptorDatabase(channel).get_services()

    reply = server.post("SegmenterService/Segment", {"texts": posts[:1], "includeWords": True})
    assert reply.body["words"] == weiseg.cut(posts[0])

    picked = run_weiseg("select", "-", "--top", 2, "--server", server.address, stdin="\n".join(posts))
    assert (picked.returncode, len(picked.stdout.splitlines())) == (0, 2), picked.stderr
