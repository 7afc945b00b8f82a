"""Puts a backup into a new store, on either engine."""

import filecmp
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from medgate.errors import InvalidInputError
from medgate.operations.backup import CHECKPOINTS, SETTINGS, copy_privately
from medgate.operations.copying import copy_store, require_unused
from medgate.operations.manifest import Manifest, checked_manifest
from medgate.operations.resealing import reseal
from medgate.store.database import STORE_FILE, Database
from medgate.store.keyring import KEY_FILE, Keyring, open_keyring, registered_keys, rotate

_SCRATCH = ".medgate-restoring-"


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    rows: int
    set_aside: Path | None
    """Where the checkpoints of the lost store now are: they name the rows that it had."""


def restore(
    backup: Path,
    location: Path | str,
    key_file: Path,
    home: Path,
    checkpoints_under: Callable[[Path], Path],
) -> Restored:
    """`checkpoints_under` reads where checkpoints go from the settings in a folder."""
    manifest = checked_manifest(backup)
    if isinstance(location, str) and (home / STORE_FILE).exists():
        raise InvalidInputError(
            f"{home} has a store of its own, {STORE_FILE}, whose checkpoints this would replace. "
            "Name a new home in MEDGATE_HOME, or delete that file if it is no longer in use."
        )
    keeps_settings = (home / "config.toml").exists()
    checkpoints = home / checkpoints_under(home if keeps_settings else backup / SETTINGS)
    with closing(Database(location)) as database:
        with database.reading() as target:
            require_unused(target)
        _require_no_other_store(checkpoints, home)
        with _opened(backup, home) as saved:
            keys = _keys_for(saved, backup / KEY_FILE, key_file)
            with saved.reading() as source, database.writing() as target:
                rows = copy_store(source, target)
                # The store appears only once all that it needs is in place.
                if keys != key_file:
                    copy_privately(keys, key_file)
                set_aside = _set_aside(checkpoints, backup / CHECKPOINTS)
                _place(backup, manifest, {CHECKPOINTS: checkpoints, SETTINGS: home})
        _take_up_newest_key(database, key_file)
    return Restored(manifest, rows, set_aside)


@contextmanager
def _opened(backup: Path, home: Path) -> Iterator[Database]:
    """A copy, since the backup may be read-only, or old enough to need migrating."""
    # A restore that was killed left one, which no erasure of a patient would ever reach.
    for left in home.glob(f"{_SCRATCH}*"):
        shutil.rmtree(left)
    with TemporaryDirectory(prefix=_SCRATCH, dir=home) as scratch:
        copy_privately(backup / STORE_FILE, Path(scratch, STORE_FILE))
        with closing(Database(Path(scratch, STORE_FILE))) as saved:
            yield saved


def _keys_for(saved: Database, in_backup: Path, in_place: Path) -> Path:
    """The key file to use. One that is in place stays, unless the backup's only adds to it."""
    found = [path for path in (in_place, in_backup) if path.exists()]
    if not found:
        raise InvalidInputError(
            f"The backup's keys are missing, and without them its audit log cannot be verified nor "
            f"its sealed data opened. Put the key file at {in_backup}, or name it in "
            "MEDGATE_KEY_FILE."
        )
    held = {path: [key.fingerprint for key in Keyring(path).reload()] for path in found}
    fullest = max(found, key=lambda path: len(held[path]))
    if any(keys != held[fullest][: len(keys)] for keys in held.values()):
        raise InvalidInputError(
            f"{in_place} holds other keys than the backup does, and is never overwritten. "
            "Move it away, or name another place in MEDGATE_KEY_FILE."
        )
    open_keyring(saved, fullest)
    return fullest


def _require_no_other_store(checkpoints: Path, home: Path) -> None:
    """A trial restore must not write among the checkpoints of the store that is still running."""
    if not checkpoints.resolve().is_relative_to(home.resolve()) and any(checkpoints.glob("*.log")):
        raise InvalidInputError(
            f"The checkpoints in {checkpoints} may be those of a store that still runs. If it is "
            f"gone, move them elsewhere. If not, name another `audit_checkpoints` in "
            f"{home / 'config.toml'}."
        )


def _set_aside(checkpoints: Path, saved: Path) -> Path | None:
    later = [
        path
        for path in checkpoints.glob("*.log")
        if not ((saved / path.name).exists() and filecmp.cmp(path, saved / path.name, False))
    ]
    if not later:
        return None
    folder = Path(mkdtemp(prefix=f"before-restore-{datetime.now(UTC):%Y%m%d}-", dir=checkpoints))
    for path in later:
        path.rename(folder / path.name)
    return folder


def _place(backup: Path, manifest: Manifest, folders: dict[str, Path]) -> None:
    for name in manifest.files:
        part, _, rest = name.partition("/")
        if part in folders and not (folders[part] / rest).exists():
            copy_privately(backup / name, folders[part] / rest)


def _take_up_newest_key(database: Database, key_file: Path) -> None:
    """A key that was retired after the backup was made stays retired."""
    keyring = Keyring(key_file)
    with database.reading() as connection:
        later = keyring.reload()[len(registered_keys(connection)) :]
    for _ in later:
        rotate(database, keyring)
    if later:
        reseal(database, keyring)
        database.scrub()
