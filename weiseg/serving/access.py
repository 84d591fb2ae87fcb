"""Bearer tokens and their rights."""

import hashlib
from collections.abc import Iterable
from enum import Flag, auto

from weiseg.errors import PermissionDeniedError, UnauthenticatedError


class Right(Flag):
    SEGMENT = auto()
    SELECT = auto()
    """Select and label."""
    TRAIN = auto()
    """Train and promote."""
    ANY = SEGMENT | SELECT | TRAIN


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

    def check(self, authorization: str, needed: Right) -> None:
        """Raises unless the value of an `authorization` header grants one of the rights in `needed`."""
        if not self._rights:
            return
        scheme, _, token = authorization.partition(" ")
        granted = self._rights.get(_digest(token)) if scheme.lower() == "bearer" else None
        if granted is None:
            raise UnauthenticatedError("this server needs a valid bearer token; give it with --token")
        if not granted & needed:
            raise PermissionDeniedError(f"the token lacks the right '{str(needed.name).lower()}'")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()
