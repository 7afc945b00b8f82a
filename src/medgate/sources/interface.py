"""The one interface through which the gate reads charts, wherever they are kept."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

from medgate.fhir.chart import Chart
from medgate.fhir.identity import Identity
from medgate.fhir.resource import Resource

Screen = Callable[[Resource], bool]
"""Whether a Condition, as its source holds it, could be one that is sought."""


@dataclass(frozen=True)
class Inquiry:
    """Whom a caller is after, as they wrote it: a server cannot search by the index's terms."""

    names: tuple[tuple[str, ...], ...] = ()
    """The words of each person's name."""
    numbers: tuple[str, ...] = ()
    born: tuple[str, ...] = ()
    is_one_person: bool = False
    """All of it must hold of the same patient."""


class ChartSource(Protocol):
    def chart(self, tenant: str, patient_id: str) -> Chart | None:
        """A patient's whole chart. A source that cannot be read raises, and never gives None.

        The id of a record that was merged into another gives the survivor's chart.
        """

    def chart_by_handle(self, tenant: str, public_handle: str) -> Chart | None:
        """The chart, or the reference material, whose handle starts so."""

    def library(self, tenant: str) -> list[Chart]:
        """Reference material, which is about no patient."""

    def linked(self, tenant: str, chart: Chart) -> list[Chart]:
        """The same person's other charts: those joined to this one by `Patient.link`.

        One that was merged into this chart is empty, and is there for its id.
        """

    def original(self, tenant: str, chart: Chart, original: str) -> bytes:
        """The bytes of one of a chart's documents."""

    def patient_ids(self, tenant: str, screen: Screen | None = None) -> Iterator[str]:
        """Every patient who was not merged into another, in order of id.

        Those with no Condition that passes the `screen` may be left out.
        """

    def identities(
        self, tenant: str, terms: Collection[str], all_of: Collection[str] = ()
    ) -> list[Identity]:
        """The patients who have any of the `terms`, and those who have `all_of` some others."""
