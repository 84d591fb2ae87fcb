"""Errors that name their cause. Each carries its gRPC status and its exit status."""


class WeisegError(Exception):
    """A failure whose message is safe to show: it never quotes a post or a secret."""

    status = "INTERNAL"
    exit_status = 1


class InvalidInputError(WeisegError, ValueError):
    """An argument or a file is wrong, and trying again will not help."""

    status = "INVALID_ARGUMENT"
    exit_status = 2


class LimitExceededError(InvalidInputError):
    """A request is larger than a stated limit."""


class NotFoundError(WeisegError, LookupError):
    """A model, pool, dictionary, sample or job does not exist."""

    status = "NOT_FOUND"
    exit_status = 2


class AlreadyExistsError(WeisegError):
    """The name is taken."""

    status = "ALREADY_EXISTS"
    exit_status = 2


class PreconditionError(WeisegError):
    """The request is sound, but the state of things does not allow it."""

    status = "FAILED_PRECONDITION"


class ConflictError(WeisegError):
    """Somebody changed a label after the caller read it. Read it again, then decide."""

    status = "ABORTED"


class DamagedBundleError(WeisegError):
    """A bundle is incomplete, altered or of an unknown format."""

    status = "DATA_LOSS"


class OverloadedError(WeisegError):
    """There is no room now; the same request may pass later."""

    status = "RESOURCE_EXHAUSTED"


class UnavailableError(WeisegError):
    """A server or Redis cannot be reached; the same request may pass later."""

    status = "UNAVAILABLE"


class DeadlineExceededError(WeisegError):
    """The caller's time ran out."""

    status = "DEADLINE_EXCEEDED"


class UnauthenticatedError(WeisegError):
    """The token is missing or unknown."""

    status = "UNAUTHENTICATED"


class PermissionDeniedError(WeisegError):
    """The token lacks the right that the call needs."""

    status = "PERMISSION_DENIED"
