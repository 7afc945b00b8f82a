"""The gate: decide, read, withhold, shape, audit, and only then release."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import NoReturn, TypeVar

from medgate.errors import NotFoundError
from medgate.fhir.chart import HANDLE_PUBLIC_LENGTH, Chart
from medgate.fhir.identity import Identity, identifier_term
from medgate.fhir.resource import Resource
from medgate.gate.outgoing import exported
from medgate.gate.passage import CHARTS_AT_ONCE, Parts, Passage, Permitted
from medgate.gate.picking import Picking
from medgate.gate.release import Release
from medgate.graph import Pdf, pdf_of
from medgate.policy.caller import Caller
from medgate.policy.rules import Policy
from medgate.sources.interface import Inquiry as Inquiry
from medgate.sources.interface import Screen as Screen
from medgate.sources.router import Router

Value = TypeVar("Value")

MOST_LIVE_CHARTS = 25
"""How many charts one request fetches from live servers to look through."""

_MOST_OWN_PATIENTS = 1000
_NO_DOCUMENT = "There is no such document, or none that this credential may see."


class Gate:
    """A `view` runs inside the gate, on the chart as the caller may have it."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts

    def policy_for(self, caller: Caller) -> Policy:
        return self.parts.policies.current(caller.tenant).policy

    def for_one_question(self) -> "Gate":
        """A gate that fetches each live chart only once."""
        return Gate(replace(self.parts, charts=self.parts.charts.remembering()))

    def leaves_out_live(self, caller: Caller) -> bool:
        """Whether a view of every patient lacks those of a live server."""
        charts = self.parts.charts.naming(caller.tenant, caller.upstream)
        if caller.patients is None:
            return charts.has_live(caller.tenant)
        return len(charts.to_fetch(caller.tenant, caller.patients)) > MOST_LIVE_CHARTS

    def id_meant(self, caller: Caller, given: str) -> str:
        """The issued id that a request means by one. It tells nothing of who exists."""
        return self.parts.charts.naming(caller.tenant, caller.upstream).meant(given)

    def refuse(self, caller: Caller, action: str, error: Exception) -> NoReturn:
        """Audit a request that failed before it asked for any record, and raise its error."""
        with Passage(self.parts, replace(caller, upstream=None), action):
            raise error

    def read(
        self,
        caller: Caller,
        action: str,
        patient_id: str,
        view: Callable[[Chart], Value],
        needs: Collection[str] = (),
    ) -> Release[Value]:
        """A view of one chart. `needs` are resource types, of which the caller must have some."""
        return self.consult(caller, action, patient_id, lambda chart, _: view(chart), needs)

    def consult(
        self,
        caller: Caller,
        action: str,
        patient_id: str,
        view: Callable[[Chart, Iterable[Chart]], Value],
        needs: Collection[str] = (),
        brief: bool = False,
    ) -> Release[Value]:
        """A view of one chart and of the reference material, which is shaped only if it is read.

        A `brief` view reads only the Patient and the Conditions, so a server may be asked for less.
        """
        with Passage(self.parts, caller, action) as passage:
            passage.decide(needs)
            whole = passage.read(patient_id, brief)
            permitted = passage.withhold(whole)
            shaped = passage.shape(permitted)
            return passage.release(view(shaped, _library(passage)))

    def select(
        self,
        caller: Caller,
        action: str,
        view: Callable[[Chart], Value | None],
        limit: int | None = None,
        needs: Collection[str] = (),
        condition: str = "",
        screen: Screen | None = None,
    ) -> Release[list[Value]]:
        """Views of the first charts for which there is one. The audit row names those only.

        Of a live server's patients only a few are looked at: those whom the credential names, or
        else those with the `condition`. With one, the view reads a brief chart. A stored chart
        need not be looked at if none of its Conditions passes the `screen`.
        """
        with Passage(self.parts, caller, action) as passage:
            passage.decide(needs)
            values = []
            for permitted in _every_chart(passage, condition, screen):
                # De-identifying is the slow step, so it is spent only on likely charts.
                if permitted.permit.needs_shaping and view(permitted.chart) is None:
                    continue
                if (value := view(passage.shape(permitted))) is not None:
                    passage.note(permitted)
                    values.append(value)
                    if len(values) == limit:
                        break
            return passage.release(values)

    def export(self, caller: Caller) -> Iterator[Release[list[Resource]]]:
        """Every chart that the caller may have, as FHIR, each with an audit row of its own."""
        written: set[tuple[str, str]] = set()
        with Passage(self.parts, caller, "export") as passage:
            passage.decide()
            patient_ids = chain(*_patient_ids(caller, passage.charts))
        seen: set[str | None] = set()
        for patient_id in patient_ids:
            with Passage(self.parts, caller, "export") as passage:
                whole = passage.charts.chart(caller.tenant, patient_id)
                if not whole or whole.patient_id in seen:
                    continue
                if not (permitted := passage.permitted(whole)):
                    continue
                seen.add(whole.patient_id)
                shaped = passage.shape(passage.note(permitted))
                original = partial(passage.charts.original, caller.tenant, whole)
                release = passage.release(exported(shaped, original, written))
            yield release

    def library(self, caller: Caller, action: str) -> Release[list[Chart]]:
        """Reference material."""
        with Passage(self.parts, caller, action) as passage:
            passage.decide()
            return passage.release(list(_library(passage)))

    def identify(
        self,
        caller: Caller,
        action: str,
        terms: Collection[str],
        shortlist: Callable[[Sequence[Identity]], Sequence[Identity]],
        where: Callable[[Chart], bool] = lambda _: True,
        needs: Collection[str] = (),
        inquiry: Callable[[], Inquiry] = Inquiry,
        all_of: Collection[str] = (),
        wider: Callable[[Sequence[Identity]], Collection[str]] = lambda _: (),
    ) -> Release[list[Identity]]:
        """Of the patients who have any of the terms or `all_of` some, those that `shortlist` picks.

        It picks again until all that it picks are as the caller may see them. So a hidden patient
        is no one's namesake, and a field that the caller may not have finds no one. Of its last
        picks, those are released of whose charts `where` holds, which reads a brief chart.
        Live servers are asked for the `inquiry`. Given all who are then left, `wider` may ask for
        more terms: those that lead to too many patients to be read every time.
        """
        with Passage(self.parts, caller, action) as passage:
            passage.decide(["Patient"])
            passage.decide(needs)
            passage.require_identity()
            # The index gives only so many patients for a term, and the caller's own must be there.
            own = map(identifier_term, sorted(caller.patients or ())[:_MOST_OWN_PATIENTS])
            found = passage.charts.identities(caller.tenant, {*terms, *own}, all_of)
            if passage.charts.has_live(caller.tenant):
                found = passage.charts.inquire(caller.tenant, inquiry()) + found
            picking = Picking(passage, shortlist)
            picked = picking.among(found)
            if more := wider(picking.pool):
                picked = picking.among(passage.charts.identities(caller.tenant, more))
            picked = [one for one in picked if where(passage.shape(picking.seen[one]))]
            for identity in picked:
                passage.note(picking.seen[identity])
            return passage.release(picked)

    def pdf(self, caller: Caller, name: str) -> Release[Pdf]:
        with Passage(self.parts, caller, "pdf") as passage:
            passage.decide()
            charts, handle = passage.charts, name[:HANDLE_PUBLIC_LENGTH]
            if patient_id := self.parts.shaper.patient_by_handle(caller, handle):
                whole = charts.chart(caller.tenant, patient_id)
            else:
                whole = charts.chart_by_handle(caller.tenant, handle)
            if whole is None:
                raise NotFoundError(_NO_DOCUMENT)
            try:
                shaped = passage.shape(passage.withhold(whole))
            except NotFoundError:
                raise NotFoundError(_NO_DOCUMENT) from None
            pdf = pdf_of(shaped, name, partial(charts.original, caller.tenant, whole))
            if pdf is None:
                raise NotFoundError(_NO_DOCUMENT)
            return passage.release(pdf)


def _library(passage: Passage) -> Iterator[Chart]:
    for chart in passage.charts.library(passage.caller.tenant):
        yield passage.shape(passage.withhold(chart))


def _patient_ids(
    caller: Caller, charts: Router, screen: Screen | None = None
) -> tuple[Iterator[str], list[str]]:
    """The stored patients whom a caller reaches, and the live ones whom its credential names."""
    if caller.patients is None:
        return charts.patient_ids(caller.tenant, screen), []
    live = charts.to_fetch(caller.tenant, caller.patients)
    # Two of a caller's ids may lead to one merged chart.
    stored = (charts.chart(caller.tenant, one) for one in caller.patients - live)
    return iter(sorted({str(chart.patient_id) for chart in stored if chart})), sorted(live)


def _every_chart(passage: Passage, condition: str, screen: Screen | None) -> Iterator[Permitted]:
    charts, caller, seen = passage.charts, passage.caller, set[str | None]()
    stored, own = _patient_ids(caller, charts, screen)
    asks_server = condition and caller.patients is None
    live = islice(
        charts.ids_with(caller.tenant, condition) if asks_server else own, MOST_LIVE_CHARTS
    )
    groups = iter(lambda: list(islice(live, CHARTS_AT_ONCE)), [])
    fetched = (whole for group in groups for whole in passage.fetch_all(group, bool(condition)))
    for whole in chain((charts.chart(caller.tenant, one) for one in stored), fetched):
        if whole and whole.patient_id not in seen and (permitted := passage.permitted(whole)):
            seen.add(whole.patient_id)
            yield permitted
