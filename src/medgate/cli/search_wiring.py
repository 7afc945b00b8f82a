"""Builds the searcher and the indexer, and finds the embedding model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from medgate.cli.deid_wiring import site_model
from medgate.cli.wiring import Site
from medgate.errors import MedGateError
from medgate.extract import Extractor
from medgate.search.embedding import MODEL_FILES, TOKENIZER_FILE, Embedder, model_file
from medgate.search.reader import Reader
from medgate.store.index import StoredIndex

if TYPE_CHECKING:
    from medgate.gate.searching import Searcher
    from medgate.ingest.indexing import Indexer

# Raise it when a change to extraction or to the cutting of passages outdates what is stored.
_INDEX_VERSION = 1
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB_SECONDS = 5
_LOADING = Lock()


def searcher(site: Site) -> Searcher:
    from medgate.gate.searching import Searcher

    return Searcher(site.gate, _reader(site), partial(stored_index, site))


def indexer(site: Site, tenant: str) -> Indexer:
    from medgate.cli.sources_wiring import charts
    from medgate.ingest.indexing import Indexer

    index = stored_index(site, tenant)
    return Indexer(charts(site), index, _reader(site, index))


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
    if not _HUB_NAME.fullmatch(name):
        return None
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # The cache's documented layout. The library's own lookup would load its HTTP client.
    from huggingface_hub.constants import HF_HUB_CACHE

    cached = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if not (revision := cached / "refs/main").is_file():
        return None
    folder = cached / "snapshots" / revision.read_text()
    return folder if model_file(folder) else None


def fetched_folder(site: Site) -> Path:
    """Only indexing downloads the model. A search never waits for the network."""
    return model_folder(site) or _download(site.settings.search.model)


def fetched_embedder(site: Site) -> Embedder:
    return _embedder(fetched_folder(site))


def _download(name: str) -> Path:
    if not _HUB_NAME.fullmatch(name):
        raise MedGateError("search.model is neither a folder nor a name on the Hugging Face hub.")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    try:
        # A download tries again for minutes, so one short request first sees if the hub is there.
        get_hf_file_metadata(hf_hub_url(name, TOKENIZER_FILE), timeout=_HUB_SECONDS)
        for file in MODEL_FILES:
            try:
                hf_hub_download(name, file)
            except EntryNotFoundError:
                continue
            return Path(hf_hub_download(name, TOKENIZER_FILE)).parent
        cause = "it has no ONNX file"
    except Exception as error:  # The errors of its HTTP client have no base in common with its own.
        cause = type(error).__name__
    raise MedGateError(
        f"The model {name} could not be fetched ({cause}). "
        "With no network, set search.model to a folder that holds it."
    )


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
