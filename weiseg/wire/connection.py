"""Where a server is, and how to be let in."""

import ipaddress
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from weiseg.errors import InvalidInputError
from weiseg.wire import DEFAULT_SERVER, MAX_MESSAGE_BYTES

KEEPALIVE_OPTIONS = [("grpc.keepalive_time_ms", 30_000), ("grpc.http2.max_pings_without_data", 0)]
"""Both ends ping while a call is open, so that a stream to a vanished machine ends."""

HEALTH_SERVICE = "grpc.health.v1.Health"

_MAX_REPLY_BYTES = 128 << 20


@dataclass(frozen=True)
class Connection:
    """`address` is HOST:PORT or any gRPC target. Calls are spread over all the addresses of a name.

    TLS is used if any of its fields is given; without `tls_ca`, the public authorities are trusted.
    """

    address: str = DEFAULT_SERVER
    token: str | None = field(default=None, repr=False)
    tls: bool = False
    tls_ca: str | Path | None = None
    tls_cert: str | Path | None = None
    tls_key: str | Path | None = None
    timeout: float | None = 60.0
    """Seconds allowed for a call that streams neither way."""

    def __post_init__(self) -> None:
        if self.token:
            check_token(self.token)
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InvalidInputError("--tls-cert and --tls-key go together")

    @property
    def metadata(self) -> tuple[tuple[str, str], ...] | None:
        return (("authorization", f"Bearer {self.token}"),) if self.token else None

    @property
    def hosts(self) -> list[str]:
        """The names or IP addresses in `address`. A Unix socket has none."""
        if self.address.startswith(("unix:", "unix-abstract:")):
            return []
        targets = re.sub(r"^(dns:(//[^/]*/)?|ipv[46]:/*)", "", self.address).split(",")
        return [re.sub(r":\w+$", "", target).strip("[]") for target in targets]

    def open(self, service: ServiceDescriptor, api: Any = grpc) -> Any:
        """A channel of `api`, which is `grpc` or `grpc.aio`."""
        options = [
            ("grpc.service_config", _service_config(service)),
            ("grpc.max_receive_message_length", _MAX_REPLY_BYTES),
            ("grpc.initial_reconnect_backoff_ms", 100),
            # Shorter than a call's retries take, so that they reach a server that has just come back.
            ("grpc.max_reconnect_backoff_ms", 400),
            ("grpc.dns_min_time_between_resolutions_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
            # A call that does not fit this buffer is never retried.
            ("grpc.per_rpc_retry_buffer_size", 2 * MAX_MESSAGE_BYTES),
            # `https_proxy` would otherwise send even a call to this machine to the proxy.
            ("grpc.enable_http_proxy", int(not all(map(is_this_machine, self.hosts)))),
            *KEEPALIVE_OPTIONS,
        ]
        files = (self.tls_ca, self.tls_key, self.tls_cert)
        if not (self.tls or any(files)):
            return api.insecure_channel(self.address, options)
        credentials = grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))
        return api.secure_channel(self.address, credentials, options)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_this_machine(host: str) -> bool:
    return is_loopback(host) or host in ("0.0.0.0", "::")


def check_token(token: str) -> None:
    if not re.fullmatch(r"[!-~]+", token):
        raise InvalidInputError("a token must be printable ASCII with no spaces, and not empty")


def call_shape(method: MethodDescriptor) -> str:
    """gRPC's name for how a method streams, such as "unary_stream"."""
    sides = (method.client_streaming, method.server_streaming)
    return "_".join("stream" if streams else "unary" for streams in sides)


def _service_config(service: ServiceDescriptor) -> str:
    """Round robin, and retries of the calls that send one request: the protos make those safe to repeat."""
    retried = [
        {"service": service.full_name, "method": m.name} for m in service.methods if not m.client_streaming
    ]
    policy = {
        "maxAttempts": 5,
        "initialBackoff": "0.05s",
        "maxBackoff": "1s",
        "backoffMultiplier": 2.5,
        # A server that is stopping cancels the calls that it has received and not yet begun.
        "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
    }
    return json.dumps(
        {
            "loadBalancingConfig": [{"round_robin": {}}],
            "methodConfig": [{"name": [*retried, {"service": HEALTH_SERVICE}], "retryPolicy": policy}],
            "retryThrottling": {"maxTokens": 1000, "tokenRatio": 0.5},
        }
    )
