"""Kept connections to a source's own server. Requests to it carry no record, so none is scanned."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import NamedTuple

import httpx2

from medgate.egress.failures import UpstreamError
from medgate.egress.libraries import silence_logs, tls_context

Form = Mapping[str, str | list[str]]

_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=60)
_PASSING = frozenset({408, 429, 502, 503, 504})
_MOST_REDIRECTS = 3


class Patience(NamedTuple):
    silence: float
    """The longest that the server may send nothing."""
    retries: int
    longest_pause: float
    """A `Retry-After` past this is a failure."""


class Response:
    def __init__(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self.chunks = response.iter_bytes

    @property
    def date(self) -> float | None:
        """The server's own clock."""
        return _http_date(self.headers.get("date", ""))

    @property
    def retry_after(self) -> float | None:
        """In seconds. RFC 9110, 10.2.3 allows a date too, which is on the server's clock."""
        written = self.headers.get("retry-after", "").strip()
        if written.isascii() and written.isdecimal():
            return float(written)
        until = _http_date(written)
        return None if until is None else max(0, until - (self.date or time.time()))


class Host:
    """It blocks, may be shared by threads, and keeps no cookie, which would cross tokens."""

    def __init__(self, urls: Collection[str]) -> None:
        silence_logs()
        self._origins = set(map(origin_of, urls))
        self._client = httpx2.Client(
            verify=tls_context(),
            limits=_LIMITS,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
            trust_env=False,
        )

    @contextmanager
    def open(
        self,
        url: str,
        headers: Mapping[str, str],
        patience: Patience,
        form: Form | None = None,
        method: str | None = None,
    ) -> Iterator[Response]:
        """A GET, or a POST of `form`. Passing faults are retried, until the body begins."""
        try:
            request = self._client.build_request(
                method or ("GET" if form is None else "POST"),
                url,
                headers=headers,
                data=form,
                timeout=httpx2.Timeout(patience.silence, connect=10),
            )
            with closing(self._followed(request, patience)) as response:
                yield Response(response)
        except httpx2.TimeoutException:
            raise UpstreamError("The FHIR server did not answer in time.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = "its certificate" if "CERTIFICATE" in str(error) else type(error).__name__
            raise UpstreamError(f"The FHIR server could not be reached ({cause}).") from None

    def _followed(self, request: httpx2.Request, patience: Patience) -> httpx2.Response:
        for _ in range(_MOST_REDIRECTS + 1):
            if origin_of(str(request.url)) not in self._origins:
                raise UpstreamError(
                    "The FHIR server pointed to a host that is not configured for it, "
                    "so nothing was sent there."
                )
            response = self._retried(request, patience)
            # The library leaves the Authorization header out if the origin changes.
            if response.next_request is None or request.method != "GET":
                return response
            response.close()
            request = response.next_request
        raise UpstreamError("The FHIR server redirects without end.")

    def _retried(self, request: httpx2.Request, patience: Patience) -> httpx2.Response:
        for attempt in range(patience.retries):
            # The first retry is at once: a kept connection may just have been closed.
            pause = 0.25 * (2**attempt - 1)
            try:
                response = self._client.send(request, stream=True)
            except (httpx2.NetworkError, httpx2.RemoteProtocolError):
                time.sleep(pause)
                continue
            pause = max(pause, Response(response).retry_after or 0)
            if response.status_code not in _PASSING or pause > patience.longest_pause:
                return response
            response.close()
            time.sleep(pause)
        return self._client.send(request, stream=True)


def origin_of(url: str) -> str:
    """Scheme, host and port in one spelling. Empty for what is no URL."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        return ""
    return "" if parsed.userinfo else f"{parsed.scheme}://{parsed.netloc.decode()}"


def _http_date(written: str) -> float | None:
    try:
        return parsedate_to_datetime(written).timestamp()
    except (ValueError, OverflowError):
        return None
