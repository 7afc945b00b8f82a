"""The REST API."""

from collections.abc import AsyncIterable
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field

from medgate.chat.events import Question, TraversedEdge
from medgate.chat.models import ModelInfo
from medgate.fhir.resource import encode
from medgate.graph import build_graph, graph_view
from medgate.graph.view import DEFAULT_LIMIT
from medgate.server.services import WithCaller, WithServices

MAX_GRAPH_NODES = 25_000
MAX_GRAPH_CHARTS = 100

router = APIRouter(prefix="/api")


class ModelList(BaseModel):
    models: list[ModelInfo]


class NodeSource(BaseModel):
    pdf: str
    page: int


class GraphNode(BaseModel):
    id: str
    type: str
    label: str
    color: str
    size: int
    metadata: dict[str, Any]
    abnormal: bool | None = Field(None, description="Of a result.")
    source_pdf: str | None = None
    source_page: int | None = None
    quote: str | None = Field(None, description="The words to highlight on `source_page`.")
    sources: list[NodeSource] | None = Field(None, description="All, if there are several.")


class GraphView(BaseModel):
    nodes: list[GraphNode]
    edges: list[TraversedEdge]
    truncated: bool
    total_nodes: int


class Emergency(BaseModel):
    patient_id: str
    reason: str


class EmergencyAccess(BaseModel):
    id: str
    expires: float


def _admitted(question: Question, caller: WithCaller, services: WithServices) -> Question:
    services.chat.check(caller, question)
    return question


@router.post("/query", response_class=EventSourceResponse)
async def query(
    question: Annotated[Question, Depends(_admitted)], caller: WithCaller, services: WithServices
) -> AsyncIterable[ServerSentEvent]:
    """Ask about a patient. The stream ends with one `final_response` or one `error`."""
    async with aclosing(services.chat.ask(caller, question)) as events:
        async for event in events:
            yield ServerSentEvent(event=event.type, data=event)


@router.get("/models")
def models(_: WithCaller, services: WithServices) -> ModelList:
    return ModelList(models=services.chat.models.list())


# The model only describes the reply: to build thousands of them would double its time.
@router.get("/graph", response_model=GraphView)
def graph(
    caller: WithCaller,
    services: WithServices,
    patient_id: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_GRAPH_NODES)] = DEFAULT_LIMIT,
) -> Response:
    """One chart, or else the first charts that the caller may see and the disease references."""
    gate = services.gate
    if patient_id is not None:
        view = services.view(
            caller, "graph", patient_id, lambda one: graph_view(build_graph(one), limit, [one])
        )
    else:
        charts = gate.select(caller, "graph", lambda chart: chart, MAX_GRAPH_CHARTS).value
        shown = [*charts, *gate.library(caller, "graph").value]
        view = graph_view(build_graph(*shown), limit, shown)
        view["truncated"] |= len(charts) == MAX_GRAPH_CHARTS or gate.leaves_out_live(caller)
    return Response(encode(view), media_type="application/json")


@router.get("/pdf/{filename}", response_class=Response)
def pdf(filename: str, caller: WithCaller, services: WithServices) -> Response:
    """The PDF that a citation or a node names. Add `#page=N` to open it at a page."""
    body, download_name = services.gate.pdf(caller, filename).value
    headers = {
        "Content-Disposition": f'inline; filename="{download_name}"',
        # A stricter policy stops a browser's own PDF viewer.
        "Content-Security-Policy": "frame-ancestors 'self'",
    }
    return Response(body, media_type="application/pdf", headers=headers)


@router.post("/break-glass")
def break_glass(
    emergency: Emergency, caller: WithCaller, services: WithServices
) -> EmergencyAccess:
    """Set a patient's consents aside for a limited time. The access is flagged for review."""
    access = services.office.break_glass(caller, emergency.patient_id, emergency.reason)
    return EmergencyAccess(id=access.id, expires=access.expires)
