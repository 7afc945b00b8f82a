"""A C-CDA document's body as text: each section under its title, and whatever is embedded."""

import base64
import re
import zlib
from collections.abc import Callable, Iterator

from medgate.documents.cda_entries import statement_of
from medgate.documents.markup import Element, narrative_of
from medgate.documents.reading import Reading
from medgate.errors import InvalidInputError

ReadEmbedded = Callable[[str, bytes], Reading]
"""Takes a content type and a body."""

MAX_EMBEDDED_BYTES = 128 * 2**20
_DEEPEST_HEADING = 6
_MENTAL_STATUS = "10190-7"
_NUMBER_SIGN = re.compile(r"(?m)^#")
_DEFLATE, _ZLIB_OR_GZIP = -zlib.MAX_WBITS, zlib.MAX_WBITS | 32


def is_cda(root: Element) -> bool:
    return root is not None and str(root.tag).rpartition("}")[2] == "ClinicalDocument"


def cda_reading(root: Element, read: ReadEmbedded) -> Reading:
    """The header is left out: it holds little but who everyone is."""
    causes: list[str] = []
    sections = [text for section in root.iter("{*}section") for text in _section(section, causes)]
    title = f"# {title_of(root)}" if title_of(root) else ""
    pages = ["\n".join(filter(None, [title, *sections]))] if sections else []
    for element in root.iterfind(".//*[@representation='B64']"):
        if not element.tag.endswith("signatureText"):
            # Each page stays under its section's title, and is withheld with it.
            above = [_section_heading(one) for one in element.iterancestors("{*}section")][::-1]
            pages += ("\n".join([*above, page]) for page in _embedded(element, read, causes))
    for element in root.iterfind("{*}component/{*}nonXMLBody/{*}text"):
        if element.get("representation") != "B64":
            pages += _embedded(element, read, causes)
    return Reading(tuple(pages), min(causes, default=None))


def title_of(element: Element) -> str:
    written = (title for found in element.iterfind("{*}title") for title in found.itertext())
    coded = (code.get("displayName", "") for code in element.iterfind("{*}code"))
    return " ".join("".join(written).split() or "".join(coded).split())


def _section_heading(section: Element) -> str:
    """Without one, a section would seem to be part of the one before."""
    depth = 2 + sum(1 for _ in section.iterancestors("{*}section"))
    title = title_of(section) or "Section"
    # In a note those words may be a nerve exam's. As a section, C-CDA keeps them for the mind.
    is_coded = section.find(f"{{*}}code[@code='{_MENTAL_STATUS}']") is not None
    topic = " (mental health)" if is_coded or title.lower() == "mental status" else ""
    return f"{'#' * min(depth, _DEEPEST_HEADING)} {title}{topic}"


def _section(section: Element, causes: list[str]) -> Iterator[str]:
    narrative = "\n".join(map(narrative_of, section.iterfind("{*}text")))
    yield _section_heading(section)
    # Problem lists begin lines with "#", which would end the section.
    yield _NUMBER_SIGN.sub("- #", narrative)
    told = narrative.casefold()
    for entry in section.iterfind("{*}entry"):
        is_narrated = entry.get("typeCode") == "DRIV" or any(
            reference.get("value", "").startswith("#") for reference in entry.iter("{*}reference")
        )
        if narrative and is_narrated:
            continue
        statement = statement_of(entry)
        if not narrative and statement.has_bare_code:
            causes.append("it has entries that hold a code and no words")
        if any(name.casefold() not in told for name in statement.names) or not narrative:
            yield statement.row


def _embedded(element: Element, read: ReadEmbedded, causes: list[str]) -> tuple[str, ...]:
    written = "".join([element.text or "", *(child.tail or "" for child in element)])
    kind = element.get("mediaType", "text/plain")
    try:
        if not written.strip():
            raise InvalidInputError("it refers to a file that it does not hold")
        if element.get("representation") != "B64":
            pages, unread = read(f"{kind}; charset=utf-8", written.encode())
        else:
            charset = f"; charset={element.get('charset')}" if element.get("charset") else ""
            pages, unread = read(kind + charset, _unpacked(written, element.get("compression")))
    except InvalidInputError as error:
        pages, unread = (), str(error)
    causes += filter(None, [unread])
    return pages


def _unpacked(written: str, compression: str | None) -> bytes:
    try:
        body = base64.b64decode("".join(written.split()), validate=True)
        if not compression:
            return body
        unpacker = zlib.decompressobj(_DEFLATE if compression == "DF" else _ZLIB_OR_GZIP)
        body = unpacker.decompress(body, MAX_EMBEDDED_BYTES)
    except (ValueError, zlib.error):
        raise InvalidInputError("a file embedded in it is damaged") from None
    if not unpacker.eof:
        raise InvalidInputError(
            f"a file in it is cut short, or past the limit of {MAX_EMBEDDED_BYTES >> 20} MB"
        )
    return body
