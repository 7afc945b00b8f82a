"""How far a FHIR server has been synced, and from when its changes must be asked for."""

import time
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct, field

from medgate.sources.fhir.server import query

OVERLAP_SECONDS = 300.0
"""A change may be seen this long after its `lastUpdated`, as when a transaction is slow."""

How = Literal["export", "status", "file", "deletions", "release", "search", "history", "compare"]


class Step(Struct):
    how: How
    since: float | None = None
    kind: str = ""
    url: str = ""
    """The link that the server gave to go on with. It may forget it."""
    done: int = 0
    total: int = 0
    with_token: bool = True

    @property
    def is_of_export(self) -> bool:
        return self.how in ("status", "file", "deletions", "release")

    @property
    def first_url(self) -> str:
        """Without its path, for an export."""
        if self.how == "search":
            changed = {} if self.since is None else {"_lastUpdated": f"ge{_instant(self.since)}"}
            return query(self.kind, **changed)
        since = {} if self.since is None else {"_since": _instant(self.since)}
        return query("_history", **since) if self.how == "history" else urlencode(since)

    def afresh(self) -> "Step":
        if self.is_of_export:
            return Step("export", self.since)
        return Step(self.how, self.since, self.kind)


class Pass(Struct):
    """One reading of everything, or of what has changed."""

    began: float
    """On our clock."""
    since: float | None
    pending: list[Step] = field(default_factory=list)
    exported: float | None = None
    """An export may be a snapshot from well before it was asked for."""


class Bookmark(Struct):
    finished: Pass | None = None
    current: Pass | None = None
    owed: list[Step] = field(default_factory=list)
    """Steps that gave only part, and are taken again."""
    stamp_offset: float | None = None
    """The clock that writes `lastUpdated` is at least this far ahead of ours."""
    date_offset: float | None = None
    """How far the server's `Date` was ahead of our clock."""
    sequence: int = 0

    def note_stamp(self, last_updated: float | None) -> None:
        if last_updated:
            offset = last_updated - time.time()
            self.stamp_offset = max(offset, self.stamp_offset or offset)

    def since(self, date_offset: float | None) -> float | None:
        """When the last pass began, by the slowest of the server's clocks. None if it is unknown.

        Our own clock only measures the time between. A `Date` may come from a proxy, a
        `lastUpdated` may be in the future, and either clock may have been set back since.
        """
        if self.finished is None or self.stamp_offset is None:
            return None
        offsets = (self.stamp_offset, self.date_offset, date_offset)
        began = self.finished.began + min(offset for offset in offsets if offset is not None)
        return min(began, self.finished.exported or began) - OVERLAP_SECONDS

    def next_in_sequence(self) -> int:
        self.sequence = max(self.sequence + 1, time.time_ns() // 1000)
        return self.sequence


def _instant(seconds: float) -> str:
    return datetime.fromtimestamp(max(seconds, 0), UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
