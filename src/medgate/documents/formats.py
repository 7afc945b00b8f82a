"""Which reader a document goes to, by its content type or the way that it begins."""

import re
from collections.abc import Callable
from email.message import Message

from medgate.documents.cda import cda_reading, is_cda
from medgate.documents.docx import docx_reading
from medgate.documents.markup import html_reading, narrative_of, rtf_reading, xml_root
from medgate.documents.pdf_text import pdf_reading
from medgate.documents.reading import Reading, decoded
from medgate.documents.scans import image_reading
from medgate.errors import InvalidInputError

PDF = "application/pdf"
CDA = "application/cda+xml"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

XML_TYPES = frozenset(
    {"text/xml", "application/xml", "application/fhir+xml", CDA}
    | {"application/hl7-cda+xml", "application/hl7-v3+xml"}
)
_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml", "application/xhtml"})
_RTF_TYPES = frozenset({"text/rtf", "application/rtf", "text/richtext"})
MARKUP_TYPES = XML_TYPES | _HTML_TYPES | _RTF_TYPES
PLAIN_TYPES = ("text/plain", "text/markdown", "text/csv", "text/tab-separated-values")
_IMAGE_TYPES = [f"image/{kind}" for kind in ("png", "jpeg", "jpg", "tiff", "gif", "bmp", "webp")]

TYPE_BY_SUFFIX = {
    **dict.fromkeys([".txt", ".text"], "text/plain"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "text/html"),
    **dict.fromkeys([".xml", ".cda", ".ccd", ".ccda"], "application/xml"),
    **dict.fromkeys([".jpg", ".jpeg"], "image/jpeg"),
    **dict.fromkeys([".tif", ".tiff"], "image/tiff"),
    **{f".{kind}": f"image/{kind}" for kind in ("png", "gif", "bmp", "webp")},
    ".md": "text/markdown",
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".rtf": "application/rtf",
    ".pdf": PDF,
    ".docx": DOCX,
    ".doc": "application/msword",
}

# Senders write application/octet-stream, or nothing, and a .doc is often RTF.
_SIGNATURES = {
    PDF: re.compile(rb"%PDF-"),
    "text/rtf": re.compile(rb"\{\\rtf1"),
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/tiff": re.compile(rb"II\*\0|MM\0\*"),
    CDA: re.compile(rb"(?s).{0,3}\s*+(?:<[?!].*)?<(?:\w+:)?ClinicalDocument\b"),
}
_UNKNOWN = "its format is not text, HTML, XML, RTF, DOCX, PDF or an image"


def kind_of(content_type: str, body: bytes | None) -> tuple[str, str | None]:
    """A document's real type, and the charset that it declares."""
    header = Message()
    header["content-type"] = content_type
    kind, start = header.get_content_type(), (body or b"")[:8192]
    signed = next((name for name, form in _SIGNATURES.items() if form.match(start)), kind)
    is_synonym = {kind, signed} <= XML_TYPES or {kind, signed} <= _RTF_TYPES
    return kind if is_synonym else signed, header.get_content_charset()


def read(content_type: str, body: bytes) -> Reading:
    """Raises InvalidInputError for what is damaged, past a limit, or in no known format."""
    kind, charset = kind_of(content_type, body)
    if kind not in _READERS:
        raise InvalidInputError(_UNKNOWN)
    try:
        pages, unread = _READERS[kind](body, charset)
    except RecursionError:
        raise InvalidInputError("it is nested too deeply") from None
    if kind in PLAIN_TYPES or any(page.strip() for page in pages):
        return Reading(pages, unread)
    return Reading((), unread or "it holds no text")


def _plain_reading(body: bytes, charset: str | None) -> Reading:
    return Reading((re.sub(r"\r\n?", "\n", decoded(body, charset).replace("\0", "")),))


def _xml_reading(body: bytes, charset: str | None) -> Reading:
    root = xml_root(body, charset)
    return cda_reading(root, _read_embedded) if is_cda(root) else Reading((narrative_of(root),))


def _read_embedded(content_type: str, body: bytes) -> Reading:
    # Nothing would heed an inner document's confidentiality, or bound the nesting.
    if kind_of(content_type, body)[0] in XML_TYPES:
        raise InvalidInputError("it has another XML document embedded in it")
    return read(content_type, body)


_READERS: dict[str, Callable[[bytes, str | None], Reading]] = {
    **dict.fromkeys(PLAIN_TYPES, _plain_reading),
    **dict.fromkeys(_HTML_TYPES, html_reading),
    **dict.fromkeys(_RTF_TYPES, rtf_reading),
    **dict.fromkeys(XML_TYPES, _xml_reading),
    **dict.fromkeys(_IMAGE_TYPES, lambda body, _: image_reading(body)),
    PDF: lambda body, _: pdf_reading(body),
    DOCX: docx_reading,
}
