"""Pages of the audit log, newest first. A page takes a bounded time, however long the log is."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from medgate.audit.event import Event
from medgate.audit.report import Kind, kind_of
from medgate.store.database import Database
from medgate.store.tables import audit_patients, audit_rows

ROWS_PER_SEARCH = 100_000

# An officer's own reading, which would otherwise fill the first page as they browse.
_LOOKUPS = frozenset(
    {"audit.browse", "audit.report", "break-glass.list", "consent.list", "patient.find"}
)
_SIGNS: dict[Kind | None, list[str]] = {
    "refusal": ['deny"'],
    "transmission": ['host":'],
    "failure": ['not-found"', 'error"'],
}
_ENTRY = audit_rows.c.entry
_decode = msgspec.json.Decoder(Event).decode


@dataclass(frozen=True)
class Filter:
    patient_id: str = ""
    subject: str = ""
    """Any part of it, in any case."""
    action: str = ""
    """Any part of it, in any case."""
    role: str = ""
    kind: Kind | None = None
    audit_id: str = ""
    glass_break: str = ""
    since: datetime | None = None
    until: datetime | None = None
    lookups: bool = False

    def matches(self, event: Event) -> bool:
        return (
            self.subject.lower() in event.subject.lower()
            and self.action.lower() in event.action.lower()
            and self.role in ("", event.role)
            and self.audit_id in ("", event.id)
            and self.glass_break in ("", *event.glass_breaks)
            and (self.kind is None or self.kind == kind_of(event))
            and (self.lookups or event.action not in _LOOKUPS)
        )

    def sieve(self, like_ignores_case: bool) -> Iterator[ColumnElement[bool]]:
        """What the text of a row that matches must hold, so that the database skips the rest."""
        # Lowering each row first would take five times as long.
        in_any_case = _ENTRY.contains if like_ignores_case else _ENTRY.icontains
        for part in (self.subject, self.action):
            # Both databases fold the case of ASCII letters alone.
            if part and part.isascii():
                yield in_any_case(_written(part), autoescape=True)
        for whole in filter(None, (self.role, self.audit_id, self.glass_break)):
            yield _ENTRY.contains(_written(whole), autoescape=True)
        if signs := _SIGNS.get(self.kind):
            yield or_(*map(_ENTRY.contains, signs))


@dataclass(frozen=True)
class Page:
    events: list[Event]
    before: int | None
    """Where to go on from, or None at the end. A page may be short, or empty, before the end."""
    rows: int
    """In the whole log."""


def page(database: Database, tenant: str, wanted: Filter, before: int | None, limit: int) -> Page:
    with database.reading() as connection:
        rows = connection.scalar(select(func.max(audit_rows.c.sequence)).filter_by(tenant=tenant))
        rows = rows or 0
        first = first_from(connection, tenant, rows, wanted.since) if wanted.since else 1
        end = first_from(connection, tenant, rows, wanted.until) if wanted.until else rows + 1
        end = min(end, before or end)
        query, order = select(_ENTRY).filter_by(tenant=tenant), audit_rows.c.sequence
        if wanted.patient_id:
            start, order = first, audit_patients.c.sequence
            same_row = and_(audit_patients.c.tenant == tenant, order == audit_rows.c.sequence)
            query = query.join(audit_patients, same_row).filter_by(patient_id=wanted.patient_id)
        else:
            start = max(first, end - ROWS_PER_SEARCH)
        sieve = wanted.sieve(like_ignores_case=not database.is_postgres)
        query = query.where(order >= start, order < end, *sieve).order_by(order.desc())
        events: list[Event] = []
        with connection.execute(query, execution_options={"yield_per": 500}) as found:
            for event in filter(wanted.matches, map(_decode, found.scalars())):
                if len(events) == limit:
                    return Page(events, events[-1].sequence, rows)
                events.append(event)
    return Page(events, start if start > first else None, rows)


def first_from(connection: Connection, tenant: str, rows: int, moment: datetime) -> int:
    """The first row at or after a moment. Stamped under the chain's lock, rows are in order."""

    def time_of(sequence: int) -> datetime:
        # The next one, if this one has been taken out of the log.
        query = select(_ENTRY).filter_by(tenant=tenant).where(audit_rows.c.sequence >= sequence)
        entry = connection.execute(query.order_by(audit_rows.c.sequence).limit(1)).scalar_one()
        return datetime.fromisoformat(_decode(entry).time)

    return 1 + bisect_left(range(1, rows + 1), moment, key=time_of)


def _written(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]
