"""The failures that a user is told about. Their messages never hold patient data."""

from pathlib import Path
from traceback import extract_tb


class MedGateError(Exception):
    """A failure whose message names the cause and is safe to show or log."""

    audit_id: str | None = None
    """The audit row that records it, if it passed through the gate."""


class InvalidInputError(MedGateError):
    """The input is malformed, or past a stated limit."""


class UnauthenticatedError(MedGateError):
    """The credential is missing, unknown or expired."""


class RateLimitedError(MedGateError):
    """The credential has made too many requests."""

    def __init__(self, retry_after: int) -> None:
        super().__init__(f"This credential has made too many requests. Retry in {retry_after} s.")
        self.retry_after = retry_after
        """In whole seconds, as the Retry-After header takes it."""


class DeniedError(MedGateError):
    """Policy or consent refuses the request."""


class NotFoundError(MedGateError):
    """There is no such thing, or none that this caller may know of."""


def unforeseen(error: BaseException) -> str:
    """Say what kind of fault it was and where, but not its message, which may quote a record."""
    frames = extract_tb(error.__traceback__)[-3:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"An unforeseen {type(error).__name__} stopped this, at {places}. Please report it."


def safe_message(error: BaseException) -> str:
    """What may be shown or logged of any failure."""
    return str(error) if isinstance(error, MedGateError) else unforeseen(error)
