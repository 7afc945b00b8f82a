"""One request's way through the gate. However it ends, it leaves one audit row."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from types import TracebackType
from typing import NamedTuple, Self, TypeVar

from medgate.audit.event import AuditSink, Event, Outcome
from medgate.errors import DeniedError, MedGateError, NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.references import literal_key, subject_of
from medgate.fhir.resource import key_of
from medgate.gate.release import Explanation, Release
from medgate.gate.shaping import Shaper
from medgate.policy.caller import Caller
from medgate.policy.consent import Consent, consents_in
from medgate.policy.permit import Permit, permit
from medgate.policy.provisions import Directive
from medgate.policy.repositories import ConsentRepository, PolicyRepository
from medgate.policy.rules import may_identify
from medgate.policy.view import view_for
from medgate.sources.router import Router
from medgate.sources.together import together

Value = TypeVar("Value")

CHARTS_AT_ONCE = 5

_OUTCOMES: dict[type[BaseException], Outcome] = {DeniedError: "deny", NotFoundError: "not-found"}


@dataclass(frozen=True)
class Parts:
    """What the gate is built from."""

    charts: Router
    policies: PolicyRepository
    consents: ConsentRepository
    shaper: Shaper
    audit: AuditSink


class Permitted(NamedTuple):
    whole: Chart
    chart: Chart
    permit: Permit
    glass_break: str | None


class Passage:
    def __init__(self, parts: Parts, caller: Caller, action: str) -> None:
        self._parts, self.caller = parts, caller
        self.event = Event.by(caller, action)
        self._withheld: Counter[str] = Counter()
        self._recorded = False

    def __enter__(self) -> Self:
        try:
            self._rulebook = self._parts.policies.current(self.caller.tenant)
            self.charts = self._parts.charts.naming(self.caller.tenant, self.caller.upstream)
            """The sources, as this request's headers narrow them. Read no others."""
        except Exception as error:
            self.__exit__(type(error), error, None)
            raise
        self._view = view_for(self._rulebook.policy, self.caller)
        self.event.policy_version = self._rulebook.version
        self.event.rules = list(self._view.rules)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if kind is not None and not self._recorded:
            if self.event.outcome != "deny":
                self.event.outcome = _OUTCOMES.get(kind, "error")
            audit_id = self._parts.audit.record(self.event)
            if isinstance(error, MedGateError):
                error.audit_id = audit_id

    def decide(self, needs: Collection[str] = ()) -> None:
        """Refuse, before anything is read, a caller who may have none of the types it needs."""
        caller, view = self.caller, self._view
        if not any(map(caller.covers, needs or ["Patient"])):
            raise DeniedError("The credential's scopes do not cover this.")
        allowed = [kind for kind in needs if view.fields_for(kind) is not None]
        if not view.reads_anything or (needs and not allowed):
            raise DeniedError(
                f"No rule lets the role {caller.role} have this for {caller.purpose}."
            )

    @property
    def may_identify(self) -> bool:
        return may_identify(self._rulebook.policy, self.caller)

    @property
    def may_break_glass(self) -> bool:
        return self._view.break_glass

    def absent(self) -> NotFoundError:
        """The one reply for a patient who does not exist and for one who is hidden."""
        hint = " If consent has closed the chart, you can break the glass in an emergency."
        absent = "There is no such patient, or none that this credential may see."
        return NotFoundError(absent + hint * self.may_break_glass)

    @property
    def takes_all(self) -> bool:
        """Whether policy gives this caller every record as it is."""
        view = self._view
        return view.is_whole and not (view.categories or view.opt_in or view.deidentify != "none")

    def require_identity(self) -> None:
        if not self.may_identify:
            raise DeniedError(
                "This credential cannot look a patient up by name, birth date or real id. "
                "Find patients by clinical criteria, and use the ids that are returned."
            )

    def read(self, patient_id: str, brief: bool = False) -> Chart:
        """The whole chart behind a real id, or behind a pseudonym issued to this caller."""
        real_id = self._parts.shaper.patient_behind(self.caller, patient_id)
        if real_id is None:
            self.require_identity()
        chart = self.fetch(real_id or self.charts.meant(patient_id), brief)
        if chart is None:
            raise self.absent()
        return chart

    def fetch(self, patient_id: str, brief: bool = False) -> Chart | None:
        """`brief`: only the Patient and the Conditions will be looked at."""
        charts, tenant = self.charts, self.caller.tenant
        if not self.caller.reaches(patient_id) and charts.to_fetch(tenant, [patient_id]):
            self.event.outcome = "deny"
            raise self.absent()
        if not (brief and self.takes_all):
            return charts.chart(tenant, patient_id)
        chart = charts.brief(tenant, patient_id)
        # Labels pass along links, so nothing can be withheld rightly from part of a chart.
        if chart and charts.is_live(chart) and self.permit(chart)[0].scope:
            return charts.chart(tenant, patient_id)
        return chart

    def fetch_all(self, patient_ids: Sequence[str], brief: bool) -> list[Chart | None]:
        """A few at a time, if a server must be waited for."""
        at_once = CHARTS_AT_ONCE if self.charts.has_live(self.caller.tenant) else 1
        return together((partial(self.fetch, one, brief) for one in patient_ids), at_once)

    def permitted(self, whole: Chart) -> Permitted | None:
        """What this caller may have of a chart, if anything. Nothing is noted for the audit row."""
        granted, glass_break = self.permit(whole)
        return (
            None if granted.chart is None else Permitted(whole, granted.chart, granted, glass_break)
        )

    def withhold(self, whole: Chart, at_most: Permit | None = None) -> Permitted:
        """The same, noted for the audit row. To the caller a refused chart looks absent."""
        granted, glass_break = self.permit(whole, at_most)
        if granted.chart is None:
            self.event.outcome = "deny"
            self._note_patient(whole, granted)
            raise self.absent()
        return self.note(Permitted(whole, granted.chart, granted, glass_break))

    def note(self, permitted: Permitted) -> Permitted:
        event, granted = self.event, permitted.permit
        self._note_patient(permitted.whole, granted)
        for kind, causes in granted.withheld.items():
            self._withheld[kind] += sum(causes.values())
            for cause, count in causes.items():
                event.withheld[f"{kind}: {cause}"] = (
                    event.withheld.get(f"{kind}: {cause}", 0) + count
                )
        event.fields_removed = sorted({*event.fields_removed, *granted.fields_removed})
        event.fields_changed = sorted({*event.fields_changed, *granted.fields_changed})
        if permitted.glass_break:
            event.glass_breaks.append(permitted.glass_break)
        if permitted.chart is not permitted.whole or granted.needs_shaping:
            event.outcome = "filter"
        return permitted

    def shape(self, permitted: Permitted) -> Chart:
        whole, chart, granted, _ = permitted
        return self._parts.shaper.shape(self.caller, whole, granted, chart)

    def release(self, value: Value) -> Release[Value]:
        self._recorded = True
        audit_id = self._parts.audit.record(self.event)
        caller, view = self.caller, self._view
        explanation = Explanation(
            caller.role,
            caller.purpose,
            caller.destination,
            view.rules,
            deidentified=view.deidentify != "none",
            withheld=dict(self._withheld) if view.explain_counts else None,
        )
        return Release(value, explanation, audit_id)

    def _note_patient(self, chart: Chart, granted: Permit) -> None:
        if chart.patient_id is not None and chart.patient_id not in self.event.patients:
            self.event.patients.append(chart.patient_id)
        self.event.consents = sorted({*self.event.consents, *granted.consents})

    def permit(self, whole: Chart, at_most: Permit | None = None) -> tuple[Permit, str | None]:
        """The decision on a chart, refused or not, and the emergency access that bore on it."""
        parts, caller, rulebook = self._parts, self.caller, self._rulebook
        consents: list[Consent | Directive] = []
        glass_break = None
        if whole.patient_id is not None:
            same_person = [whole, *self.charts.linked(caller.tenant, whole)]
            ids = [chart.patient_id for chart in same_person if chart.patient_id]
            consents += parts.consents.consents(caller.tenant, ids)
            consents += (found for chart in same_person[1:] for found in consents_in(chart))
            # A credential for a record that was merged away follows it to the survivor.
            merged = {chart.patient_id for chart in same_person if not chart.resources}
            if caller.patients and caller.patients & merged:
                caller = replace(caller, patients=caller.patients | {whole.patient_id})
            if self._view.break_glass:
                glass_break = parts.consents.glass_break(caller, whole.patient_id)
        policy, labeller, now = rulebook.policy, rulebook.labeller, datetime.now(UTC)
        own = _without_strays(whole)
        granted = permit(own, caller, policy, consents, labeller, now, bool(glass_break), at_most)
        return granted, glass_break


def _without_strays(chart: Chart) -> Chart:
    """A source can be wrong about whose a record is, so each subject is checked again here."""
    if not (strays := _strays(chart)):
        return chart
    return replace(
        chart,
        resources={key: one for key, one in chart.resources.items() if key not in strays},
        documents={key: one for key, one in chart.documents.items() if key not in strays},
    )


@per_chart
def _strays(chart: Chart) -> frozenset[str]:
    own = key_of(chart.patient) if chart.patient else None
    subjects = {key: literal_key(subject_of(one) or "") for key, one in chart.resources.items()}
    return frozenset(key for key, subject in subjects.items() if subject not in (None, own))
