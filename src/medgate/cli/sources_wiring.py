"""Builds what the gate reads charts through."""

from medgate.cli.wiring import Site
from medgate.sources.interface import ChartSource


def charts(site: Site) -> ChartSource:
    return site.stored_charts
