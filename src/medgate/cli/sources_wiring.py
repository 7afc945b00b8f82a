"""Builds what the gate reads charts through, and the registry of connected sources."""

from medgate.cli.wiring import Site
from medgate.sources.interface import ChartSource
from medgate.store.connections import Connections


def connections(site: Site) -> Connections:
    return Connections(site.database, site.keyring)


def charts(site: Site) -> ChartSource:
    return site.stored_charts
