"""A backup is a folder: the store as a SQLite file, its keys, its checkpoints and its settings."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from medgate.audit.log import AuditLog
from medgate.errors import InvalidInputError
from medgate.operations.copying import copy_store
from medgate.operations.manifest import write_manifest
from medgate.store.database import STORE_FILE, Database
from medgate.store.keyring import KEY_FILE, Keyring, make_durable, open_keyring

CHECKPOINTS, SETTINGS = "checkpoints", "settings"


def back_up(
    database: Database,
    keyring: Keyring,
    log: AuditLog,
    home: Path,
    settings_files: Iterable[Path],
    folder: Path,
) -> int:
    """Safe while the site serves. Returns the number of rows."""
    with TemporaryDirectory(prefix=f"{folder.name}.unfinished-", dir=folder.parent) as name:
        draft = Path(name)
        # Checkpoints first and keys last, so that the store has every row and no unknown key.
        for path in log.checkpoints.glob("*.log"):
            copy_privately(path, draft / CHECKPOINTS / path.name)
        with closing(Database(draft / STORE_FILE)) as copy:
            with database.reading() as source, copy.writing() as target:
                rows = copy_store(source, target)
            copy_privately(keyring.path, draft / KEY_FILE)
            open_keyring(copy, draft / KEY_FILE)
        for path in settings_files:
            if not path.is_absolute() and ".." not in path.parts and (home / path).is_file():
                copy_privately(home / path, draft / SETTINGS / path)
        write_manifest(draft)
        make_durable(draft.rename(folder))
    return rows


def require_free(folder: Path) -> None:
    if not folder.parent.is_dir():
        raise InvalidInputError(f"There is no folder {folder.parent} to put the backup in.")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InvalidInputError(f"{folder} already exists. Name a new folder for each backup.")


def copy_privately(source: Path, target: Path) -> None:
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700)
    target.touch(0o600)
    shutil.copyfile(source, target)
    make_durable(target)
