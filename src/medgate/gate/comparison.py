"""One chart side by side as several callers would get it, by the gate's own decisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from medgate.errors import NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.facts import facts_of
from medgate.gate.passage import Parts, Passage
from medgate.policy.caller import Caller, Destination
from medgate.policy.differences import Cell, Differences, fields_of
from medgate.policy.reasons import Reason
from medgate.policy.repositories import Rulebook

RECORDS_PER_PAGE = 25


@dataclass(frozen=True)
class Viewer:
    role: str
    purpose: str
    destination: Destination


@dataclass(frozen=True)
class Standing:
    """What holds for all of one viewer's chart."""

    open: bool
    reasons: list[Reason]


@dataclass(frozen=True)
class CountedReason:
    reason: Reason
    records: int


@dataclass(frozen=True)
class Tally:
    whole: int
    changed: int
    withheld: int
    reasons: list[CountedReason]


@dataclass(frozen=True)
class TypeRow:
    resource_type: str
    records: int
    tallies: list[Tally]


@dataclass(frozen=True)
class SideBySide:
    standings: list[Standing]
    types: list[TypeRow]
    patient_key: str | None


@dataclass(frozen=True)
class RecordRow:
    key: str
    name: str
    """Empty if none of the viewers gets it, so that the officer learns no more than they do."""
    date: str
    cells: list[Cell]


@dataclass(frozen=True)
class RecordPage:
    records: list[RecordRow]
    total: int


@dataclass(frozen=True)
class FieldRow:
    name: str
    cells: list[Cell]


class Comparison:
    """It writes no audit row: whoever makes one does."""

    def __init__(
        self,
        parts: Parts,
        rulebook: Rulebook,
        officer: Caller,
        whole: Chart,
        viewers: Sequence[Viewer],
    ) -> None:
        self._parts, self._whole = parts, whole
        self._columns = []
        for viewer in viewers:
            # A subject of its own, which shares no pseudonym and no emergency with a real caller.
            caller = replace(
                officer,
                subject=f"preview for {officer.subject}",
                role=viewer.role,
                purposes=(viewer.purpose,),
                destination=viewer.destination,
                practitioner=None,
                upstream=None,
            )
            with Passage(parts, caller, "compare") as passage:
                permit, _ = passage.permit(whole)
            self._columns.append(Differences(whole, caller, permit, rulebook))

    def side_by_side(self) -> SideBySide:
        keys = defaultdict(list)
        for key, resource in self._whole.resources.items():
            keys[resource["resourceType"]].append(key)
        types = [
            TypeRow(kind, len(found), [_tally(column, found) for column in self._columns])
            for kind, found in sorted(keys.items())
        ]
        patient_key = next(iter(keys.get("Patient", ())), None)
        return SideBySide([_standing(column) for column in self._columns], types, patient_key)

    def records(self, resource_type: str, offset: int) -> RecordPage:
        """Those that are treated unlike the rest come first, then the newest."""
        charts = [column.permit.chart for column in self._columns if column.permit.chart]
        facts = [facts_of(chart) for chart in charts]
        rows = []
        for key in self._whole.resources:
            if key.startswith(f"{resource_type}/"):
                fact = next((found[key] for found in facts if key in found), None)
                is_released = any(key in chart.resources for chart in charts)
                name, date = (fact.name, fact.date) if fact else (key * is_released, "")
                cells = [column.record(key) for column in self._columns]
                rows.append(RecordRow(key, name, date, cells))
        alike = Counter(map(_pattern, rows))
        rows.sort(key=lambda row: (-alike[_pattern(row)], row.date), reverse=True)
        return RecordPage(rows[offset : offset + RECORDS_PER_PAGE], len(rows))

    def fields(self, key: str) -> list[FieldRow]:
        if key not in self._whole.resources:
            raise NotFoundError("That record is no longer in the chart.")
        names = list(fields_of(self._whole, key))
        columns = []
        for column in self._columns:
            if (record := column.record(key)).state == "withheld":
                columns.append(dict.fromkeys(names, record))
            else:
                shape = partial(self._parts.shaper.shape, column.caller, self._whole)
                columns.append(column.fields(key, shape))
        return [FieldRow(name, [cells[name] for cells in columns]) for name in names]


def _standing(column: Differences) -> Standing:
    permit, reasons = column.permit, column.reasons
    if permit.chart is None:
        return Standing(False, reasons.closed())
    standing = [*reasons.restrictions(), *filter(None, [reasons.deidentified])]
    return Standing(True, standing)


def _tally(column: Differences, keys: list[str]) -> Tally:
    cells = [column.record(key) for key in keys]
    states = Counter(cell.state for cell in cells)
    reasons = Counter(reason for cell in cells for reason in cell.reasons)
    counted = [CountedReason(reason, records) for reason, records in reasons.most_common()]
    return Tally(states["whole"], states["changed"], states["withheld"], counted)


def _pattern(row: RecordRow) -> tuple[tuple[Reason, ...], ...]:
    return tuple(tuple(cell.reasons) for cell in row.cells)
