"""The audit log: browse it, verify it, and account for one patient's disclosures."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Path, Response
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from medgate.audit.browsing import Filter
from medgate.audit.event import Outcome
from medgate.audit.report import Entry, Kind, kind_of
from medgate.audit.spreadsheet import spreadsheet
from medgate.audit.verification import BrokenChainError
from medgate.server.portal.shapes import Asked, Moment, OfPatient, Person, Text
from medgate.server.services import WithCaller, WithServices

_LAST_ROW = 2**63 - 1

router = APIRouter()


class AuditSearch(Asked):
    patient_id: Text = ""
    subject: Text = Field("", description="Any part of it.")
    action: Text = Field("", description="Any part of it.")
    role: Text = ""
    kind: Kind | None = None
    audit_id: Text = ""
    glass_break: Text = ""
    since: Moment | None = None
    until: Moment | None = None
    lookups: bool = Field(False, description="Include officers' own reading.")
    before: int | None = Field(None, ge=1, le=_LAST_ROW, description="From the page before.")
    limit: int = Field(50, ge=1, le=200)


class AuditRow(BaseModel):
    id: str
    sequence: int
    time: str
    kind: Kind
    subject: str
    role: str
    purpose: str
    destination: str
    model: str | None
    host: str | None
    account: str | None
    action: str
    outcome: Outcome
    people: list[Person]
    patient_count: int
    policy_version: int | None
    rules: list[str]
    consents: list[str]
    withheld: dict[str, int]
    fields_removed: list[str]
    fields_changed: list[str]
    glass_breaks: list[str]
    has_payload: bool


class AuditPage(BaseModel):
    rows: list[AuditRow]
    before: int | None = Field(description="Null at the end. A page before it may be empty.")
    total: int


class Verified(BaseModel):
    rows: int | None
    fault: str | None


class SentRequest(BaseModel):
    body: str


class Accounting(OfPatient):
    since: Moment | None = None


class Recipient(BaseModel):
    times: int
    latest: Entry


@router.post("/audit/search")
def search_audit(asked: AuditSearch, officer: WithCaller, services: WithServices) -> AuditPage:
    """Newest first. Each call looks through a bounded stretch of the log."""
    wanted = Filter(**asked.model_dump(exclude={"before", "limit"}))
    page, shown = services.oversight.browse(officer, wanted, asked.before, asked.limit)
    known = services.oversight.identities(officer, {one for ids in shown for one in ids})
    rows = [
        AuditRow(
            **asdict(event),
            kind=kind_of(event),
            people=[Person.of(one, known.get(one)) for one in ids],
            patient_count=len(event.patients),
            has_payload=bool(event.host and event.payload_mac),
        )
        for event, ids in zip(page.events, shown, strict=True)
    ]
    return AuditPage(rows=rows, before=page.before, total=page.rows)


@router.post("/audit/verify")
def verify_audit(officer: WithCaller, services: WithServices) -> Verified:
    try:
        return Verified(rows=services.oversight.verify(officer), fault=None)
    except BrokenChainError as error:
        return Verified(rows=None, fault=str(error))


@router.get("/audit/{sequence}/payload")
def sent_request(
    sequence: Annotated[int, Path(ge=1, le=_LAST_ROW)], officer: WithCaller, services: WithServices
) -> SentRequest:
    """What a row's request to a model or web search held."""
    _, body = services.oversight.payload(officer, sequence)
    return SentRequest(body=body.decode(errors="replace"))


@router.post("/disclosures")
def disclosures(asked: Accounting, officer: WithCaller, services: WithServices) -> list[Recipient]:
    """Who has had a patient's record or been refused it, the most frequent first."""
    alike = defaultdict(list)
    for entry in services.oversight.disclosures(officer, asked.patient_id, asked.since).entries:
        if entry.kind not in ("administration", "failure"):
            alike[entry.kind, entry.recipient, entry.host, entry.emergency].append(entry)
    groups = sorted(alike.values(), key=len, reverse=True)
    return [Recipient(times=len(entries), latest=entries[-1]) for entries in groups]


@router.post(
    "/disclosures/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def export_disclosures(asked: Accounting, officer: WithCaller, services: WithServices) -> Response:
    """Every row about a patient."""
    report = services.oversight.disclosures(officer, asked.patient_id, asked.since)
    headers = {"Content-Disposition": 'attachment; filename="disclosures.csv"'}
    return Response(spreadsheet(report), media_type="text/csv", headers=headers)
