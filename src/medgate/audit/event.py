"""What one audit row says. It holds ids and counts, never a name or the text of a query."""

from typing import Literal, Protocol, Self

import msgspec

from medgate.policy.caller import Caller

Outcome = Literal["allow", "filter", "deny", "not-found", "error"]


class Event(msgspec.Struct, omit_defaults=True, kw_only=True):
    id: str = ""
    sequence: int = 0
    time: str = ""
    tenant: str
    subject: str
    role: str
    purpose: str
    destination: str
    model: str | None = None
    action: str
    outcome: Outcome
    patients: list[str] = []
    policy_version: int | None = None
    rules: list[str] = []
    consents: list[str] = []
    withheld: dict[str, int] = {}
    fields_removed: list[str] = []
    fields_changed: list[str] = []
    glass_breaks: list[str] = []
    host: str | None = None
    """Where an outgoing request went."""
    account: str | None = None
    """The user whose account was changed, or the id of the key that was."""
    payload_mac: str | None = None
    """Ties the row to its payload, which is kept apart and can be erased."""

    @classmethod
    def by(cls, caller: Caller, action: str, outcome: Outcome = "allow") -> Self:
        return cls(
            tenant=caller.tenant,
            subject=caller.subject,
            role=caller.role,
            purpose=caller.purpose,
            destination=caller.destination,
            model=caller.model,
            action=action,
            outcome=outcome,
        )


class AuditSink(Protocol):
    def record(self, event: Event, payload: bytes | None = None) -> str:
        """Return the row's id once it is durable, or raise."""
