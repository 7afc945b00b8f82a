"""A bounded GET of JSON from a configured host. It is not watched, so it carries no record."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx2
import msgspec

from medgate.egress.fetch import MAX_RESPONSE_BYTES, FetchError
from medgate.egress.libraries import silence_logs, tls_context


class Reply(NamedTuple):
    status: int
    json: dict[str, Any]
    """Empty if the body is not a JSON object."""


def plain_client(seconds: float) -> httpx2.Client:
    """It blocks, follows no redirect, and uses no proxy."""
    silence_logs()
    return httpx2.Client(verify=tls_context(), timeout=seconds, trust_env=False)


def read_bounded(response: httpx2.Response, deadline: float, max_bytes: int) -> bytearray:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            raise FetchError(f"sent more than {max_bytes:,} bytes")
        if time.monotonic() > deadline:
            raise TimeoutError
    return body


def get_json(
    url: str,
    headers: Mapping[str, str],
    seconds: float,
    max_bytes: int = MAX_RESPONSE_BYTES,
    form: Mapping[str, str] | None = None,
) -> Reply:
    """With a `form`, it is a POST."""
    method = "GET" if form is None else "POST"
    deadline = time.monotonic() + seconds
    try:
        with (
            plain_client(seconds) as client,
            client.stream(method, url, headers=headers, data=form) as response,
        ):
            if response.is_redirect:
                raise FetchError(f"returned {response.status_code}, a redirect")
            body = read_bounded(response, deadline, max_bytes)
    except (httpx2.TimeoutException, TimeoutError):
        raise FetchError("did not answer in time") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise FetchError(f"could not be reached ({type(error).__name__})") from None
    try:
        return Reply(response.status_code, msgspec.json.decode(body, type=dict[str, Any]))
    except (ValueError, RecursionError):
        return Reply(response.status_code, {})
