"""Where the records come from, and how far indexing has got."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from medgate.server.services import WithCaller, WithServices

router = APIRouter(prefix="/sources")


class SourceOverview(BaseModel):
    name: str
    kind: Literal["files", "live", "synced", "sql"] = "files"
    state: Literal["imported", "live", "never-synced", "unfinished", "failed", "synced"]
    patients: int | None = Field(None, description="Of those whose records are stored.")
    address: str | None = None
    synced: float | None = None
    failure: str | None = None
    counts: dict[str, int] = Field({}, description="What the last sync did.")


class IndexingProgress(BaseModel):
    charts: int
    charts_pending: int
    documents: int
    vectors_pending: int


@router.get("")
def list_sources(officer: WithCaller, services: WithServices) -> list[SourceOverview]:
    held, connected = services.oversight.sources(officer)
    found = {
        one.name: vars(one) | {"state": "unfinished" if one.is_incomplete else "imported"}
        for one in held
    }
    for status in connected:
        found[status.name] = found.get(status.name, {}) | vars(status)
    return [SourceOverview(**fields) for fields in found.values()]


@router.get("/indexing")
def indexing_progress(officer: WithCaller, services: WithServices) -> IndexingProgress:
    return IndexingProgress(**vars(services.searcher.progress(officer.tenant)))
