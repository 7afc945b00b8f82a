"""Every source as one: each id leads to the one source that it was issued for."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from medgate.errors import DeniedError, InvalidInputError, NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.identity import Identity
from medgate.policy.caller import Upstream
from medgate.sources.fhir.settings import TOKEN
from medgate.sources.interface import ChartSource, Inquiry, Screen
from medgate.sources.live import Access, LiveCharts
from medgate.store.connections import Connections

_NO_SUCH_SERVER = (
    "X-FHIR-Server-URL names a FHIR server that MedGate is not configured to read, and its own "
    "records may be someone else's. Send the call without that header to use them."
)
_DEFAULT_PORT = re.compile(r"^(http://[^/]+):80(?=/|$)|^(https://[^/]+):443(?=/|$)")


@dataclass
class Router:
    """A `ChartSource`. Ids are those that MedGate issues, unless a method says otherwise."""

    stored: ChartSource
    connections: Connections
    live: LiveCharts
    only: Access | None = None
    """The server that the request names. No other source's patients exist for it."""
    fetched: dict[tuple[str, str, str], Chart] | None = None
    """If set, a live chart is fetched once. By tenant, token and id."""

    def naming(self, tenant: str, upstream: Upstream | None) -> Self:
        """The sources as a request with these headers has them."""
        if upstream is None:
            return self
        token = re.sub(r"(?i)^bearer +", "", upstream.token)
        if token and not TOKEN.fullmatch(token):
            raise InvalidInputError("X-FHIR-Access-Token is not a token that a header can carry.")
        live = self._live(tenant)
        if not upstream.server:
            if len(live) > 1:
                raise InvalidInputError("Say with X-FHIR-Server-URL which server the token is for.")
            return replace(self, only=replace(live[0], token=token)) if live else self
        synced = (one for one in self.connections.connected(tenant) if one.kind == "synced")
        for access in (*live, *(Access(tenant, one, plain=True) for one in synced)):
            if _spelled(access.source.address) == _spelled(upstream.server):
                return replace(self, only=replace(access, token=token))
        raise DeniedError(_NO_SUCH_SERVER)

    def remembering(self) -> Self:
        return replace(self, fetched={})

    def has_live(self, tenant: str) -> bool:
        """Whether there are patients whom `patient_ids` leaves out."""
        return bool(self._live(tenant))

    def is_live(self, chart: Chart) -> bool:
        return chart in self.live.belongings

    def meant(self, given: str) -> str:
        """The id that a request means by one: with a server named, that server's own FHIR id."""
        if self.only is None:
            return given
        fhir_id = given.removeprefix(f"{self.only.source.name}:")
        return self.live.foreseen(self.only, [fhir_id])[fhir_id]

    def to_fetch(self, tenant: str, patient_ids: Iterable[str]) -> set[str]:
        """Those for whose charts a server would be asked."""
        servers = self._live(tenant)
        unknown = (one for one in patient_ids if not self._recalled(tenant, one))
        return {one for one in unknown if self._home(tenant, one, servers)}

    def chart(self, tenant: str, patient_id: str) -> Chart | None:
        return self._chart(tenant, patient_id, brief=False)

    def brief(self, tenant: str, patient_id: str) -> Chart | None:
        """At least the Patient, their Consents and their Conditions."""
        return self._chart(tenant, patient_id, brief=True)

    def chart_by_handle(self, tenant: str, public_handle: str) -> Chart | None:
        stored = self.stored.chart_by_handle(tenant, public_handle)
        if stored and not (self.only and stored.patient_id):
            return stored
        patient_id = self.live.ids.with_handle(tenant, public_handle)
        return self.chart(tenant, patient_id) if patient_id else None

    def library(self, tenant: str) -> list[Chart]:
        return self.stored.library(tenant)

    def linked(self, tenant: str, chart: Chart) -> list[Chart]:
        belongings = self.live.belongings.get(chart)
        return belongings.linked if belongings else self.stored.linked(tenant, chart)

    def original(self, tenant: str, chart: Chart, original: str) -> bytes:
        if (belongings := self.live.belongings.get(chart)) is None:
            return self.stored.original(tenant, chart, original)
        if original not in belongings.originals:
            raise NotFoundError("The document has just been replaced.")
        return belongings.originals[original]

    def patient_ids(self, tenant: str, screen: Screen | None = None) -> Iterator[str]:
        """Stored patients only: a server is never read whole for one request."""
        return iter(()) if self.only else self.stored.patient_ids(tenant, screen)

    def identities(
        self, tenant: str, terms: Collection[str], all_of: Collection[str] = ()
    ) -> list[Identity]:
        """Stored patients, and live ones already fetched. `inquire` finds the rest."""
        fetched = (
            Identity.of(str(chart.patient_id), chart.patient or {})
            for chart in (self.fetched or {}).values()
        )
        known = [one for one in fetched if not one.terms.isdisjoint({*terms, *all_of})]
        return known if self.only else known + self.stored.identities(tenant, terms, all_of)

    def inquire(self, tenant: str, inquiry: Inquiry) -> list[Identity]:
        if not (inquiry.names or inquiry.numbers or inquiry.born):
            return []
        return [one for each in self._live(tenant) for one in self.live.identities(each, inquiry)]

    def ids_with(self, tenant: str, condition: str) -> Iterator[str]:
        """The first live patients who, by their server's own search, have a condition."""
        for access in self._live(tenant):
            yield from self.live.ids_with(access, condition)

    def _chart(self, tenant: str, patient_id: str, brief: bool) -> Chart | None:
        if self.only is None and (stored := self.stored.chart(tenant, patient_id)):
            return stored
        if recalled := self._recalled(tenant, patient_id):
            return recalled
        home = self._home(tenant, patient_id, self._live(tenant))
        chart = home and self.live.chart(*home, brief=brief and self.fetched is None)
        if chart and self.fetched is not None:
            for name in (patient_id, str(chart.patient_id)):
                self.fetched[tenant, self._token, name] = chart
        return chart

    @property
    def _token(self) -> str:
        return f"{self.only.source.name} {self.only.token}" if self.only else ""

    def _recalled(self, tenant: str, patient_id: str) -> Chart | None:
        return (self.fetched or {}).get((tenant, self._token, patient_id))

    def _home(
        self, tenant: str, patient_id: str, servers: list[Access]
    ) -> tuple[Access, str] | None:
        """The one server to ask, and the id to ask it for. No id is tried on several."""
        if not servers:
            return None
        if issued := self.live.ids.holder(tenant, patient_id):
            name, fhir_id = issued.source, issued.fhir_id
        else:
            name, _, fhir_id = patient_id.rpartition(":")
        for access in servers:
            if name == access.source.name or (not name and self._is_plain(access, fhir_id)):
                return access, fhir_id
        return None

    def _is_plain(self, access: Access, fhir_id: str) -> bool:
        """An id that was an erased patient's must not lead to a stranger who has it there."""
        return access.plain and self.live.foreseen(access, [fhir_id])[fhir_id] == fhir_id

    def _live(self, tenant: str) -> list[Access]:
        if self.only:
            return [self.only]
        live = [one for one in self.connections.connected(tenant) if one.kind == "live"]
        # Were it first come, first served, a plain id could mean either server's patient.
        return [Access(tenant, one, plain=one is live[0]) for one in live]


def _spelled(url: str) -> str:
    scheme, _, rest = url.rstrip("/").partition("://")
    host, slash, path = rest.partition("/")
    return _DEFAULT_PORT.sub(r"\1\2", f"{scheme}://{host}".lower() + slash + path)
