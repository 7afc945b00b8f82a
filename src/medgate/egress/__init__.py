"""The only maker of HTTP clients, and the second check on whatever leaves through them."""

from medgate.egress.failures import UpstreamError
from medgate.egress.watch import BlockedError, Outgoing, Watch

__all__ = ["BlockedError", "Outgoing", "UpstreamError", "Watch"]
