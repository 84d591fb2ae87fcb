"""Replies that are written straight from arrays equal those that protobuf writes."""

import json

import numpy as np
import pytest
from google.protobuf import json_format

from weiseg.text.scan import codes_of
from weiseg.v1 import segmenter_pb2 as pb
from weiseg.wire.columns import Columns
from weiseg.wire.lines import Lines


@pytest.mark.parametrize("rows", [0, 3, 1000])
@pytest.mark.parametrize("largest", [1, 127, 128, 16_383, 16_384, 2**21, 4_000_000])
def test_bytes_and_json_are_protobufs(rows, largest):
    chance = np.random.default_rng(largest)
    ends = (largest >> chance.integers(0, 22, rows)).astype(np.int32)
    ends[:1] = largest
    fields = {
        "model_id": "0123456789ab",
        "starts": ends // 3,
        "ends": ends,
        "kinds": chance.integers(1, len(pb.TokenKind.keys()), rows).astype(np.uint8),
        "words": ['"引号"\n😀'] * rows,
        "confidences": chance.random(rows, np.float32),
    }
    expected, columns = pb.SegmentResponse(**fields), Columns(pb.SegmentResponse, fields)

    assert pb.SegmentResponse.FromString(columns.SerializeToString()) == expected
    assert len(columns.SerializeToString()) == expected.ByteSize()
    streamed = Columns(pb.SegmentStreamResponse, {"batch": columns}).SerializeToString()
    assert pb.SegmentStreamResponse.FromString(streamed).batch == expected

    assert json_format.Parse(columns.to_json(), pb.SegmentResponse()) == expected
    theirs = json_format.MessageToDict(expected, always_print_fields_with_no_presence=True)
    assert json.loads(columns.to_json()) | {"confidences": None} == theirs | {"confidences": None}


def test_lines_are_written_as_protobuf_writes_strings():
    edges = "".join(map(chr, (1, 0x7F, 0x80, 0x7FF, 0x800, 0xFFFF, 0x10000, 0x10FFFF)))
    words = [
        "好",
        *edges,
        "",
        edges,
        *("a" * size for size in (127, 128, 16_383, 16_384)),
        "😀" * 600_000,
        '"',
    ]
    lines = Lines(codes_of("".join(word + "\n" for word in words)))
    for rows in (slice(0, len(words)), slice(3, 12), slice(5, 5)):
        expected = pb.SegmentResponse(model_id="id", words=words[rows])
        columns = Columns(pb.SegmentResponse, {"model_id": "id", "words": lines[rows]})
        assert columns.SerializeToString() == expected.SerializeToString()
        assert json_format.Parse(columns.to_json(), pb.SegmentResponse()) == expected
