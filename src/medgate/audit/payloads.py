"""Reading what was sent to a model or web search, which is itself audited."""

from medgate.audit.event import Event
from medgate.audit.log import AuditLog
from medgate.errors import NotFoundError
from medgate.policy.caller import Caller


def read_payload(log: AuditLog, reader: Caller, sequence: int) -> tuple[Event, bytes]:
    """The row of an outgoing request, and its body."""
    reading = Event.by(reader, "audit.payload")
    try:
        event, body = log.payload(reader.tenant, sequence)
    except NotFoundError:
        reading.outcome = "not-found"
        log.record(reading)
        raise
    reading.patients, reading.payload_mac = event.patients, event.payload_mac
    log.record(reading)
    return event, body
