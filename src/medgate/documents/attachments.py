"""Cuts the attachments out of a resource, and reads their text."""

import base64
import re
from dataclasses import replace
from typing import NamedTuple

from medgate.documents.cda import is_cda
from medgate.documents.cda_header import labels_of, people_of
from medgate.documents.formats import MARKUP_TYPES as MARKUP_TYPES
from medgate.documents.formats import XML_TYPES as XML_TYPES
from medgate.documents.formats import kind_of, read
from medgate.documents.markup import xml_root
from medgate.errors import InvalidInputError
from medgate.fhir.chart import Document
from medgate.fhir.resource import Resource

NO_BODY = "it has no body"
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})+")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")


class Attachment(NamedTuple):
    document: Document
    body: bytes | None


def attachments_of(resource: Resource) -> list[Resource]:
    """The Attachment elements that hold a resource's documents. A Binary is its own."""
    match resource["resourceType"]:
        case "DocumentReference":
            return [content.get("attachment", {}) for content in resource.get("content", ())]
        case "DiagnosticReport":
            return list(resource.get("presentedForm", ()))
        case "Media":
            return [resource.get("content", {})]
        case "Binary":
            return [resource]
    return []


def detach(resource: Resource) -> list[Attachment]:
    """Remove each attachment's `data` from a resource that was just parsed, and read it."""
    if not (elements := attachments_of(resource)):
        return []
    urls = {element.get("url") for element in elements}
    contained = {
        url: _detached(inner)
        for inner in resource.get("contained", ())
        if inner.get("resourceType") == "Binary" and (url := f"#{inner.get('id')}") in urls
    }
    own = [_detached(element) for element in elements]
    return [
        found if found.body else contained.get(element.get("url", ""), found)
        for element, found in zip(elements, own, strict=True)
    ]


def attachment_of(content_type: str, body: bytes) -> Attachment:
    """Raises InvalidInputError for what is damaged, past a limit, or in no known format."""
    kind, charset = kind_of(content_type, body)
    return Attachment(with_header(Document(kind, *read(content_type, body)), body, charset), body)


def with_header(document: Document, body: bytes | None, charset: str | None = None) -> Document:
    """A C-CDA document with its labels and its people. Any other is returned as it is."""
    if not body or not document.pages or document.content_type not in XML_TYPES:
        return document
    # It was read once, but a store does not keep the charset that it came with.
    root = xml_root(body, charset, recover=True)
    if not is_cda(root):
        return document
    return replace(document, labels=labels_of(root), people=people_of(root))


def _detached(element: Resource) -> Attachment:
    content_type, data = element.get("contentType", "text/plain"), element.pop("data", None)
    kind, charset = kind_of(content_type, None)
    if not data:
        return Attachment(Document(kind, unread=NO_BODY), None)
    try:
        body = _hex_text(data, charset or "utf-8")
        body = body or base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        return Attachment(Document(kind, unread="its data is not base64"), data.encode())
    try:
        return attachment_of(content_type, body)
    except InvalidInputError as error:
        return Attachment(Document(kind, unread=str(error)), body)


def _hex_text(data: str, charset: str) -> bytes | None:
    """Some repositories write notes in hex, and hex digits are also valid base64."""
    if not _HEX.fullmatch(data):
        return None
    body = bytes.fromhex(data)
    try:
        return None if _CONTROL.search(body.decode(charset)) else body
    except (UnicodeDecodeError, LookupError):
        return None
