"""Reads what a FHIR server sends, within bounds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from medgate.egress import UpstreamError
from medgate.egress.upstream import Response
from medgate.fhir.references import literal_key, normalise
from medgate.fhir.resource import Resource, decode
from medgate.fhir.versions import Stamp
from medgate.sources.bundles import Entry

MAX_REPLY_BYTES = 256 * 2**20

_LEFT_OUT = ("incomplete", "too-costly", "timeout", "throttled", "suppressed")


@dataclass
class Page:
    """One Bundle of search results or of history."""

    entries: list[Entry] = field(default_factory=list)
    deleted: list[tuple[int, str, Stamp]] = field(default_factory=list)
    """Each deletion, led by the number of `entries` that came before it."""
    total: int = 0
    next: str | None = None
    is_flawed: bool = False
    """The server says that it left something out, or an entry is not a resource with an id."""


def body_of(response: Response, spend: Callable[[int], None] = lambda size: None) -> bytes:
    body = bytearray()
    for chunk in response.chunks():
        body += chunk
        spend(len(chunk))
        if len(body) > MAX_REPLY_BYTES:
            raise UpstreamError(f"The FHIR server sent over {MAX_REPLY_BYTES >> 20} MiB at once.")
    return bytes(body)


def parsed(body: bytes) -> dict[str, Any]:
    """Empty for anything but a JSON object."""
    try:
        return _object(decode(body.removeprefix(b"\xef\xbb\xbf")))
    except (ValueError, RecursionError):
        return {}


def json_object(response: Response) -> dict[str, Any]:
    return parsed(body_of(response))


def objects(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def is_identified(resource: Resource) -> bool:
    return isinstance(resource.get("resourceType"), str) and isinstance(resource.get("id"), str)


def tells_of_gaps(outcome: Resource) -> bool:
    return any(
        issue.get("severity") in ("error", "fatal") or issue.get("code") in _LEFT_OUT
        for issue in objects(outcome.get("issue"))
    )


def page_of(bundle: Resource) -> Page:
    """A Bundle that is stored on the server stays one entry: what it holds is not current."""
    listed, total = bundle.get("entry") or [], bundle.get("total")
    if bundle.get("resourceType") != "Bundle" or not isinstance(listed, list):
        raise UpstreamError("The FHIR server's answer is not a FHIR Bundle in JSON.")
    links = {str(link.get("relation")): link.get("url") for link in objects(bundle.get("link"))}
    page = Page(total=total if isinstance(total, int) else 0)
    page.next = str(links["next"]) if links.get("next") else None
    for entry in map(_object, listed):
        resource, request = _object(entry.get("resource")), _object(entry.get("request"))
        full_url = normalise(str(entry.get("fullUrl", "")))
        if request.get("method") == "DELETE":
            key = literal_key(str(request.get("url"))) or literal_key(full_url)
            response = _object(entry.get("response"))
            version = response.get("etag") or str(request.get("url")).partition("/_history/")[2]
            stamp = Stamp.of(response.get("lastModified"), version)
            page.deleted += [(len(page.entries), key, stamp)] if key else []
            page.is_flawed |= key is None
        elif resource.get("resourceType") == "OperationOutcome":
            page.is_flawed |= not request and tells_of_gaps(resource)
        elif is_identified(resource):
            page.entries.append(Entry("", resource, full_url or None))
        else:
            page.is_flawed = True
    return page


def stamp_of(resource: Resource) -> Stamp:
    meta = _object(resource.get("meta"))
    return Stamp.of(meta.get("lastUpdated"), meta.get("versionId"))


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
