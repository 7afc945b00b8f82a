"""Charts fetched from FHIR servers at the time of asking, and held only in memory."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from medgate.fhir.chart import Chart
from medgate.fhir.identity import Identity
from medgate.sources.fhir.settings import ServerSettings
from medgate.sources.interface import Inquiry
from medgate.store.connections import Connected
from medgate.store.live_ids import Issued, LiveIds

if TYPE_CHECKING:
    from medgate.sources.fhir.gathering import Gathered
    from medgate.sources.fhir.server import Link, Server

KEPT_SECONDS = 600
_KEPT_BYTES = 64 * 2**20


class Belongings(NamedTuple):
    """What goes with a chart, and came in the same fetch."""

    linked: list[Chart]
    originals: Mapping[str, bytes]


Assemble = Callable[["Gathered", Issued, Sequence[Issued]], tuple[Chart, Belongings]]


@dataclass(frozen=True)
class Access:
    """One server, under one token."""

    tenant: str
    source: Connected
    plain: bool
    """Whether its patients are known by their FHIR ids alone, where those are free."""
    token: str = ""

    def __repr__(self) -> str:
        return f"Access({self.source.name})"


class _Kept(NamedTuple):
    chart: Chart
    size: int
    expires: float


class LiveCharts:
    def __init__(self, ids: LiveIds, assemble: Assemble) -> None:
        self.ids, self._assemble = ids, assemble
        self.belongings: WeakKeyDictionary[Chart, Belongings] = WeakKeyDictionary()
        self._links: dict[tuple[str, str], Link] = {}
        self._kept: dict[bytes, _Kept] = {}
        self._lock = Lock()

    def chart(self, access: Access, fhir_id: str, brief: bool = False) -> Chart | None:
        """Always fetched. Only for the very same bytes is the work on an earlier chart reused."""
        from medgate.sources.fhir.gathering import gather

        if (gathered := gather(self._server(access), fhir_id, brief)) is None:
            return None
        fhir_ids = {key.partition("/")[2] for key in gathered.patients}
        issued = self.ids.issue(access.tenant, access.source.name, access.plain, fhir_ids)
        summary = (fhir_id, issued, gathered.is_partial, sorted(gathered.bases))
        digest = blake2b(msgspec.json.encode(summary))
        for key in sorted(gathered.bodies):
            digest.update(gathered.bodies[key])
        kept = self._kept.get(digest.digest())
        if kept:
            chart = kept.chart
        else:
            asked = next(one for one in issued if one.fhir_id == fhir_id)
            chart, belongings = self._assemble(gathered, asked, issued)
            self.belongings[chart] = belongings
        size = sum(map(len, gathered.bodies.values()))
        self._keep(digest.digest(), _Kept(chart, size, time.monotonic() + KEPT_SECONDS))
        return chart

    def identities(self, access: Access, inquiry: Inquiry) -> list[Identity]:
        from medgate.sources.fhir.finding import patients_for

        found = patients_for(self._server(access), inquiry)
        ids = self.foreseen(access, [patient["id"] for patient in found])
        identities = []
        for patient in found:
            try:
                identities.append(Identity.of(ids[patient["id"]], patient))
            except (AttributeError, TypeError):
                continue  # A malformed Patient has no chart either.
        return identities

    def ids_with(self, access: Access, condition: str) -> list[str]:
        from medgate.sources.fhir.finding import ids_with

        return list(self.foreseen(access, ids_with(self._server(access), condition)).values())

    def foreseen(self, access: Access, fhir_ids: list[str]) -> dict[str, str]:
        return self.ids.foreseen(access.tenant, access.source.name, access.plain, fhir_ids)

    def _server(self, access: Access) -> Server:
        from medgate.sources.fhir.server import Link, Server

        key = access.tenant, access.source.name
        settings = msgspec.convert(access.source.settings, ServerSettings)
        with self._lock:
            if key not in self._links or self._links[key].settings != settings:
                self._links[key] = Link(settings)
            return Server(self._links[key], access.token)

    def _keep(self, digest: bytes, newest: _Kept) -> None:
        with self._lock:
            self._kept.pop(digest, None)
            size = newest.size + sum(kept.size for kept in self._kept.values())
            for key, oldest in list(self._kept.items()):
                if size <= _KEPT_BYTES and oldest.expires > time.monotonic():
                    break
                size -= self._kept.pop(key).size
            self._kept[digest] = newest
