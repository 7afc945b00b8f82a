"""Finds the files in folders and zip archives, and opens them. Nothing is unpacked to disk."""

import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from medgate.errors import InvalidInputError

# FHIR JSON packs to a tenth or a fiftieth of its size.
MAX_EXPANSION = 300
MAX_MEMBERS = 1_000_000
_FREELY_UNPACKED = 64 * 2**20
_HIDDEN = (".", "__MACOSX", "~$")
_IS_ENCRYPTED = 1


@dataclass(frozen=True)
class File:
    path: Path
    """For a member of a zip, its name there follows the zip's path."""
    size: int
    packed_size: int
    raw: Callable[[], Any]
    is_named: bool = False
    """The user gave its own path, and not that of its folder."""
    is_member: bool = False

    @classmethod
    def at(cls, path: Path, is_named: bool = True) -> "File":
        size = path.stat().st_size if path.is_file() else 0
        return cls(path, size, size, partial(path.open, "rb"), is_named)

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def open(self) -> Iterator[Any]:
        """A buffered binary stream, which may be gzipped."""
        try:
            with self.raw() as raw:
                yield raw
        except (gzip.BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError):
            raise InvalidInputError("the compressed data is damaged or cut short") from None
        except NotImplementedError:
            raise InvalidInputError("its kind of compression is unknown: unzip it first") from None
        except OSError as error:
            raise InvalidInputError(str(error.strerror or "it cannot be read").lower()) from None

    def check_expansion(self) -> None:
        with self.open() as raw:
            if (stream := gunzipped(raw)) is not raw:
                unpacked = 0
                while chunk := stream.read(2**20):
                    _check_expansion(unpacked := unpacked + len(chunk), self.packed_size)


def gunzipped(raw: Any) -> Any:
    return gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw


def find_files(paths: Iterable[Path], problems: list[str]) -> list[File]:
    """Every file that is not hidden, once. What cannot be entered joins `problems`."""
    found: dict[Path, File] = {}
    # Reading a zip's directory is slow, and there may be more zips than can be open at once.
    archive = lru_cache(maxsize=1)(ZipFile)
    for file in (file for path in paths for file in _within(path, problems)):
        try:
            files = _members(file, archive) if file.path.suffix.lower() == ".zip" else [file]
        except InvalidInputError as error:
            problems.append(f"{file.path}: {error}")
            continue
        for one in files:
            if one.suffix == ".zip":
                problems.append(f"{one.path}: it is inside another zip: unzip the outer one first")
            else:
                found[one.path] = one
    return list(found.values())


def _within(path: Path, problems: list[str]) -> Iterator[File]:
    if not path.is_dir():
        yield File.at(path)
        return
    for inner in [path, *sorted(path.rglob("*"))]:
        if _is_hidden(inner.relative_to(path).parts):
            continue
        if not inner.is_dir():
            yield File.at(inner, is_named=False)
        # rglob passes over these two in silence.
        elif not os.access(inner, os.R_OK | os.X_OK):
            problems.append(f"{inner}: permission denied")
        elif inner.is_symlink() and inner != path:
            problems.append(f"{inner}: it is a link to a folder: name it, to have it followed")


def _members(file: File, archive: Callable[[Path], ZipFile]) -> list[File]:
    def opened(member: ZipInfo) -> Any:
        return archive(file.path).open(member)

    with file.open():
        members = archive(file.path).infolist()
    if len(members) > MAX_MEMBERS:
        raise InvalidInputError(f"the zip holds more than the limit of {MAX_MEMBERS:,} files")
    if any(member.flag_bits & _IS_ENCRYPTED for member in members):
        raise InvalidInputError("the zip needs a password: unzip it first")
    # zipfile unpacks no more of a member than its stated size.
    _check_expansion(sum(member.file_size for member in members), file.size)
    files = []
    for member in members:
        # Older versions of PowerShell write backslashes.
        name = member.filename.replace("\\", "/")
        parts = [part for part in PurePosixPath(name).parts if part.strip("/.")]
        if parts and not name.endswith("/") and not _is_hidden(parts):
            sizes = member.file_size, min(member.compress_size, file.size)
            path = file.path.joinpath(*parts)
            files.append(File(path, *sizes, partial(opened, member), is_member=True))
    return sorted(files, key=lambda file: file.path)


def _is_hidden(parts: Iterable[str]) -> bool:
    return any(part.startswith(_HIDDEN) for part in parts)


def _check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(_FREELY_UNPACKED, MAX_EXPANSION * packed):
        raise InvalidInputError(
            f"it unpacks to more than the limit of {MAX_EXPANSION} times its size: unpack it first"
        )
