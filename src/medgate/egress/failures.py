"""How a source's own server fails."""

from medgate.errors import MedGateError


class UpstreamError(MedGateError):
    """A source could not be read. The message holds no id or text of a record."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RefusedError(UpstreamError):
    """The server will not answer this request, however often it is asked."""
