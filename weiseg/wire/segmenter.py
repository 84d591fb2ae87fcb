"""The limits of segmenter.proto, and its units of offsets."""

from weiseg.data.tokens import Offsets
from weiseg.v1 import segmenter_pb2 as pb

MAX_TEXTS = 10_000
MAX_CHARACTERS = 1_000_000
OFFSET_UNITS: dict[Offsets, "pb.OffsetUnit.ValueType"] = {
    "codepoint": pb.OFFSET_UNIT_CODEPOINT,
    "utf16": pb.OFFSET_UNIT_UTF16,
    "utf8": pb.OFFSET_UNIT_UTF8,
}
