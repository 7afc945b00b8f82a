"""Builds the searcher and the indexer, and finds the embedding model."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from medgate.cli import hub
from medgate.cli.deid_wiring import site_model
from medgate.cli.wiring import Site
from medgate.extract import Extractor
from medgate.search.embedding import TOKENIZER_FILE, Embedder
from medgate.search.reader import Reader
from medgate.store.index import StoredIndex

if TYPE_CHECKING:
    from medgate.gate.searching import Searcher
    from medgate.ingest.indexing import Indexer

# Raise it when a change to extraction or to the cutting of passages outdates what is stored.
_INDEX_VERSION = 1
_LOADING = Lock()


def searcher(site: Site) -> Searcher:
    from medgate.gate.searching import Searcher

    return Searcher(site.gate, _reader(site), partial(stored_index, site))


def indexer(site: Site, tenant: str) -> Indexer:
    from medgate.ingest.indexing import Indexer

    index = stored_index(site, tenant)
    return Indexer(site.stored_charts, index, _reader(site, index))


def stored_index(site: Site, tenant: str) -> StoredIndex:
    settings = f"{_INDEX_VERSION} {site.settings.extract.model_dump_json()}"
    return StoredIndex(site.database, tenant, sha256(settings.encode()).hexdigest()[:16])


def index_new(site: Site, embed: bool) -> None:
    """Bring the indexes up to date after an import or a sync, with progress on stderr."""
    from medgate.cli.indexing import update_indexes

    update_indexes(site, embed)


def model_folder(site: Site) -> Path | None:
    """Where the embedding model is, if it is on this machine. Nothing is downloaded."""
    name = site.settings.search.model
    if (folder := site.home / Path(name).expanduser()).is_dir():
        return folder
    return hub.cached(name)


def fetched_folder(site: Site) -> Path:
    """Only indexing downloads the model. A search never waits for the network."""
    name = site.settings.search.model
    return model_folder(site) or hub.download("search.model", name, [TOKENIZER_FILE])


def fetched_embedder(site: Site) -> Embedder:
    return _embedder(fetched_folder(site))


@cache
def _embedder(folder: Path) -> Embedder:
    return Embedder(folder)


def _local_embedder(site: Site) -> Callable[[], Embedder | None]:
    """Looks again at each call until the model is there, since an import may fetch it."""
    found: Embedder | None = None

    def embedder() -> Embedder | None:
        nonlocal found
        with _LOADING:
            if found is None and (folder := model_folder(site)):
                found = _embedder(folder)
        return found

    return embedder


def _reader(site: Site, index: StoredIndex | None = None) -> Reader:
    settings = site.settings.extract
    server = None if settings.mode == "local" else settings.llm
    extractor = Extractor(settings, site_model(server, "extract.llm") if server else None)
    return Reader(extractor, _local_embedder(site), index)
