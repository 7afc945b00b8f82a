"""Refuses a PDF whose streams expand too far, before PDFium holds them in memory."""

import base64
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from medgate.errors import InvalidInputError

MAX_STREAM_BYTES = 64 * 2**20
MAX_EXPANSION = 300

_START = re.compile(rb"stream(?<!endstream)[ \t]*(?:\r\n|\n|\r)")
# A blank scan packs a thousand to one. Pictures have a limit in pixels.
_PICTURE = re.compile(rb"/Subtype\s*/Image\b")
_ASCII85 = re.compile(rb"/(?:ASCII85Decode|A85)\b")
_MOST_FILTERS = 8


def check_expansion(body: bytes) -> None:
    allowed = max(MAX_STREAM_BYTES, MAX_EXPANSION * len(body))
    for dictionary, data in _streams(body):
        size = 0 if _PICTURE.search(dictionary) else _expanded(dictionary, data)
        allowed -= size
        if size > MAX_STREAM_BYTES or allowed < 0:
            raise InvalidInputError(
                f"it unpacks to more than the limit of {MAX_STREAM_BYTES >> 20} MB in one stream, "
                f"or {MAX_EXPANSION} times its size in all"
            )


def _streams(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    end = 0
    while start := _START.search(body, end):
        dictionary = body[end : start.start()].rpartition(b"endobj")[2]
        end = found if (found := body.find(b"endstream", start.end())) >= 0 else len(body)
        yield dictionary, body[start.end() : end]


def _expanded(dictionary: bytes, data: bytes) -> int:
    """Filters may be chained, so it is inflated for as long as that works."""
    size = 0
    with suppress(zlib.error, ValueError):
        if _ASCII85.search(dictionary):
            data = base64.a85decode(data.partition(b"~>")[0])
        for _ in range(_MOST_FILTERS):
            data = zlib.decompressobj().decompress(data, MAX_STREAM_BYTES + 1)
            size = max(size, len(data))
    return size
