"""What a backup holds. It is written last, so a backup that has one is finished."""

from datetime import UTC, datetime
from hashlib import file_digest
from importlib.metadata import version
from pathlib import Path

import msgspec

from medgate.errors import InvalidInputError
from medgate.store.keyring import KEY_FILE, make_durable

_NAME = "manifest.json"


class Manifest(msgspec.Struct):
    version: str
    made: str
    files: dict[str, str]
    """The SHA-256 of each, by its path in the backup. The store vouches for the key file."""


def write_manifest(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    for path in paths:
        make_durable(path)
    files = {path.relative_to(folder).as_posix(): _digest(path) for path in paths}
    del files[KEY_FILE]
    made = datetime.now(UTC).isoformat(timespec="seconds")
    written = msgspec.json.encode(Manifest(version("medgate"), made, files))
    (folder / _NAME).touch(0o600)
    (folder / _NAME).write_bytes(msgspec.json.format(written) + b"\n")
    make_durable(folder / _NAME)


def checked_manifest(folder: Path) -> Manifest:
    try:
        manifest = msgspec.json.decode((folder / _NAME).read_bytes(), type=Manifest)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        raise InvalidInputError(
            f"{folder} is not a finished backup: it has no {_NAME} that can be read."
        ) from None
    for name, digest in manifest.files.items():
        path = folder / name
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if not (inside and path.is_file() and _digest(path) == digest):
            raise InvalidInputError(f"The backup is damaged: {name} is missing or has changed.")
    return manifest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
