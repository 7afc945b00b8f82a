"""Builds the searcher."""

from medgate.cli.wiring import Site
from medgate.gate.searching import Searcher


def searcher(site: Site) -> Searcher:
    return Searcher()


def index_new(site: Site, embed: bool) -> None:
    """Bring the indexes up to date after an import or a sync, with progress on stderr."""
