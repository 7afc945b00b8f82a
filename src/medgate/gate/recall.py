"""Lets out again what was told before, while all that it could rest on may still be had."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import TypeVar

from medgate.audit.event import Event
from medgate.audit.log import AuditLog
from medgate.errors import NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.resource import encode
from medgate.gate.gate import Gate
from medgate.gate.passage import Passage, Permitted
from medgate.gate.release import Release
from medgate.policy.caller import Caller

Value = TypeVar("Value")
Charts = Callable[[Collection[str]], dict[str, Chart] | None]
"""Some patients' charts as the caller may have them today, or None if any is closed or gone."""

_MARK_BYTES = 6


class Sight:
    """What a caller could have of some charts, while a question ran. It releases nothing."""

    def __init__(self, gate: Gate, caller: Caller) -> None:
        self._gate, self._caller = gate, caller
        self._charts: dict[str, set[Chart]] = defaultdict(set)

    def add(self, patient_ids: Iterable[str]) -> None:
        with Passage(self._gate.parts, self._caller, "ask") as passage:
            for patient_id in patient_ids:
                if permitted := _permitted(passage, patient_id):
                    self._charts[patient_id].add(permitted.chart)

    def marks(self) -> dict[str, bytes]:
        """For each patient, a short digest of each record."""
        return {
            patient_id: b"".join(frozenset[bytes]().union(*map(_marks, charts)))
            for patient_id, charts in self._charts.items()
        }


def still_holds(chart: Chart, marks: bytes) -> bool:
    """New records make no difference. One that was withheld, cut, changed or deleted does."""
    starts = range(0, len(marks), _MARK_BYTES)
    return _marks(chart).issuperset(marks[start : start + _MARK_BYTES] for start in starts)


@dataclass(frozen=True)
class Recall:
    gate: Gate
    log: AuditLog

    def release(
        self, caller: Caller, action: str, compose: Callable[[Charts], Value], brief: bool = False
    ) -> Release[Value]:
        """With `brief`, only each Patient is looked at, so a live server is asked for less."""
        with Passage(self.gate.parts, caller, action) as passage:
            passage.decide(["Patient"])
            passage.require_identity()
            opened: dict[str, Permitted | None] = {}

            def charts(patient_ids: Collection[str]) -> dict[str, Chart] | None:
                for patient_id in set(patient_ids) - opened.keys():
                    opened[patient_id] = _permitted(passage, patient_id, brief)
                found = {one: permitted for one in patient_ids if (permitted := opened[one])}
                if len(found) < len(patient_ids):
                    return None
                for permitted in found.values():
                    if permitted.whole.patient_id not in passage.event.patients:
                        passage.note(permitted)
                return {one: permitted.chart for one, permitted in found.items()}

            return passage.release(compose(charts))

    def sent(self, caller: Caller, sequence: int) -> tuple[Event, bytes] | None:
        """One of the caller's own outgoing requests, unless it has been erased. For `compose`."""
        try:
            event, body = self.log.payload(caller.tenant, sequence)
        except NotFoundError:
            return None
        return (event, body) if event.subject == caller.subject else None


def _permitted(passage: Passage, patient_id: str, brief: bool = False) -> Permitted | None:
    try:
        permitted = passage.permitted(passage.read(patient_id, brief))
    except NotFoundError:
        return None
    return permitted if permitted and not permitted.permit.needs_shaping else None


@per_chart
def _marks(chart: Chart) -> frozenset[bytes]:
    pages = {key: [one.pages for one in documents] for key, documents in chart.documents.items()}
    return frozenset(
        blake2b(encode([resource, pages.get(key)]), digest_size=_MARK_BYTES).digest()
        for key, resource in chart.resources.items()
    )
