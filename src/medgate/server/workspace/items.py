"""What every item of the workspace has: its place in the graph, and the page that holds it."""

from typing import Annotated, TypedDict

from fastapi import Query
from pydantic import BaseModel, Field

from medgate.chat.gatekeeper.entries import Entry
from medgate.fhir.chart import Chart
from medgate.graph.quotes import Quoter

PatientId = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]+$")]


class Cited(BaseModel):
    node_id: str | None = Field(description="Its node in the graph, or else its visit's.")
    pdf: str
    page: int
    quote: str = Field(description="The words to highlight on the page. It may be empty.")
    source: str = Field(description="The page's title, as a citation shows it.")


class Place(TypedDict):
    node_id: str | None
    pdf: str
    page: int
    quote: str
    source: str


def place_of(chart: Chart, entry: Entry) -> Place:
    source = entry.source
    return Place(
        node_id=next(iter(entry.node_ids), None),
        pdf=source.pdf,
        page=source.page,
        quote=Quoter([chart]).of_fact(entry.fact, source),
        source=source.title,
    )
