"""Builds the oversight."""

from medgate.cli.sources_wiring import connections
from medgate.cli.wiring import Site
from medgate.gate.finder import Finder
from medgate.gate.oversight import Oversight
from medgate.store.directory import Directory


def oversight(site: Site) -> Oversight:
    finder = Finder(site.gate, Directory(site.database))
    return Oversight(
        site.office, site.audit, site.database, site.stored_charts, finder, connections(site)
    )
