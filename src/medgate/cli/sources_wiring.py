"""Builds what the gate reads charts through, and the registry of connected sources."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from medgate.cli.wiring import Site
from medgate.sources.live import Belongings, LiveCharts
from medgate.sources.router import Router
from medgate.store.connections import Connections
from medgate.store.live_ids import Issued, LiveIds

if TYPE_CHECKING:
    from medgate.fhir.chart import Chart
    from medgate.sources.fhir.gathering import Gathered


def connections(site: Site) -> Connections:
    return Connections(site.database, site.keyring)


def charts(site: Site) -> Router:
    live = LiveCharts(LiveIds(site.database), _assemble)
    return Router(site.stored_charts, connections(site), live)


def _assemble(
    gathered: Gathered, asked: Issued, issued: Sequence[Issued]
) -> tuple[Chart, Belongings]:
    """A site with no live source never loads what reads attachments."""
    from medgate.ingest.live import assemble

    return assemble(gathered, asked, issued)
