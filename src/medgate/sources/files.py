"""Reads FHIR JSON from files, in memory that does not grow with the file."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from io import TextIOWrapper
from typing import Any

import ijson
import msgspec

from medgate.errors import InvalidInputError
from medgate.fhir.resource import decode
from medgate.sources.bundles import (
    Item,
    Problem,
    find_nothing,
    items_in,
    items_in_array,
    items_in_bundle,
)
from medgate.sources.folders import File, gunzipped
from medgate.sources.requests import Find
from medgate.sources.strays import holds_resource

MAX_RESOURCE_CHARACTERS = 128 * 2**20
_PARSED_WHOLE_CHARACTERS = 16 * 2**20
_LINE_SUFFIXES = (".ndjson", ".jsonl")
JSON_SUFFIXES = (".json", *_LINE_SUFFIXES)
SAMPLED = 200
"""How many of a file's first resources tell its FHIR version."""
_TOO_LARGE = f"one resource is larger than the limit of {MAX_RESOURCE_CHARACTERS // 2**20} MB"
_JSON_START = re.compile(r'\[|\{\s*["}]')
_RESOURCE_START = re.compile(r'\{\s*"resourceType"')
_TOO_DEEP = "the JSON is nested too deeply"


class NotFhirError(InvalidInputError):
    """A file holds one JSON object, which is no resource. It may be of another known kind."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__("not a FHIR resource: it has no resourceType")
        self.content = content


@dataclass
class FhirFile:
    file: File
    find: Find = find_nothing
    _position: Callable[[], int] = field(default=lambda: 0, repr=False)

    def position(self) -> int:
        """How many of the file's bytes have been read."""
        return self._position()

    def items(self, mentioning: str = "") -> Iterator[Item]:
        """What the file holds. Past the sample, lines without `mentioning` are passed over.

        A fault in the file as a whole raises InvalidInputError; a fault in a part is a Problem.
        """
        try:
            yield from self._lines(mentioning) if self._is_ndjson() else self._document()
        except ijson.JSONError:
            raise InvalidInputError("the JSON is malformed or cut short") from None
        except RecursionError:
            raise InvalidInputError(_TOO_DEEP) from None

    @contextmanager
    def _open(self) -> Iterator[TextIOWrapper]:
        with self.file.open() as raw:
            self._position = lambda: 0 if raw.closed else raw.tell()
            try:
                yield text_of(raw)
            except UnicodeError:
                raise InvalidInputError("the text is not valid Unicode") from None

    def is_export_log(self) -> bool:
        """Bulk data clients write their own events beside the resources."""
        if not self.file.path.name.lower().removesuffix(".gz").endswith("log.ndjson"):
            return False
        start = self._start()
        return '"eventId"' in start.partition("\n")[0] and '"resourceType":' not in start[:20]

    def begins_as_json(self) -> bool:
        return bool(_JSON_START.match(self._start()))

    def is_other_json(self) -> bool:
        """Whether it is sound JSON with no resource in it."""
        if not self.begins_as_json():
            return False
        is_ndjson = self._is_ndjson()
        if not is_ndjson and _RESOURCE_START.match(self._start()):
            return False
        with self._open() as text:
            read = text.readline if is_ndjson else text.read
            values = map(str.strip, iter(partial(read, _PARSED_WHOLE_CHARACTERS), ""))
            try:
                return not any(holds_resource(_parse(value)) for value in values if value)
            except (InvalidInputError, RecursionError):
                return False

    def _start(self) -> str:
        with self._open() as text:
            return text.read(2**14).lstrip()

    def _is_ndjson(self) -> bool:
        with self._open() as text:
            lines = (text.readline(_PARSED_WHOLE_CHARACTERS).strip() for _ in range(20))
            filled = filter(None, lines)
            first = next(filled, "")
            if self.file.suffix in _LINE_SUFFIXES:
                return first not in ("[", "{")
            # In one JSON value, no line ends an object for the next line to begin another.
            return first.endswith("}") and next(filled, "").startswith("{")

    def _lines(self, mentioning: str) -> Iterator[Item]:
        with self._open() as text:
            yield from items_in_lines(text, mentioning, self.find)

    def _document(self) -> Iterator[Item]:
        with self._open() as text:
            start = text.read(_PARSED_WHOLE_CHARACTERS)
        if len(start) == _PARSED_WHOLE_CHARACTERS:
            if start.lstrip().startswith("["):
                return items_in_array(self._stream("item"), "", self.find)
            if next(self._stream("resourceType"), None) == "Bundle":
                bundle = {"type": next(self._stream("type"), None)}
                if bundle["type"] == "searchset":
                    bundle |= {name: next(self._stream(name), None) for name in ("total", "link")}
                return items_in_bundle(bundle, partial(self._stream, "entry.item"), "", self.find)
            with self._open() as text:
                start = text.read(MAX_RESOURCE_CHARACTERS)
            if len(start) == MAX_RESOURCE_CHARACTERS:
                raise InvalidInputError(_TOO_LARGE)
        value = _parse(start)
        if isinstance(value, dict) and "resourceType" not in value:
            raise NotFhirError(value)
        return items_in(value, "", self.find)

    def _stream(self, prefix: str) -> Iterator[Any]:
        """The values at one path of a document that is too large to parse whole."""
        unyielded = 0

        def chunks(text: TextIOWrapper) -> Iterator[bytes]:
            nonlocal unyielded
            while chunk := text.read(2**16):
                unyielded += len(chunk)
                if prefix.endswith("item") and unyielded > MAX_RESOURCE_CHARACTERS:
                    raise InvalidInputError(_TOO_LARGE)
                yield chunk.encode()

        with self._open() as text:
            for value in ijson.items(ijson.from_iter(chunks(text)), prefix):
                unyielded = 0
                yield value


def text_of(raw: Any) -> TextIOWrapper:
    """The JSON text in a buffered binary stream, which may be gzipped."""
    stream = gunzipped(raw)
    # A byte that is not text is kept, so that the parser can name the line that holds it.
    return TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")


def items_in_lines(
    text: TextIOWrapper, mentioning: str = "", find: Find = find_nothing
) -> Iterator[Item]:
    lines = iter(partial(text.readline, MAX_RESOURCE_CHARACTERS), "")
    for number, line in enumerate(lines, 1):
        if len(line) == MAX_RESOURCE_CHARACTERS:
            raise InvalidInputError(f"line {number}: {_TOO_LARGE}")
        if (mentioning not in line and number > SAMPLED) or line.isspace():
            continue
        try:
            value = _parse(line.lstrip("\ufeff").rstrip())
        except InvalidInputError as error:
            yield Problem(f"line {number}", str(error))
        else:
            yield from items_in(value, f"line {number}", find)


def _parse(text: str) -> Any:
    if not text or text.isspace():
        raise InvalidInputError("the file is empty")
    if text.lstrip().startswith("<"):
        raise InvalidInputError("the JSON is malformed: this is XML, and FHIR is read as JSON only")
    try:
        return decode(text)
    except msgspec.DecodeError as error:
        raise InvalidInputError(str(error).replace("Input data was", "the JSON is")) from None
    except UnicodeError:
        raise InvalidInputError("the text is not UTF-8") from None
    except RecursionError:
        raise InvalidInputError(_TOO_DEEP) from None
