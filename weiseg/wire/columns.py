"""Replies that are mostly long arrays, written straight to protobuf's bytes or to its JSON.

Filling a message costs a Python object for each number, which takes longer than finding the words did.
"""

from typing import Any, NamedTuple

import numpy as np
import orjson
from google.protobuf.message import Message
from numpy.typing import NDArray

from weiseg.wire.lines import Lines
from weiseg.wire.numbers import varints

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
    return varints(np.ascontiguousarray(column, np.int32)).tobytes()
