"""Clients that ask any server what their token may do."""

from typing import Any

from weiseg.client.base import AsyncClient, Client, combined
from weiseg.v1 import access_pb2 as pb


class _AccessCalls:
    service = pb.DESCRIPTOR.services_by_name["AccessService"]

    @combined("GetRights", lambda replies: list(replies[0].rights))
    def get_rights(self) -> Any:
        """Some of "segment", "label", "select" and "train"."""
        return [pb.GetRightsRequest()]


class AccessClient(_AccessCalls, Client):
    """`AccessClient("host:50051", token=...).get_rights()`."""


class AsyncAccessClient(_AccessCalls, AsyncClient):
    """`await AsyncAccessClient("host:50051", token=...).get_rights()`."""
