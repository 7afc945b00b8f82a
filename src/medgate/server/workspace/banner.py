"""Who the open patient is, and what must never be out of sight."""

from datetime import date
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from medgate.chat.events import Candidate
from medgate.chat.gatekeeper.allergies import says_none_known
from medgate.chat.gatekeeper.entries import Entry, index_of
from medgate.chat.gatekeeper.rows import is_current, status_of
from medgate.fhir.chart import Chart
from medgate.fhir.dates import moment, years_between
from medgate.fhir.identity import Identity
from medgate.policy.view import view_for
from medgate.server.services import WithCaller, WithServices
from medgate.server.workspace.items import Cited, PatientId, place_of

router = APIRouter()

AllergyState = Literal["recorded", "none-known", "none-recorded", "not-permitted"]


class Allergy(Cited):
    name: str
    status: str
    current: bool = Field(description="False if it is resolved, inactive or refuted.")
    criticality: str
    reaction: str


class Unread(Cited):
    name: str
    date: str
    reason: str


class Banner(Candidate):
    age: int | None = Field(description="In whole years. It stops at death.")
    deceased: bool
    death_date: str | None
    allergy_state: AllergyState = Field(
        description="`none-known` is a recorded statement, and `none-recorded` is silence."
    )
    allergies: list[Allergy] = Field(
        description="Current and critical ones first. With `none-known`, the statements."
    )
    unread: list[Unread] = Field(description="Attachments and records that could not be read.")
    incomplete: bool = Field(description="An import has not finished, so records may be missing.")
    glass_broken: bool = Field(description="Your emergency access to this chart is in force.")


@router.get("/chart/banner")
def banner(patient_id: PatientId, caller: WithCaller, services: WithServices) -> Banner:
    gate = services.gate
    view = view_for(gate.policy_for(caller), caller)
    kind = "AllergyIntolerance"
    sees_allergies = caller.covers(kind) and view.fields_for(kind) is not None

    def compose(chart: Chart) -> Banner:
        broken = view.break_glass and gate.parts.consents.glass_break(caller, str(chart.patient_id))
        return _banner(chart, sees_allergies, bool(broken))

    return services.view(caller, "banner", patient_id, compose, ["Patient"])


def _banner(chart: Chart, sees_allergies: bool, glass_broken: bool) -> Banner:
    index, who = index_of(chart), Identity.of(str(chart.patient_id), chart.patient or {})
    died = index.patient.fact["deceased"] if index.patient else ""
    state, allergies = _allergies(index.of("allergies"))
    return Banner(
        patient_id=who.patient_id,
        name=who.name,
        birth_date=who.birth_date,
        sex=who.sex,
        mrn=who.mrn,
        age=_age(who.birth_date, died),
        deceased=bool(died),
        death_date=died[:10] if moment(died) else None,
        allergy_state=state if sees_allergies else "not-permitted",
        allergies=[
            Allergy(
                name=entry.fact.name,
                status=status_of(entry.fact),
                current=is_current(entry.fact),
                criticality=entry.fact["criticality"],
                reaction=entry.fact["reaction"],
                **place_of(chart, entry),
            )
            for entry in allergies
        ],
        unread=[
            Unread(name=entry.fact.name, date=entry.fact.date, reason=why, **place_of(chart, entry))
            for key, entry in index.entries.items()
            if entry.fact.unreadable or key in chart.documents
            for why in _why_unread(chart, entry)
        ],
        incomplete=chart.incomplete,
        glass_broken=glass_broken,
    )


def _age(birth_date: str | None, died: str) -> int | None:
    """Exact even past 89: the gate leaves a birth date only for those who may know it."""
    born, death = moment(birth_date), moment(died)
    if born is None or (died and death is None):
        return None
    years = years_between(born.date(), death.date() if death else date.today())
    return years if years >= 0 else None


def _allergies(entries: list[Entry]) -> tuple[AllergyState, list[Entry]]:
    """A statement that none is known never cancels an allergy."""
    recorded = [entry for entry in entries if not says_none_known(entry)]
    recorded.sort(key=lambda one: (not is_current(one.fact), one.fact["criticality"] != "high"))
    if recorded:
        return "recorded", recorded
    statements = [entry for entry in entries if is_current(entry.fact)]
    return "none-known" if statements else "none-recorded", statements


def _why_unread(chart: Chart, entry: Entry) -> list[str]:
    reasons = [document.unread for document in chart.documents.get(entry.fact.key, ())]
    return [*filter(None, reasons), *["the record is malformed"] * entry.fact.unreadable]
