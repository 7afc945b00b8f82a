"""What `medgate doctor` checks. It migrates nothing, sends nothing, and names no patient."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from medgate.audit.verification import NoCheckpointsError, verify_end
from medgate.chat.models.endpoint import BUILT_IN, resolve
from medgate.chat.models.settings import ModelSettings
from medgate.cli.hub import require_hub_name
from medgate.cli.search_wiring import model_folder, stored_index
from medgate.cli.settings import Settings, load_settings
from medgate.cli.sources_wiring import connections
from medgate.cli.wiring import Site
from medgate.errors import MedGateError, unforeseen
from medgate.operations import health
from medgate.operations.health import Finding
from medgate.search.embedding import Embedder
from medgate.store.database import Database, store_location
from medgate.store.keyring import key_location

Check = Callable[[], Iterable[Finding]]


def examine(home: Path, environ: Mapping[str, str]) -> Iterator[tuple[str, Finding]]:
    """Each finding with its subject. What depends on a faulty part is left out."""
    location, key_file = store_location(home, environ), key_location(home, environ)
    basics = list(_run({"settings": partial(_settings, home), "store": partial(_store, location)}))
    yield from basics
    if basics[0][1].level == "fault":
        return
    settings = load_settings(home)
    checkpoints = home / settings.audit_checkpoints
    files = [key_file, checkpoints, *([location] if isinstance(location, Path) else [])]
    yield from _run(
        {
            "permissions": partial(health.permissions, files),
            "disk": partial(health.disk, [home, checkpoints]),
            "models": partial(_models, settings, environ),
            "tesseract": _tesseract,
        }
    )
    if basics[1][1].level != "ok":
        return
    try:
        site = Site(home, environ)
    except (MedGateError, OSError) as error:
        yield "keys", _fault(error)
        return
    checks = {
        "keys": _keys,
        "audit": _audit,
        "policy": _policy,
        "sources": _sources,
        "index": _index,
        "embeddings": _embeddings,
    }
    yield from _run({subject: partial(check, site) for subject, check in checks.items()})


def _run(checks: Mapping[str, Check]) -> Iterator[tuple[str, Finding]]:
    for subject, check in checks.items():
        try:
            yield from ((subject, finding) for finding in check())
        except Exception as error:
            yield subject, _fault(error)


def _fault(error: Exception) -> Finding:
    foreseen = isinstance(error, MedGateError | OSError)
    return Finding("fault", str(error) if foreseen else unforeseen(error))


def _settings(home: Path) -> Iterator[Finding]:
    load_settings(home)
    path = home / "config.toml"
    yield Finding("ok", f"{path} is valid." if path.exists() else f"The defaults: no {path}.")


def _store(location: Path | str) -> Iterator[Finding]:
    if isinstance(location, Path) and not location.exists():
        yield Finding("note", f"There is no store at {location} yet. An import makes one.")
        return
    with closing(Database(location, migrate=False)) as database:
        yield from health.store(database)


def _keys(site: Site) -> Iterator[Finding]:
    yield from health.keys(site.database, site.keyring)


def _audit(site: Site) -> Iterator[Finding]:
    health.check_ready(site.database, site.keyring, site.audit)
    if not (tenants := site.audit.tenants()):
        yield Finding("ok", "The log has no rows yet.")
    for tenant in tenants:
        try:
            rows = verify_end(site.audit, tenant)
            yield Finding("ok", f"The log of tenant {tenant} ends as it should, at row {rows:,}.")
        except NoCheckpointsError as error:
            # A node that has just joined has written none.
            yield Finding("note" if site.database.is_postgres else "fault", str(error))


def _policy(site: Site) -> Iterator[Finding]:
    version = site.rulebooks.current(site.tenant).version
    yield Finding(
        "ok", f"Version {version} is in force." if version else "The default is in force."
    )


def _sources(site: Site) -> Iterator[Finding]:
    registry = connections(site)
    # This opens their sealed settings.
    if not registry.connected(site.tenant):
        yield Finding("ok", "No server or SQL table is connected.")
    for source in registry.statuses(site.tenant):
        if source.state == "failed":
            yield Finding("fault", f"The last sync of {source.name} failed. {source.failure}")
        else:
            is_current = source.state in ("live", "synced")
            yield Finding("ok" if is_current else "note", f"{source.name} is {source.state}.")
    yield from health.unfinished_imports(site.database, site.tenant)


def _index(site: Site) -> Iterator[Finding]:
    progress = stored_index(site, site.tenant).progress(None)
    if progress.charts_pending or progress.vectors_pending:
        yield Finding(
            "note",
            f"{progress.charts_pending:,} charts wait to be indexed, and "
            f"{progress.vectors_pending:,} documents to be embedded: run `medgate index`.",
        )
    else:
        yield Finding("ok", f"All {progress.documents:,} documents are indexed.")


def _embeddings(site: Site) -> Iterator[Finding]:
    if folder := model_folder(site):
        Embedder(folder)
        yield Finding("ok", f"The model is in {folder}.")
    else:
        require_hub_name("search.model", name := site.settings.search.model)
        yield Finding(
            "note",
            f"{name} is not on this machine, so search uses no vectors. "
            "`medgate index` fetches it.",
        )


def _models(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    for name, table in (dict.fromkeys(BUILT_IN, ModelSettings()) | settings.models).items():
        endpoint = resolve(name, table, environ)
        if endpoint.problem is None:
            yield Finding("ok", f"{name} is set up, as {endpoint.model}.")
        else:
            meant = endpoint.key or name not in BUILT_IN
            yield Finding("fault" if meant else "note", f"{name} is off: {endpoint.problem}.")


def _tesseract() -> Iterator[Finding]:
    if path := shutil.which("tesseract"):
        yield Finding("ok", f"Scanned pages are read with {path}.")
    else:
        yield Finding("note", "Tesseract is not on the PATH, so scanned pages are not read.")
