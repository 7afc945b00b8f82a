"""The requests that MedGate makes of a FHIR server."""

import base64
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode, urljoin

from medgate.egress.failures import RefusedError, UpstreamError
from medgate.egress.upstream import Form, Host, Patience, Response, origin_of
from medgate.fhir.references import literal_key, normalise
from medgate.fhir.resource import Resource, key_of
from medgate.sources.bundles import Entry
from medgate.sources.fhir.capabilities import Capabilities
from medgate.sources.fhir.replies import Page, body_of, is_identified, page_of, parsed
from medgate.sources.fhir.settings import ServerSettings
from medgate.sources.fhir.tokens import AccessTokens

PAGE_SIZE = "1000"
GONE = (404, 410)
LIVE = Patience(silence=30, retries=2, longest_pause=5)
SYNCING = Patience(silence=300, retries=5, longest_pause=3600)
MAX_LIVE_SECONDS = 120
MAX_LIVE_BYTES = 256 * 2**20

_STATEMENT_SECONDS = 600
# One that is all dots would climb out of its path.
_KEY = re.compile(r"[A-Z][A-Za-z]+/(?!\.+$)[\w.\-]{1,128}", re.ASCII)
_SPECIAL = re.compile(r"[\\,$]")
_ADVICE = {401: ": it does not accept the access token", 403: ": the access token may not read it"}


class Link:
    """All that the requests to one server share, whoever makes them. None of it is a record."""

    def __init__(self, settings: ServerSettings) -> None:
        self.settings, self.origin = settings, origin_of(settings.url)
        self.host = Host([settings.url, *settings.file_hosts])
        self.tokens = AccessTokens(settings)
        self.stated: tuple[float, Capabilities] | None = None


@dataclass
class Results:
    entries: list[Entry] = field(default_factory=list)
    is_partial: bool = False


class Server:
    """One job's use of a server, under MedGate's own token or else the caller's."""

    def __init__(self, link: Link, token: str = "", patience: Patience = LIVE) -> None:
        self._link, self._token, self._patience = link, token, patience
        self.settings, self.url = link.settings, link.settings.url
        is_live = patience is LIVE
        self._deadline = time.monotonic() + (MAX_LIVE_SECONDS if is_live else math.inf)
        self._bytes_left = MAX_LIVE_BYTES if is_live else math.inf
        self._stated: Capabilities | None = None
        self.clock_offset: float | None = None
        """The least that the server's `Date` has been ahead of our clock."""

    def capabilities(self) -> Capabilities:
        self._stated = self._stated or self._statement()
        return self._stated

    def _statement(self) -> Capabilities:
        link = self._link
        if link.stated and time.monotonic() < link.stated[0]:
            return link.stated[1]
        for with_token in (False, True):
            try:
                found = Capabilities.of(self.json("metadata", with_token=with_token))
                break
            except RefusedError as refusal:
                if refusal.status == 401 and with_token:
                    raise
        else:
            found = Capabilities()
        # A statement made for one caller's token may be narrower than another's.
        if not (with_token and self._token):
            link.stated = time.monotonic() + _STATEMENT_SECONDS, found
        return found

    @contextmanager
    def open(
        self,
        path: str,
        headers: Mapping[str, str] | None = None,
        form: Form | None = None,
        method: str | None = None,
        with_token: bool = True,
    ) -> Iterator[Response]:
        """A response that succeeded. `path` is a URL, or is relative to the server's."""
        url, tokens = urljoin(f"{self.url}/", path), self._link.tokens
        token = (self._token or tokens.current()) if with_token else ""
        for is_first in (True, False):
            self._spend(0)
            sent = {"Accept": "application/fhir+json", **(headers or {})}
            sent |= {"Authorization": f"Bearer {token}"} if token else {}
            with self._link.host.open(url, sent, self._patience, form, method) as response:
                if response.status // 100 == 2:
                    self._note_clock(response.date)
                    yield response
                    return
                # Reading it to its end lets the connection be used again.
                self.body(response)
            may_renew = is_first and response.status == 401 and token and not self._token
            if not may_renew or token == (token := tokens.current(rejected=token)):
                raise _failure(response.status)

    def body(self, response: Response) -> bytes:
        return body_of(response, self._spend)

    def json(self, path: str, form: Form | None = None, with_token: bool = True) -> Resource:
        with self.open(path, form=form, with_token=with_token) as response:
            return parsed(self.body(response))

    def read(self, key: str) -> Entry | None:
        """None if the server has no such resource, or has deleted it."""
        if not _KEY.fullmatch(key):
            return None
        try:
            with self.open(key) as response:
                body = self.body(response)
        except RefusedError as refusal:
            if refusal.status in GONE:
                return None
            raise
        resource = parsed(body)
        if key.startswith("Binary/") and resource.get("resourceType") != "Binary":
            # Some servers give a Binary's own bytes, whatever was asked for.
            resource = {"resourceType": "Binary", "id": key.partition("/")[2]}
            resource["contentType"] = response.headers.get("content-type", "text/plain")
            resource["data"] = base64.b64encode(body).decode()
        if not is_identified(resource) or key_of(resource) != key:
            raise UpstreamError("The FHIR server's answer is not the resource that was asked for.")
        return Entry("", resource)

    def pages(self, path: str, form: Form | None = None) -> Iterator[Page]:
        url, followed = urljoin(f"{self.url}/", path), set[int]()
        page = page_of(self.json(url, form))
        while True:
            page.next = page.next and self._on_server(urljoin(url, page.next))
            yield page
            if not page.next:
                return
            if hash(url := page.next) in followed:
                raise UpstreamError("The FHIR server's pages lead round in a circle.")
            followed.add(hash(url))
            try:
                page = page_of(self.json(url))
            except RefusedError as refusal:
                # The search itself was allowed, so this must not pass for a refusal of it.
                raise UpstreamError(str(refusal)) from None

    def posted(self, kind: str, form: Form) -> Iterator[Page]:
        """A search with its terms in the body, out of logs, unless the server takes no POST."""
        try:
            yield from self.pages(f"{kind}/_search", form)
        except RefusedError as refusal:
            if refusal.status not in (403, 404, 405, 501):
                raise
            yield from self.pages(f"{kind}?{urlencode(form, doseq=True)}")

    def search(self, path: str, **parameters: str) -> Results:
        """Every page."""
        found: dict[str, Entry] = {}
        total, is_flawed = 0, False
        for page in self.pages(query(path, **parameters)):
            found |= {key_of(entry.resource): entry for entry in page.entries}
            total, is_flawed = max(total, page.total), is_flawed or page.is_flawed
        return Results(list(found.values()), is_flawed or len(found) < total)

    def consents(self, **parameters: str) -> list[Entry]:
        """All of them, or an error. Only a server that has no such type has none."""
        try:
            results = self.search("Consent", **parameters)
        except UpstreamError as error:
            if self.lacks_consents(error):
                return []
            raise unreadable_consents(error) from None
        if results.is_partial:
            raise unreadable_consents("The FHIR server sent only some of them.")
        return results.entries

    def lacks_consents(self, error: UpstreamError) -> bool:
        stated = self.capabilities()
        is_unknown = isinstance(error, RefusedError) and error.status in (400, 404, 501)
        return is_unknown and stated.is_stated and "Consent" not in stated.searchable

    def key_here(self, reference: str) -> str | None:
        """The `Type/id` of a literal reference, unless it is to another server."""
        key = literal_key(reference) or ""
        base = normalise(reference).removesuffix(key).rstrip("/")
        is_here = not base or base in (self.url, self.capabilities().base_url)
        return key if is_here and _KEY.fullmatch(key) else None

    def _on_server(self, url: str) -> str:
        if origin_of(url) != self._link.origin:
            raise UpstreamError(
                "The FHIR server's `next` link is to another host, so it was not followed. "
                "Behind a proxy, the server must be told its public address."
            )
        return url

    def _note_clock(self, date: float | None) -> None:
        if date is not None:
            offset = date - time.time()
            self.clock_offset = min(offset, self.clock_offset or offset)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0 or time.monotonic() > self._deadline:
            raise UpstreamError(
                f"The FHIR server took over {MAX_LIVE_SECONDS} s or sent over "
                f"{MAX_LIVE_BYTES >> 20} MiB for one chart. Sync it instead of reading it live."
            )


def query(path: str, **parameters: str) -> str:
    return f"{path}?{urlencode({**parameters, '_count': PAGE_SIZE})}"


def escaped(value: str) -> str:
    """In a search, a comma would mean "or"."""
    return _SPECIAL.sub(r"\\\g<0>", value)


def unreadable_consents(cause: object) -> UpstreamError:
    return UpstreamError(f"Consents could not be read, so nothing is released. {cause}")


def _failure(status: int) -> UpstreamError:
    message = f"The FHIR server returned {status}{_ADVICE.get(status, '')}."
    is_refusal = status == 501 or (status // 100 == 4 and status not in (408, 429))
    return RefusedError(message, status) if is_refusal else UpstreamError(message, status)
