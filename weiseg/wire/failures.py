"""Turns a failed call back into the error that the server raised."""

from typing import Any

from weiseg import errors

ERROR_TRAILER = "weiseg-error"
"""Names the error's class, so that no client has to read messages."""

_BY_NAME: dict[str, type[errors.WeisegError]] = {
    name: kind for name, kind in vars(errors).items() if name.endswith("Error")
}
# Reversed, so that the general class of a status wins over the special ones below it.
_BY_STATUS = {kind.status: kind for kind in reversed(_BY_NAME.values())}


def named_error(name: str, message: str) -> errors.WeisegError:
    return _BY_NAME.get(name, errors.WeisegError)(message)


def is_unreachable(error: Any) -> bool:
    """Whether a call failed because no server answered it."""
    return error.code().name == "UNAVAILABLE" and ERROR_TRAILER not in _trailers(error)


def _trailers(error: Any) -> dict[str, str]:
    return {key: value for key, value in error.trailing_metadata() or ()}  # noqa: C416


def from_rpc_error(error: Any, address: str, service: str) -> errors.WeisegError:
    trailers = _trailers(error)
    details, status = error.details() or "", error.code().name
    if trailers.get(ERROR_TRAILER) in _BY_NAME:
        return named_error(trailers[ERROR_TRAILER], details)
    if status == "UNIMPLEMENTED":
        name = service.removesuffix("Service").lower()
        hint = "; `weiseg serve` starts one only if the extra `train` is installed" * (name == "trainer")
        return errors.PreconditionError(f"the server at {address} runs no {name}{hint}")
    if status == "UNAVAILABLE":
        return errors.UnavailableError(
            f"cannot reach {address}; is `weiseg serve` listening there? {details}"
        )
    if status == "RESOURCE_EXHAUSTED" and "larger than max" in details:
        return errors.LimitExceededError(f"a message is over the size limit, in bytes: {details}")
    kind = errors.UnavailableError if status == "CANCELLED" else _BY_STATUS.get(status, errors.WeisegError)
    return kind(f"the call to {address} failed: {details}")
