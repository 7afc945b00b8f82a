"""A chart in order of time."""

from collections import Counter
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from medgate.chat.gatekeeper.entries import TITLES, Entry, index_of
from medgate.chat.gatekeeper.results import is_abnormal
from medgate.chat.gatekeeper.rows import status_of
from medgate.chat.gatekeeper.standing import has_happened
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.facts import Fact
from medgate.fhir.wording import joined
from medgate.server.services import WithCaller, WithServices
from medgate.server.workspace.items import Cited, PatientId, place_of

router = APIRouter()

_MAX_DETAIL = 300
_DETAILS = (
    *("dosage", "chief_complaint", "condition", "conclusion", "diagnosis", "reaction", "reason"),
    *("outcome", "description", "attending_provider", "author", "about"),
)


class TimelineItem(Cited):
    id: str
    topic: str
    date: str = Field(description="A day, a month or a year. Empty if unknown.")
    name: str
    detail: str = Field(description="Its value, dose, reason or finding.")
    status: str = Field(description="Empty where it goes without saying.")
    flag: str = Field(description="Of a result that is not normal.")
    planned: bool
    visit_id: str | None = Field(description="The `id` of its visit.")


class TimelineTopic(BaseModel):
    id: str
    title: str
    count: int


class Timeline(BaseModel):
    items: list[TimelineItem] = Field(description="Newest first, and the undated last.")
    total: int = Field(description="In the topics asked for.")
    topics: list[TimelineTopic] = Field(description="All that the chart has.")


@router.get("/chart/timeline")
def timeline(
    patient_id: PatientId,
    caller: WithCaller,
    services: WithServices,
    topic: Annotated[list[str] | None, Query(description="Only these.")] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
) -> Timeline:
    def compose(chart: Chart) -> Timeline:
        entries, wanted = _entries(chart), set(topic or TITLES)
        counts = Counter(entry.topic for entry in entries)
        chosen = [entry for entry in entries if entry.topic in wanted]
        return Timeline(
            items=[_item(chart, entry) for entry in chosen[offset : offset + limit]],
            total=len(chosen),
            topics=[
                TimelineTopic(id=name, title=title, count=counts[name])
                for name, title in TITLES.items()
                if counts[name]
            ],
        )

    return services.view(caller, "timeline", patient_id, compose)


@per_chart
def _entries(chart: Chart) -> list[Entry]:
    """Within a day, its visits come first."""
    entries = index_of(chart).entries.values()
    shown = (entry for entry in entries if entry.fact.kind not in ("patient", "provider"))
    return sorted(shown, key=lambda one: (one.fact.date, one.topic == "visits"), reverse=True)


def _item(chart: Chart, entry: Entry) -> TimelineItem:
    fact = entry.fact
    return TimelineItem(
        id=fact.key,
        topic=entry.topic,
        date=fact.date,
        name=fact.name,
        detail=_detail(fact),
        status=status_of(fact),
        flag=fact["flag"] if is_abnormal(entry) else "",
        planned=fact.status != "fulfilled" and not has_happened(fact, date.today()),
        visit_id=fact.visit,
        **place_of(chart, entry),
    )


def _detail(fact: Fact) -> str:
    details = (fact[name] for name in _DETAILS if fact[name] != fact.name)
    text = joined([joined([fact["value"], fact["unit"]], " "), *details])
    return text if len(text) <= _MAX_DETAIL else text[:_MAX_DETAIL].rsplit(" ", 1)[0] + " …"
