"""Builds the oversight."""

from medgate.cli.wiring import Site
from medgate.gate.oversight import Oversight


def oversight(site: Site) -> Oversight:
    return Oversight(site.office, site.audit, site.database, site.stored_charts)
