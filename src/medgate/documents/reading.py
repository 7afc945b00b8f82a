"""What the reader of any format gives, and the limits that they share."""

import json
from typing import NamedTuple

from medgate.errors import InvalidInputError

MAX_DOCUMENT_BYTES = 90 * 2**20
MAX_PAGES = 5000
MAX_PIXELS = 80 * 10**6
WRONG_CHARSET = "it is not text in the charset that it declares, which by default is UTF-8"


class Reading(NamedTuple):
    pages: tuple[str, ...]
    unread: str | None = None
    """Why some or all of the text is missing."""


class UnrecognisedError(InvalidInputError):
    """A picture is sound, but its text could not be had."""


def decoded(body: bytes, charset: str | None = None) -> str:
    try:
        # Despite its name, this only tells UTF-8, -16 and -32 apart, by their first bytes.
        text = body.decode(charset or json.detect_encoding(body))
    except (UnicodeError, LookupError):
        raise InvalidInputError(WRONG_CHARSET) from None
    # Bytes that are no text may decode, and nothing in them would be recognised. A stray NUL is
    # common in notes from other systems.
    if text.rstrip("\0").count("\0") > len(text) / 10:
        raise InvalidInputError(WRONG_CHARSET)
    return text.removeprefix("\ufeff")
