"""An accounting of one patient's disclosures. It says nothing of any other patient."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import select

from medgate.audit.event import Event, Outcome
from medgate.audit.log import AuditLog
from medgate.audit.verification import BrokenChainError
from medgate.errors import NotFoundError
from medgate.sources.interface import ChartSource
from medgate.store.database import Database
from medgate.store.tables import audit_patients

Kind = Literal["disclosure", "transmission", "refusal", "failure", "administration"]

_ADMINISTRATION = frozenset(
    {"audit", "break-glass", "consent", "key", "policy"}
    | {"user", "session", "source", "store", "patient"}
)


def kind_of(event: Event) -> Kind:
    """An action that is not known here counts as a disclosure, so that none goes unreported."""
    if event.outcome == "deny":
        return "refusal"
    if event.outcome in ("not-found", "error"):
        return "failure"
    if event.action.partition(".")[0] in _ADMINISTRATION:
        return "administration"
    return "transmission" if event.host else "disclosure"


@dataclass(frozen=True, slots=True)
class Entry:
    sequence: int
    time: str
    kind: Kind
    action: str
    outcome: Outcome
    subject: str
    role: str
    purpose: str
    destination: str
    model: str | None
    host: str | None
    emergency: bool

    @property
    def recipient(self) -> str:
        holder = f"{self.subject} ({self.role}, {self.purpose}, {self.destination})"
        return f"model {self.model} for {holder}" if self.model else holder


@dataclass(frozen=True)
class Report:
    patient_id: str
    linked_ids: list[str]
    since: datetime | None
    entries: list[Entry]

    def lines(self) -> Iterator[str]:
        linked = f" (linked: {', '.join(self.linked_ids)})" if self.linked_ids else ""
        since = f", since {self.since:%Y-%m-%d %H:%M:%S}" if self.since else ""
        yield f"Disclosures of patient {self.patient_id}{linked}{since}. Times are UTC."
        disclosed = (one.recipient for one in self._of("disclosure"))
        sent = (f"{one.host}, by {one.recipient}" for one in self._of("transmission"))
        refused = (one.recipient for one in self._of("refusal"))
        for title, names in (
            ("Disclosures", disclosed),
            ("Requests sent to models and web search", sent),
            ("Refusals", refused),
        ):
            counts = Counter(names)
            yield from ("", f"{title}: {counts.total():,}")
            yield from (f"{count:>9,}  {name}" for name, count in counts.most_common())
        if self.entries:
            yield from ("", f"{'Row':>9}  {'Time':<19}  What happened")
        for entry in self.entries:
            time = entry.time[:19].replace("T", " ")
            yield f"{entry.sequence:>9}  {time}  {_sentence(entry)}"

    def _of(self, kind: Kind) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry.kind == kind)


def accounting(
    log: AuditLog, charts: ChartSource, tenant: str, patient_id: str, since: datetime | None
) -> Report:
    """A record that was merged away or linked is accounted for with the others of its person."""
    chart = charts.chart(tenant, patient_id)
    # A mistyped id must not read as a patient whom no one has looked at.
    if chart is None and not any(log.links(tenant, patient_id)):
        raise NotFoundError("There is no patient with that id, in the store or in the log.")
    patient_id = str(chart.patient_id) if chart else patient_id
    linked = [str(other.patient_id) for other in charts.linked(tenant, chart)] if chart else []
    entries, own = {}, set[str]()
    for link in heapq.merge(*(log.links(tenant, one) for one in (patient_id, *linked))):
        event = link.event
        # A row about several patients may name another's emergency.
        if event.action == "break-glass":
            own.update(event.glass_breaks)
        if since is None or datetime.fromisoformat(event.time) >= since:
            entries[link.sequence] = _entry(event, not own.isdisjoint(event.glass_breaks))
    return Report(patient_id, linked, since, list(entries.values()))


def verify_index(log: AuditLog, database: Database, tenant: str, rows: int) -> None:
    """Reports are drawn from an index that the chain does not cover, so compare the two."""
    columns = audit_patients.c
    indexed = select(columns.sequence, columns.patient_id).filter_by(tenant=tenant)
    # Equal sums of keyed hashes mean equal sets, with neither one held in memory.
    with database.reading() as connection:
        listed = connection.execute(indexed.where(columns.sequence <= rows))
        in_index = sum(hash(f"{sequence} {patient_id}") for sequence, patient_id in listed)
    in_chain = sum(
        hash(f"{link.sequence} {patient_id}")
        for link in log.links(tenant)
        if link.sequence <= rows
        for patient_id in set(link.event.patients)
    )
    if in_index != in_chain:
        raise BrokenChainError(
            "The rows are whole, but their index by patient was changed, so a report may be wrong."
        )


def _entry(event: Event, emergency: bool) -> Entry:
    return Entry(
        event.sequence,
        event.time,
        kind_of(event),
        event.action,
        event.outcome,
        event.subject,
        event.role,
        event.purpose,
        event.destination,
        event.model,
        event.host,
        emergency,
    )


def _sentence(entry: Entry) -> str:
    happened = {
        "disclosure": "disclosed, filtered, to" if entry.outcome == "filter" else "disclosed to",
        "transmission": f"sent to {entry.host} by",
        "refusal": f"blocked on its way to {entry.host} from" if entry.host else "refused to",
        "failure": "nothing was released to",
        "administration": "done by",
    }[entry.kind]
    return f"{entry.action}: {happened} {entry.recipient}{', in an emergency' * entry.emergency}"
