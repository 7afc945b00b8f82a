"""Results over time, with their units and reference ranges."""

from hashlib import blake2b
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from medgate.chat.gatekeeper.entries import Entry, grouped, index_of
from medgate.chat.gatekeeper.results import is_abnormal, series_of
from medgate.chat.gatekeeper.rows import status_of
from medgate.errors import NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.plotting import Figure, figures_of
from medgate.server.services import WithCaller, WithServices
from medgate.server.workspace.items import Cited, PatientId, place_of

router = APIRouter()

RECENT_POINTS = 12


class TrendPoint(Cited):
    date: str
    at: str = Field(description="An instant. Without a recorded time, the day's start in UTC.")
    value: str = Field(description='As written, such as "120/80", "1:320" or "positive".')
    reference_range: str
    flag: str
    abnormal: bool
    status: str = Field(description="Empty for a final result.")
    figures: list[Figure] = Field(description="Two for a blood pressure, and none for words.")


class Trend(BaseModel):
    id: str
    name: str
    topic: str
    unit: str = Field(description="A test has one trend for each unit that it was reported in.")
    count: int
    points: list[TrendPoint] = Field(description="The latest, oldest first.")


class Trends(BaseModel):
    trends: list[Trend] = Field(description="The last measured first, each with 12 points.")


@router.get("/chart/trends")
def trends(patient_id: PatientId, caller: WithCaller, services: WithServices) -> Trends:
    def compose(chart: Chart) -> Trends:
        return Trends(trends=[_trend(chart, one, RECENT_POINTS) for one in _series(chart)])

    return services.view(caller, "trends", patient_id, compose)


@router.get("/chart/trend")
def trend(
    patient_id: PatientId,
    trend_id: str,
    caller: WithCaller,
    services: WithServices,
    limit: Annotated[int, Query(ge=1, le=25_000)] = 2000,
) -> Trend:
    def compose(chart: Chart) -> Trend:
        if trend_id not in _series(chart):
            raise NotFoundError("The chart has no such trend.")
        return _trend(chart, trend_id, limit)

    return services.view(caller, "trends", patient_id, compose)


@per_chart
def _series(chart: Chart) -> dict[str, list[Entry]]:
    """By an id that is fit for a URL, newest first. A relative's or a fetus's results stay out."""
    results = [
        entry
        for entry in index_of(chart).entries.values()
        if entry.fact.kind == "result" and entry.fact.date and entry.fact["value"]
        if not entry.fact["about"] and not index_of(chart).parts_of(entry)
    ]
    series = {}
    for test in series_of(results):
        for run in grouped(test, lambda entry: entry.fact["unit"]):
            fact = run[0].fact
            named = repr((fact.name.lower(), fact.codes[:1], fact["unit"])).encode()
            series[blake2b(named, key=chart.handle.encode(), digest_size=8).hexdigest()] = run
    return series


def _trend(chart: Chart, trend_id: str, most: int) -> Trend:
    run = _series(chart)[trend_id]
    return Trend(
        id=trend_id,
        name=run[0].fact.name,
        topic=run[0].topic,
        unit=run[0].fact["unit"],
        count=len(run),
        points=[_point(chart, entry) for entry in reversed(run[:most])],
    )


def _point(chart: Chart, entry: Entry) -> TrendPoint:
    fact = entry.fact
    return TrendPoint(
        date=fact.date,
        at=fact.at.isoformat(),
        value=fact["value"],
        reference_range=fact["reference_range"],
        flag=fact["flag"],
        abnormal=is_abnormal(entry),
        status=status_of(fact),
        figures=figures_of(chart.resources[fact.key]),
        **place_of(chart, entry),
    )
