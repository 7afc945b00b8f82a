"""Runs the indexer over every chart that needs it, here or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from typing import Literal

from medgate.cli.search_wiring import fetched_embedder, fetched_folder, indexer, stored_index
from medgate.cli.terminal import progress_bar, tell
from medgate.cli.wiring import Site
from medgate.errors import MedGateError, safe_message
from medgate.ingest.indexing import Advance
from medgate.search.embedding import model_name
from medgate.store.index import Stamped
from medgate.store.index_writer import clear, sweep

Stage = Literal["Indexing", "Embedding"]
Run = Callable[[Stage, Sequence[Stamped], Advance], None]

_CHARTS_PER_TASK = 20
_CONNECT_SECONDS = 15


def update_indexes(
    site: Site,
    embed: bool,
    cluster: str | None = None,
    must_embed: bool = False,
    rebuild: bool = False,
) -> None:
    """Text and graph first, so that search works while the vectors follow."""
    index = stored_index(site, site.tenant)
    run: Run = partial(_on_cluster, site, cluster) if cluster else partial(_here, site, site.tenant)
    if rebuild:
        if cluster:
            # A task with no chart shows that the workers will do, before anything is cleared.
            run("Indexing", [], lambda _: None)
        clear(site.database, site.tenant)
    if outdated := index.outdated():
        with _progress("Indexing", len(outdated)) as advance:
            run("Indexing", outdated, advance)
    # Even if nothing was outdated: an earlier run may have been cut off just here.
    sweep(site.database, site.tenant)
    if not (progress := index.progress(None)).documents:
        return
    if not embed:
        if progress.vectors_pending:
            tell("Vectors are pending: `medgate index` computes them.")
        return
    try:
        if waiting := index.outdated(model_name(fetched_folder(site))):
            fetched_embedder(site)
    except MedGateError as error:
        if must_embed:
            raise
        tell(f"Vectors are pending: `medgate index` computes them. {error}")
        return
    with _progress("Embedding", len(waiting)) as advance:
        run("Embedding", waiting, advance)


def _here(
    site: Site, tenant: str, stage: Stage, charts: Sequence[Stamped], advance: Advance
) -> None:
    worker = indexer(site, tenant)
    for chart in charts:
        if stage == "Indexing":
            worker.extract(chart, advance)
        else:
            worker.embed(chart, fetched_embedder(site), advance)


def _on_cluster(
    site: Site, address: str, stage: Stage, charts: Sequence[Stamped], advance: Advance
) -> None:
    try:
        dask = import_module("distributed")
    except ImportError:
        raise MedGateError(
            "--cluster needs the `cluster` extra: pip install '.[cluster]' in MedGate's folder."
        ) from None
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise MedGateError("No Dask scheduler answers at the address given to --cluster.") from None
    with client:
        if not (workers := len(client.nthreads())):
            raise MedGateError("The Dask cluster has no workers.")
        size = max(1, min(_CHARTS_PER_TASK, len(charts) // (4 * workers)))
        groups = [charts[start : start + size] for start in range(0, len(charts), size)] or [[]]
        task = partial(_on_worker, site.tenant, _fingerprint(site, stage), stage)
        for done in dask.as_completed(client.map(task, groups, pure=False), loop=client.loop):
            advance(done.result())


def _on_worker(tenant: str, fingerprint: str, stage: Stage, charts: Sequence[Stamped]) -> int:
    """A task carries ids. The worker reads and writes the store that its own environment names."""
    try:
        if _fingerprint(site := _workers_site(), stage) != fingerprint:
            raise MedGateError(
                "A Dask worker has another store, key, model or [extract] settings. Give every "
                "worker this site's MEDGATE_DATABASE_URL, MEDGATE_KEY_FILE and config.toml."
            )
        _here(site, tenant, stage, charts, lambda _: None)
    except Exception as error:
        # Dask logs a failure and sends it to the scheduler, and an unforeseen one may quote a note.
        raise MedGateError(safe_message(error)) from None
    return len(charts)


@cache
def _workers_site() -> Site:
    return Site()


def _fingerprint(site: Site, stage: Stage) -> str:
    model = fetched_embedder(site).name if stage == "Embedding" else ""
    return site.keyring.sign(
        "index", f"{stored_index(site, site.tenant).recipe} {model}".encode()
    ).hex()


@contextmanager
def _progress(stage: Stage, charts: int) -> Iterator[Advance]:
    with progress_bar() as bar:
        yield partial(bar.advance, bar.add_task(stage, total=charts))
