"""Bearer tokens and their rights."""

import hashlib
from collections.abc import Iterable
from enum import Flag, auto

from weiseg.errors import PermissionDeniedError, UnauthenticatedError


class Right(Flag):
    """What a token may do. A call that names several rights needs any one of them."""

    SEGMENT = auto()
    LABEL = auto()
    """Take samples and label them. Every token that may select has this right too."""
    SELECT = auto()
    """Fill, create and delete pools."""
    TRAIN = auto()
    """Train and promote."""
    FOLLOW = SEGMENT | SELECT | TRAIN
    """For the calls by which a replica downloads models and dictionaries."""
    ANY = SEGMENT | LABEL | SELECT | TRAIN

    @property
    def names(self) -> list[str]:
        return [str(right.name).lower() for right in self]


class Access:
    """Who may do what. With no tokens, everybody who can connect may do everything."""

    def __init__(self, grants: Iterable[tuple[str, Right]]) -> None:
        # Keyed by digest, so that the time of a look-up says nothing about a token.
        self._rights: dict[bytes, Right] = {}
        for token, right in grants:
            key = _digest(token)
            self._rights[key] = self._rights.get(key, right) | right

    @property
    def has_tokens(self) -> bool:
        return bool(self._rights)

    def rights(self, authorization: str) -> Right:
        """The rights that the value of an `authorization` header grants. An unknown token raises."""
        if not self._rights:
            return Right.ANY
        scheme, _, token = authorization.partition(" ")
        granted = self._rights.get(_digest(token)) if scheme.lower() == "bearer" else None
        if granted is None:
            raise UnauthenticatedError("this server needs a valid bearer token; give it with --token")
        return granted

    def check(self, authorization: str, needed: Right) -> None:
        """Raises unless the value of an `authorization` header grants one of the rights in `needed`."""
        if self._rights and not self.rights(authorization) & needed:
            raise PermissionDeniedError(f"the token lacks the right {' or '.join(map(repr, needed.names))}")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()
