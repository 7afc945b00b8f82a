"""What a server's CapabilityStatement says that it can do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Self

from medgate.egress import UpstreamError
from medgate.fhir.elements import elements_of, resource_types
from medgate.fhir.readings import readings
from medgate.fhir.references import DIRECTORY_TYPES
from medgate.fhir.resource import Resource
from medgate.fhir.wording import select, strings

_SUBJECTS = frozenset({"subject", "patient", "beneficiary", "for", "individual"})
# In these the element of that name is a kind of subject, or a product.
_ABOUT_NO_ONE = ("Definition", "MedicinalProduct", "Library", "Measure.")


@cache
def chart_types() -> frozenset[str]:
    """The types of which a resource can be in a patient's chart as their own."""
    found = {kind for kind in resource_types() if not _SUBJECTS.isdisjoint(elements_of(kind))}
    found = {kind for kind in found if not any(part in f"{kind}." for part in _ABOUT_NO_ONE)}
    return frozenset(found | {"Patient", "Appointment"})


@dataclass(frozen=True)
class Capabilities:
    """The defaults are what is tried on a server that states nothing."""

    parameters: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The search parameters of each type that can be searched. None may be listed."""
    is_stated: bool = False
    has_everything: bool = True
    has_history: bool = True
    export: str | None = "$export"
    """The path that begins a bulk export."""
    base_url: str = ""

    @classmethod
    def of(cls, statement: Resource) -> Self:
        if not str(statement.get("fhirVersion", "4.0")).startswith(("4.0", "4.3")):
            raise UpstreamError("The FHIR server does not speak FHIR R4, which MedGate reads.")
        rest = {"rest": [one for one in select(statement, "rest") if one.get("mode") != "client"]}
        resources = {str(one.get("type")): one for one in select(rest, "rest.resource")}
        if not resources:
            return cls()
        parameters = {
            kind: frozenset(strings(one, "searchParam.name"))
            for kind, one in resources.items()
            if "search-type" in (strings(one, "interaction.code") or ["search-type"])
        }
        of_system = _operations(rest, "rest.operation")
        of_patient = _operations(resources.get("Patient", {}), "operation")
        by_patient = "Patient/$export" if of_patient & {"export", "patient-export"} else None
        return cls(
            parameters,
            is_stated=True,
            has_everything="everything" in of_patient | of_system,
            has_history="history-system" in strings(rest, "rest.interaction.code"),
            export="$export" if "export" in of_system else by_patient,
            base_url="".join(strings(statement, "implementation.url")).rstrip("/"),
        )

    @property
    def searchable(self) -> set[str]:
        usual = {*readings(), *DIRECTORY_TYPES, "Consent", "Coverage", "Claim"}
        return set(self.parameters) if self.is_stated else usual

    def may_search(self, kind: str, parameter: str) -> bool:
        return kind in self.searchable and parameter in (self.parameters.get(kind) or {parameter})

    def by_patient(self, kind: str) -> str | None:
        """The parameter that finds one patient's records of a type."""
        names = ("patient", "subject", "beneficiary")
        return next((name for name in names if self.may_search(kind, name)), None)


def _operations(owner: Resource, path: str) -> set[str]:
    return {name.removeprefix("$") for name in strings(owner, f"{path}.name")}
