"""Bulk Data Access: begin an export, wait for it, and read its files."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin

from medgate.egress import UpstreamError
from medgate.egress.upstream import origin_of
from medgate.fhir.versions import Stamp
from medgate.sources.fhir.replies import MAX_REPLY_BYTES, objects, parsed, tells_of_gaps
from medgate.sources.fhir.server import SYNCING, Server

_LONGEST_WAIT_SECONDS = 24 * 3600
_LONGEST_PAUSE_SECONDS = 60


class File(NamedTuple):
    kind: str
    url: str
    lines: int
    """0 if the server does not say."""


class Manifest(NamedTuple):
    made: float | None
    with_token: bool
    output: list[File]
    deleted: list[File] | None
    """None if the server does not tell of deletions."""
    has_gaps: bool


def kick_off(server: Server, path: str) -> str:
    """Returns where to ask how the export is going."""
    with server.open(path, {"Prefer": "respond-async"}) as response:
        if response.status != 202 or "content-location" not in response.headers:
            raise UpstreamError("The FHIR server began no export. Add it with --no-export.")
        return urljoin(f"{server.url}/", response.headers["content-location"])


def manifest(server: Server, status_url: str, waiting: Callable[[], None]) -> Manifest:
    deadline, pause = time.monotonic() + _LONGEST_WAIT_SECONDS, 0.1
    while time.monotonic() < deadline:
        with server.open(status_url, {"Accept": "application/json"}) as response:
            body = server.body(response)
        if response.status != 202:
            return _read(server, body)
        waiting()
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        time.sleep(min(response.retry_after or pause, SYNCING.longest_pause))
    raise UpstreamError("The export is not ready after a day. Sync again to go on waiting.")


def lines(server: Server, url: str, with_token: bool) -> Iterator[bytes]:
    """A file is read as it arrives, and is never written to disk."""
    with server.open(url, {"Accept": "application/fhir+ndjson"}, with_token=with_token) as response:
        unfinished = bytearray()
        for chunk in response.chunks():
            whole, newline, rest = chunk.rpartition(b"\n")
            if newline:
                yield from filter(bytes.strip, (bytes(unfinished) + whole).split(b"\n"))
                unfinished.clear()
            unfinished += rest
            if len(unfinished) > MAX_REPLY_BYTES:
                raise UpstreamError(f"A line of the export is over {MAX_REPLY_BYTES >> 20} MiB.")
        yield from filter(bytes.strip, [bytes(unfinished)])


def release(server: Server, status_url: str) -> None:
    """Tell the server that it may delete the export's files. It touches no record."""
    with suppress(UpstreamError), server.open(status_url, method="DELETE"):
        pass


def _read(server: Server, body: bytes) -> Manifest:
    written = parsed(body)
    if not isinstance(written.get("output"), list):
        raise UpstreamError("The FHIR server's export has no manifest.")
    output, deleted, errors = (
        _files(server, written.get(name)) for name in ("output", "deleted", "error")
    )
    with_token = written.get("requiresAccessToken") is not False
    outcomes = (parsed(line) for file in errors for line in lines(server, file.url, with_token))
    # A manifest has pages only if the client asks for them, and this one does not.
    is_paged = any(link.get("relation") == "next" for link in objects(written.get("link")))
    return Manifest(
        Stamp.of(written.get("transactionTime")).last_updated,
        with_token,
        output,
        deleted if "deleted" in written else None,
        is_paged or any(map(tells_of_gaps, outcomes)),
    )


def _files(server: Server, listed: object) -> list[File]:
    files = [
        File(
            str(one.get("type")),
            urljoin(f"{server.url}/", str(one.get("url"))),
            one["count"] if isinstance(one.get("count"), int) else 0,
        )
        for one in objects(listed)
    ]
    configured = set(map(origin_of, [server.url, *server.settings.file_hosts]))
    if others := {origin_of(file.url) for file in files} - configured:
        raise UpstreamError(
            f"The export's files are at {min(others)[:200]}, which was not contacted. If it is "
            "yours, add the source again with --replace and --file-host. Or use --no-export."
        )
    return files
