"""Replies that are written straight from arrays equal those that protobuf writes."""

import json

import numpy as np
import pytest
from google.protobuf import json_format

from weiseg.v1 import segmenter_pb2 as pb
from weiseg.wire.columns import Columns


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
