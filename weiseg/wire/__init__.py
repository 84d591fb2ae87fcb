"""Limits, messages and transfers, for clients and servers alike."""

DEFAULT_SERVER = "127.0.0.1:50051"
MAX_MESSAGE_BYTES = 8 << 20
MAX_ID_CHARACTERS = 256
MAX_METADATA_CHARACTERS = 16_384
