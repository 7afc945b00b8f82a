"""One call of a tool: who is asking, and about whom."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from medgate.errors import DeniedError, InvalidInputError
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.wording import said
from medgate.gate.gate import Gate
from medgate.gate.release import Release
from medgate.gate.searching import Searcher
from medgate.mcp.kinds import TYPES_OF_KIND
from medgate.mcp.rows import Data
from medgate.policy.caller import Caller
from medgate.policy.shape import AGE_90_OR_OVER, DATES_SHIFTED, YEARS_ONLY, tags_of
from medgate.policy.view import view_for

_CAVEATS = {
    DATES_SHIFTED: (
        "Dates are shifted back by up to a year, all by the same amount: intervals are true,"
        " but dates, ages and how recent an entry is are not."
    ),
    YEARS_ONLY: "Dates are cut to the year. Records keep their true order.",
    AGE_90_OR_OVER: "The patient's age is 90 or over.",
}
_PARTIAL = "This chart is partial: its source has not given all of its records."


class Context(NamedTuple):
    """What the platform that hosts an agent says of a call, in headers."""

    patient_id: str = ""


@dataclass(frozen=True)
class Call:
    """A tool ends in exactly one use of the gate, and so leaves exactly one audit row."""

    gate: Gate
    searcher: Searcher
    caller: Caller
    action: str
    context: Context

    def refuse(self, error: Exception) -> NoReturn:
        self.gate.refuse(self.caller, self.action, error)

    def read(
        self,
        patient_id: str,
        view: Callable[[Chart], Data],
        needs: Collection[str] = (),
        brief: bool = False,
    ) -> Release[Data]:
        return self.consult(patient_id, lambda chart, _: view(chart), needs, brief)

    def consult(
        self,
        patient_id: str,
        view: Callable[[Chart, Iterable[Chart]], Data],
        needs: Collection[str] = (),
        brief: bool = False,
    ) -> Release[Data]:
        """A view of one chart, with what its reader must know to understand it."""

        def headed(chart: Chart, library: Iterable[Chart]) -> Data:
            return _headed(chart, view(chart, library))

        asked, bound = (
            one.removeprefix("Patient/") for one in (patient_id, self.context.patient_id)
        )
        if not asked and not bound:
            self.refuse(InvalidInputError("Give a patientId. FindPatientId finds one."))
        if asked and bound and self.id_meant(asked) != self.id_meant(bound):
            self.refuse(DeniedError("The X-Patient-ID header limits this call to another patient."))
        return self.gate.consult(self.caller, self.action, asked or bound, headed, needs, brief)

    def id_meant(self, given: str) -> str:
        return given and self.gate.id_meant(self.caller, given)

    def denied_kinds(self) -> set[str]:
        """The kinds of record that this caller gets of no patient."""
        view = view_for(self.gate.policy_for(self.caller), self.caller)
        return {
            kind
            for kind, types in TYPES_OF_KIND.items()
            if all(view.fields_for(name) is None for name in types)
        }


@per_chart
def shaping_of(chart: Chart) -> set[str]:
    return {tag for resource in chart.resources.values() for tag in tags_of(resource)}


def caveats_of(chart: Chart) -> list[str]:
    tags = shaping_of(chart)
    return [caveat for tag, caveat in _CAVEATS.items() if tag in tags] + [
        _PARTIAL
    ] * chart.incomplete


def _headed(chart: Chart, data: Data) -> Data:
    died = said(chart.patient, "deceased[x]")
    heading = {
        "deceased": "" if died == "no" else died,
        "caveats": caveats_of(chart) + data.pop("caveats", []),
    }
    return {name: value for name, value in heading.items() if value} | data
