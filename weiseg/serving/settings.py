"""The options that every service shares, and the rules on how they combine."""

import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from weiseg.errors import InvalidInputError, PreconditionError
from weiseg.serving.access import Right
from weiseg.wire.connection import Connection, check_token, is_loopback


@dataclass(frozen=True)
class Settings:
    """One field for each shared option of `weiseg serve`, whose help describes them."""

    host: str
    port: int
    http_port: int | None
    health_port: int | None
    metrics_port: int | None
    model: str
    threads: int
    data_dir: Path
    trainer: str | None
    selector: str | None
    token: tuple[str, ...] = field(repr=False)
    segment_token: tuple[str, ...] = field(repr=False)
    label_token: tuple[str, ...] = field(repr=False)
    select_token: tuple[str, ...] = field(repr=False)
    train_token: tuple[str, ...] = field(repr=False)
    peer_token: str | None = field(repr=False)
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    tls_ca: Path | None
    allow_unauthenticated: bool
    max_calls: int
    max_connection_age: int
    grace: float
    log_level: str

    def __post_init__(self) -> None:
        for token, _ in self.grants():
            check_token(token)
        if bool(self.tls_cert) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_cert):
            raise InvalidInputError("--tls-cert and --tls-key go together, and --tls-client-ca needs both")
        self.ssl_context()
        authenticates = any(self.grants()) or self.tls_client_ca
        if not (self.is_loopback or authenticates or self.allow_unauthenticated):
            raise InvalidInputError(
                f"refusing to listen on {self.host} with no authentication: "
                "give --token or --tls-client-ca, or else --allow-unauthenticated"
            )

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def grants(self) -> Iterator[tuple[str, Right]]:
        for tokens, right in (
            (self.token, Right.ANY),
            (self.segment_token, Right.SEGMENT),
            (self.label_token, Right.LABEL),
            (self.select_token, Right.SELECT | Right.LABEL),
            (self.train_token, Right.TRAIN),
        ):
            yield from ((token, right) for token in tokens)

    def peer(self, address: str) -> Connection:
        """How this server calls another: with TLS if it has any TLS option, showing its own certificate."""
        token = self.peer_token or next(iter(self.token), None)
        return Connection(address, token, tls_ca=self.tls_ca, tls_cert=self.tls_cert, tls_key=self.tls_key)

    def grpc_credentials(self) -> grpc.ServerCredentials | None:
        if not (self.tls_cert and self.tls_key):
            return None
        return grpc.ssl_server_credentials(
            [(self.tls_key.read_bytes(), self.tls_cert.read_bytes())],
            root_certificates=self.tls_client_ca.read_bytes() if self.tls_client_ca else None,
            require_client_auth=bool(self.tls_client_ca),
        )

    def ssl_context(self) -> ssl.SSLContext | None:
        """The same TLS as the gRPC port has, for an HTTP server."""
        if not self.tls_cert:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
            if self.tls_client_ca:
                context.load_verify_locations(self.tls_client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except ssl.SSLError as error:
            raise InvalidInputError(
                f"the TLS files must be unencrypted PEM, and the key must match the certificate: {error}"
            ) from None
        return context


def port_error(host: str, port: int) -> PreconditionError:
    return PreconditionError(
        f"cannot listen on port {port} of {host}: the port is taken, or the host is not this one"
    )
