"""Replies that are mostly long arrays, written straight to protobuf's bytes or to its JSON.

Filling a message costs a Python object for each number, which takes longer than finding the words did.
"""

from typing import Any, NamedTuple

import numpy as np
import orjson
from google.protobuf.message import Message
from numpy.typing import NDArray

from weiseg.decoding.output import NEWLINE
from weiseg.kernels.arrays import Bytes, Ints
from weiseg.kernels.compiling import brief_kernel
from weiseg.wire.lines import Lines

_FEW_ROWS = 128
"""Below this, a kernel's call costs more than protobuf takes for the numbers."""


class Columns(NamedTuple):
    """Stands in for a message. A field is a value that the message takes, or `Columns`, `Lines` or an array.

    An array fills a repeated float field, or an int32 or enum field with numbers from 0 to 2**28.
    """

    message_type: type[Message]
    fields: dict[str, Any]

    def SerializeToString(self) -> bytes:
        plain: dict[str, Any] = {}
        encoded: list[bytes] = []
        for name, value in self.fields.items():
            if isinstance(value, np.ndarray):
                if len(value) < _FEW_ROWS:
                    plain[name] = value.tolist()
                else:
                    encoded += self._field(name, _packed(value))
            elif isinstance(value, Lines):
                encoded.append(value.as_field(self.message_type.DESCRIPTOR.fields_by_name[name].number))
            elif isinstance(value, Columns):
                encoded += self._field(name, value.SerializeToString())
            else:
                plain[name] = value
        # Serialised fields may be joined in any order.
        return b"".join([self.message_type(**plain).SerializeToString(), *encoded])

    def to_json(self) -> bytes:
        """Lists and maps that were not given are written too, as empty ones."""
        content = {}
        for field in self.message_type.DESCRIPTOR.fields:
            value = self.fields.get(field.name, {} if field.message_type else ())
            if isinstance(value, Lines):
                value = value.strings()
            elif field.enum_type and len(value):
                names = np.array([option.name for option in field.enum_type.values], object)
                value = names[value].tolist()
            content[field.json_name] = value
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)

    def _field(self, name: str, content: bytes) -> tuple[bytes, bytes]:
        field = self.message_type.DESCRIPTOR.fields_by_name[name]
        return _varint(field.number << 3 | 2) + _varint(len(content)), content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _packed(column: NDArray[Any]) -> bytes:
    """A packed repeated field's content."""
    if column.dtype.kind == "f":
        return column.astype("<f4", copy=False).tobytes()
    return _varints(np.ascontiguousarray(column, np.int32)).tobytes()


@brief_kernel
def _varints(numbers: Ints) -> Bytes:
    """A varint has seven bits a byte, and the top bit says "more"."""
    written, size = np.empty(5 * len(numbers), np.uint8), 0
    for number in numbers:
        while number > 0x7F:
            written[size] = number & 0x7F | 0x80
            number, size = number >> 7, size + 1
        written[size] = number
        size += 1
    return written[:size]


@brief_kernel
def sizes_between(bounds: Ints) -> Ints:
    sizes = np.empty(len(bounds) - 1, np.int32)
    for row in range(len(sizes)):
        sizes[row] = bounds[row + 1] - bounds[row]
    return sizes


def warm_up() -> None:
    """Loads the kernels, so that no call waits for them."""
    _packed(sizes_between(np.zeros(2, np.int32)))
    Lines(np.array([NEWLINE], np.uint32)).as_field(1)
