"""Reads a command's text from a file or standard input: whole, or a line at a time."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import typer

from medgate.errors import InvalidInputError

_NOT_UNICODE = "it is not UTF-8 text; save it as UTF-8"


@contextmanager
def _opened(file: Path | None) -> Iterator[BinaryIO]:
    if file is None:
        yield sys.stdin.buffer
        return
    try:
        stream = file.open("rb")
    except OSError as error:
        raise InvalidInputError(f"the file cannot be read: {error.strerror}") from None
    with stream:
        yield stream


def read_text(file: Path | None) -> str:
    """A document's text. Plain text is left as it is, so that offsets hold."""
    from medgate.documents.formats import PLAIN_TYPES, TYPE_BY_SUFFIX, kind_of, read
    from medgate.documents.reading import MAX_DOCUMENT_BYTES

    with _opened(file) as stream:
        body = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(body) > MAX_DOCUMENT_BYTES:
        raise InvalidInputError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
    named = TYPE_BY_SUFFIX.get(file.suffix.lower() if file else "", "text/plain")
    # Of XML, only C-CDA has a text of its own, and it is known by how it begins.
    kind, _ = kind_of("text/plain" if named == "application/xml" else named, body)
    if kind in PLAIN_TYPES:
        return _decoded(body)
    pages, unread = read(kind, body)
    if not pages:
        raise InvalidInputError(str(unread))
    if unread:
        typer.echo(f"Not all of the document was read: {unread}.", err=True)
    return "\n\n".join(pages) + "\n"


def _decoded(body: bytes) -> str:
    from medgate.documents.reading import decoded

    try:
        return decoded(body)
    except InvalidInputError:
        raise InvalidInputError(_NOT_UNICODE) from None


def each_line(file: Path | None, handle: Callable[[str], None]) -> None:
    """A bad line is named, and the rest are still done."""
    import msgspec

    failures = 0
    for number, line in enumerate(_lines(file), start=1):
        try:
            if written := _decoded(line).strip():
                handle(written)
        except (InvalidInputError, msgspec.DecodeError, RecursionError) as error:
            failures += 1
            typer.echo(f"line {number}: {error}", err=True)
    if failures:
        raise InvalidInputError(f"{failures} of the lines could not be read")


def _lines(file: Path | None) -> Iterator[bytes]:
    """In UTF-8, which is passed on as it comes. PowerShell writes UTF-16."""
    with _opened(file) as stream:
        first = stream.readline()
        if not json.detect_encoding(first).startswith("utf-8"):
            first = _decoded(first + stream.read()).encode()
        for lines in chain([first], stream):
            yield from lines.splitlines()
