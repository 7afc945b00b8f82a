"""What a privacy officer may look at. Whatever names a patient is audited before it is returned."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from medgate.audit import browsing, verification
from medgate.audit.event import Event
from medgate.audit.log import AuditLog
from medgate.audit.payloads import read_payload
from medgate.audit.report import Report, accounting, verify_index
from medgate.errors import DeniedError, NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.identity import Identity, identifier_term
from medgate.fhir.typeahead import Typed
from medgate.gate.comparison import Comparison, Viewer
from medgate.gate.consent_record import ChartConsent, RecordedConsent, chart_consents, with_history
from medgate.gate.finder import Finder, inquiry_for
from medgate.gate.office import OFFICERS_ONLY, Office, is_officer
from medgate.policy.caller import Caller
from medgate.sources.interface import ChartSource
from medgate.sources.router import Router
from medgate.store.connections import Connections, SourceStatus
from medgate.store.database import Database
from medgate.store.holdings import Holding, holdings

Value = TypeVar("Value")

MOST_PATIENTS_FOUND = 25
PATIENTS_PER_ROW = 3
_MOST_CONSENT_ROWS = 10_000


def require_officer(caller: Caller, audit: AuditLog) -> None:
    if not is_officer(caller):
        audit.record(Event.by(caller, "portal", "deny"))
        raise DeniedError(OFFICERS_ONLY)


@dataclass(frozen=True)
class Oversight:
    """No policy rule is asked: an officer must find the very patients whom consent hides."""

    office: Office
    audit: AuditLog
    database: Database
    stored_charts: ChartSource
    finder: Finder
    connections: Connections

    def find(self, officer: Caller, query: str) -> list[Identity]:
        """By words of a name, a birth date, a record number or an id."""
        typed = Typed.of(query)
        found = self._charts.identities(officer.tenant, self.finder.terms(officer.tenant, typed))
        found += self._charts.inquire(officer.tenant, inquiry_for(typed))
        shown = typed.ranked(found)[:MOST_PATIENTS_FOUND]
        self._record(officer, "patient.find", patients=[one.patient_id for one in shown])
        return shown

    def identity(self, officer: Caller, patient_id: str) -> Identity | None:
        """The id of a record that was merged away gives its survivor."""
        chart = self._charts.chart(officer.tenant, patient_id)
        if chart is None or chart.patient is None:
            return None
        self._record(officer, "patient.find", patients=[chart.patient_id])
        return Identity.of(str(chart.patient_id), chart.patient)

    def compare(
        self,
        officer: Caller,
        patient_id: str,
        viewers: Sequence[Viewer],
        view: Callable[[Comparison], Value],
    ) -> Value:
        """This shows the officer what the viewers get, so it counts as a disclosure."""
        rulebook = self.office.rulebooks.current(officer.tenant)
        for viewer in viewers:
            self.office.check_names(officer.tenant, (viewer.role,), (viewer.purpose,))
        whole = self._chart(officer, patient_id)
        value = view(Comparison(self.office.gate.parts, rulebook, officer, whole, viewers))
        patients = [whole.patient_id]
        self._record(officer, "compare", patients=patients, policy_version=rulebook.version)
        return value

    def consents(
        self, officer: Caller, patient_id: str
    ) -> tuple[list[RecordedConsent], list[ChartConsent]]:
        """All that the gate reads for a patient, those of linked and merged records included."""
        whole, tenant = self._chart(officer, patient_id), officer.tenant
        charts = [whole, *self._charts.linked(tenant, whole)]
        ids = [str(chart.patient_id) for chart in charts]
        own = self.office.consents.consents(tenant, ids)
        changes = [
            event
            for wanted in (browsing.Filter(one, action="consent.") for one in ids)
            for event in browsing.page(
                self.database, tenant, wanted, None, _MOST_CONSENT_ROWS
            ).events
        ]
        purposes = self.office.rulebooks.current(tenant).policy.purposes
        imported = [one for chart in charts for one in chart_consents(chart, tenant, purposes)]
        listed = [*(one.id for one in own), *(one.key for one in imported)]
        self._record(officer, "consent.list", patients=ids, consents=listed)
        return with_history(own, reversed(changes)), imported

    def browse(
        self, officer: Caller, wanted: browsing.Filter, before: int | None, limit: int
    ) -> tuple[browsing.Page, list[list[str]]]:
        """A page, and for each row the few patients that are to be shown of those it names."""
        page = browsing.page(self.database, officer.tenant, wanted, before, limit)
        shown = [
            [wanted.patient_id] if wanted.patient_id else event.patients[:PATIENTS_PER_ROW]
            for event in page.events
        ]
        if page.events:
            patients = sorted({one for ids in shown for one in ids})
            self._record(officer, "audit.browse", patients=patients)
        return page, shown

    def identities(self, officer: Caller, audited_ids: Collection[str]) -> dict[str, Identity]:
        """Of patients whom the officer has just been shown. No live source is asked for them."""
        found = self.stored_charts.identities(officer.tenant, {*map(identifier_term, audited_ids)})
        return {one.patient_id: one for one in found if one.patient_id in audited_ids}

    def verify(self, officer: Caller) -> int:
        """The number of rows, or BrokenChainError."""
        rows = verification.verify(self.audit, officer.tenant)
        verify_index(self.audit, self.database, officer.tenant, rows)
        self._record(officer, "audit.verify")
        return rows

    def disclosures(self, officer: Caller, patient_id: str, since: datetime | None) -> Report:
        found = accounting(self.audit, self._charts, officer.tenant, patient_id, since)
        self._record(officer, "audit.report", patients=[found.patient_id, *found.linked_ids])
        return found

    def payload(self, officer: Caller, sequence: int) -> tuple[Event, bytes]:
        return read_payload(self.audit, officer, sequence)

    def sources(self, officer: Caller) -> tuple[list[Holding], list[SourceStatus]]:
        return holdings(self.database, officer.tenant), self.connections.statuses(officer.tenant)

    @property
    def _charts(self) -> Router:
        return self.office.gate.parts.charts

    def _chart(self, officer: Caller, patient_id: str) -> Chart:
        if (chart := self._charts.chart(officer.tenant, patient_id)) is None:
            raise NotFoundError("There is no patient with that id.")
        return chart

    def _record(self, officer: Caller, action: str, **details: Any) -> None:
        self.audit.record(replace(Event.by(officer, action), **details))
