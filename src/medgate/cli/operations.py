"""Backups, keys and health."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.home import home_folder
from medgate.cli.terminal import show, tell
from medgate.errors import InvalidInputError, MedGateError

if TYPE_CHECKING:
    from medgate.cli.wiring import Site

app = typer.Typer()


@app.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Copy the store, its keys, checkpoints and settings. Servers can keep running."""
    from medgate.operations.backup import back_up, require_free

    folder = folder.resolve()
    require_free(folder)
    site = _existing_site()
    named = [issuer.jwks_file for issuer in site.settings.issuers if issuer.jwks_file]
    settings_files = [Path("config.toml"), *named]
    _record(site, "store.backup")
    rows = back_up(site.database, site.keyring, site.audit, site.home, settings_files, folder)
    show(f"Backed up {rows:,} rows to {folder}.")
    tell("It holds patient records and the site's keys: keep it on encrypted storage.")


@app.command()
def restore(folder: Annotated[Path, typer.Argument(help="What `backup` wrote.")]) -> None:
    """Put a backup into a new home or an empty database, and verify it."""
    from medgate.cli.settings import load_settings
    from medgate.operations import restore as restoring
    from medgate.store.database import store_location
    from medgate.store.keyring import key_location

    home = home_folder()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    done = restoring.restore(
        folder,
        store_location(home, os.environ),
        key_location(home, os.environ),
        home,
        lambda settings: load_settings(settings).audit_checkpoints,
    )
    if done.set_aside:
        tell(f"Checkpoints of rows that the backup lacks were moved to {done.set_aside}.")
    summary = f"Restored {done.rows:,} rows, as they were at {done.manifest.made}."
    _verify_copy("store.restore", summary)


@app.command("move-store")
def move_store() -> None:
    """Move the home's SQLite store to the empty database in MEDGATE_DATABASE_URL."""
    from medgate.operations.moving import move
    from medgate.store.database import STORE_FILE
    from medgate.store.keyring import key_location

    if not (url := os.environ.get("MEDGATE_DATABASE_URL")):
        raise InvalidInputError("Name the PostgreSQL database in MEDGATE_DATABASE_URL.")
    home = home_folder()
    rows = move(home / STORE_FILE, url, key_location(home, os.environ))
    _verify_copy("store.move", f"Moved {rows:,} rows to PostgreSQL.")
    tell(f"{home / STORE_FILE} takes no more writes, but still holds the records: delete it.")


@app.command("rotate-key")
def rotate_key(
    prepare: Annotated[
        bool,
        typer.Option("--prepare", help="Only add the key to the file, to be copied to each node."),
    ] = False,
    finish: Annotated[
        bool, typer.Option("--finish", help="Add no key: finish a rotation that was cut off.")
    ] = False,
) -> None:
    """Sign with a new key from now on, and seal with it all that the old ones sealed."""
    from medgate.operations.resealing import reseal
    from medgate.store.keyring import rotate

    if prepare and finish:
        raise InvalidInputError("Give --prepare or --finish, not both.")
    site = _existing_site()
    path = site.keyring.path
    if prepare:
        number = rotate(site.database, site.keyring, prepare_only=True)
        show(f"Key {number} waits in {path}. Copy the file to every node, then run `rotate-key`.")
        return
    if not finish:
        show(f"Key {rotate(site.database, site.keyring)} is in use. Back up {path} now.")
        tell("Sealing the store's secrets with it. If this is cut off, run `rotate-key --finish`.")
    _record(site, "store.rotate-key")
    done = reseal(site.database, site.keyring)
    show(f"Sealed {done.values:,} values again.")
    if done.damaged:
        tell(f"{done.damaged:,} are damaged, open with no key, and were left as they are.")
    site.database.scrub()


@app.command()
def purge() -> None:
    """Erase expired conversations and old payloads now. A running server does so by itself."""
    from medgate.cli.operations_wiring import erase_payloads

    site = _existing_site()
    site.vault.purge()
    erased = erase_payloads(site)
    show(f"Erased the expired conversations, and {erased:,} payloads.")
    if site.settings.payload_days is None:
        tell("Payloads are kept for good, since `payload_days` is not set.")
    site.database.scrub()


@app.command()
def doctor() -> None:
    """Check this installation, changing nothing. Exits with 1 if anything is faulty."""
    from medgate.cli.doctor import examine

    faults = 0
    for subject, finding in examine(home_folder(), os.environ):
        show(f"{finding.level:<6}{subject:<13}{finding.text}")
        faults += finding.level == "fault"
    if faults:
        raise MedGateError("There is a fault." if faults == 1 else f"There are {faults} faults.")


def _existing_site() -> Site:
    """With a mistyped place, a nightly backup would otherwise save a new, empty store."""
    from medgate.cli.wiring import Site
    from medgate.store.database import Database, store_location

    location = store_location(home_folder(), os.environ)
    if isinstance(location, str) or location.exists():
        with closing(Database(location, migrate=False)) as database:
            if database.revision():
                return Site()
    place = "in that database" if isinstance(location, str) else f"at {location}"
    raise InvalidInputError(
        f"There is no store {place}. Check MEDGATE_HOME and MEDGATE_DATABASE_URL."
    )


def _record(site: Site, action: str) -> None:
    """What is done to the whole store is done to every tenant."""
    from medgate.audit.event import Event
    from medgate.cli.operations_wiring import administrator_of

    for tenant in site.audit.tenants() or [site.tenant]:
        site.audit.record(Event.by(administrator_of(site, tenant), action))


def _verify_copy(action: str, summary: str) -> None:
    from medgate.cli.audit import verified_rows

    site = _existing_site()
    show(summary)
    try:
        rows = sum(verified_rows(site, tenant) for tenant in site.audit.tenants())
    finally:
        _record(site, action)
    show(f"The audit log is whole: {rows:,} rows.")
