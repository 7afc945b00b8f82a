"""How a chart as one caller gets it differs from the whole, by record and by field."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from medgate.fhir.chart import Chart
from medgate.fhir.references import references_in
from medgate.fhir.resource import Resource, encode, key_of
from medgate.fhir.wording import joined, words
from medgate.policy.caller import Caller
from medgate.policy.fields import Changes
from medgate.policy.filtering import shown, shows_documents
from medgate.policy.permit import Permit
from medgate.policy.reasons import Reason, Reasons
from medgate.policy.repositories import Rulebook

State = Literal["whole", "changed", "withheld"]

DOCUMENT_TEXT = "documentText"
_MOST_CHARACTERS = 20_000
_WORDED = frozenset({"coding", "family", "given", "unit", "display"})
_PLUMBING = frozenset({"system", "url", "use", "profile"})


@dataclass(frozen=True)
class Cell:
    state: State
    reasons: list[Reason]
    value: str = ""


class Differences:
    def __init__(self, whole: Chart, caller: Caller, permit: Permit, rulebook: Rulebook) -> None:
        self.caller, self.permit = caller, permit
        self._whole, self._labeller = whole, rulebook.labeller
        self.reasons = Reasons(rulebook.policy, caller, permit)

    def record(self, key: str) -> Cell:
        chart, kind = self.permit.chart, key.partition("/")[0]
        if chart is None or key not in chart.resources:
            return Cell("withheld", self.reasons.withheld(key))
        whole, ruled, permitted = self._stages(chart, key)
        reasons = self._restrictions(key) if permitted != ruled else []
        reasons += self._shaping(kind, always=False)
        trimming = self.reasons.of_fields(kind, "limits its fields")
        if ruled != whole and all(reason.id != trimming.id for reason in reasons):
            reasons.append(trimming)
        return Cell("changed" if reasons else "whole", reasons)

    def fields(self, key: str, shape: Callable[[Permit, Chart], Chart]) -> dict[str, Cell]:
        """Each field of a released record, with the value that leaves the gate."""
        chart, kind = self.permit.chart, key.partition("/")[0]
        assert chart is not None
        whole, ruled, permitted = self._stages(chart, key)
        # De-identifying all of a long chart takes seconds, and one record is wanted.
        excerpt = _excerpt(chart, key)
        fingerprint = f"{self.permit.fingerprint} {key}"
        shaped = shape(replace(self.permit, chart=excerpt, fingerprint=fingerprint), excerpt)
        # Shaping gives records new ids, and keeps their order.
        final = fields_of(shaped, next(iter(shaped.resources)))
        cells = {}
        for name, value in whole.items():
            reasons = []
            if ruled.get(name) != value:
                says = "hides part of it" if name in ruled else "removes it"
                reasons.append(self.reasons.of_fields(kind, says))
            if permitted.get(name) != ruled.get(name):
                reasons += self._restrictions(key)
            if final.get(name) != permitted.get(name):
                reasons += self._shaping(kind, always=True)
            if name in final:
                text = _plain(final[name])[:_MOST_CHARACTERS]
                cells[name] = Cell("changed" if reasons else "whole", reasons, text)
            else:
                cells[name] = Cell("withheld", reasons)
        return cells

    def _stages(self, chart: Chart, key: str) -> tuple[Resource, Resource, Resource]:
        """A record as it is, as the rules alone would leave it, and as it is permitted."""
        whole, permitted = fields_of(self._whole, key), fields_of(chart, key)
        resource, view = self._whole.resources[key], self.permit.view
        rules = view.fields_for(resource["resourceType"])
        if view.is_whole or rules is None or permitted == whole:
            return whole, whole, permitted
        ruled = _elements(shown(resource, rules, view, Changes()))
        if DOCUMENT_TEXT in whole and shows_documents(rules, resource["resourceType"]):
            ruled[DOCUMENT_TEXT] = whole[DOCUMENT_TEXT]
        return whole, ruled, permitted

    def _restrictions(self, key: str) -> list[Reason]:
        labels = self._labeller.chart(self._whole)
        findings, documents = labels.findings[key], self._whole.documents.get(key, ())
        revealed = labels.whole.get(key, frozenset()).union(
            *(mark.categories for mark in findings.marks),
            *(labels.whole.get(link.target, ()) for link in findings.links),
            *(self._labeller.outline(text).revealed() for _, text in findings.prose),
            *(labels.pages[page].revealed() for one in documents for page in one.pages),
        )
        names = sorted(revealed & self.permit.scope.categories)
        unsure = "Part of it leads to a withheld or missing record, or cannot be judged"
        found = [reason for name in names for reason in self.reasons.category(name)]
        return found or [Reason("policy", "", unsure)]

    def _shaping(self, kind: str, always: bool) -> Iterator[Reason]:
        """`always` where a field is known to have changed: a reference follows its target's id."""
        rules = self.permit.view.fields_for(kind)
        if self.reasons.deidentified:
            yield self.reasons.deidentified
        elif rules and (rules.masked_with("synthetic-id") or rules.masked_with("shift-date")):
            yield self.reasons.of_fields(kind, "masks ids or dates")
        elif always:
            yield Reason("policy", "", "It refers to a record whose id is masked")


def fields_of(chart: Chart, key: str) -> Resource:
    """A record's elements, and the text of its attachments as one more."""
    fields = _elements(chart.resources[key])
    if pages := [page for document in chart.documents.get(key, ()) for page in document.pages]:
        fields[DOCUMENT_TEXT] = "\n".join(pages)
    return fields


def _excerpt(chart: Chart, key: str) -> Chart:
    """One record, and after it those that it refers to and the patient."""
    others = [*references_in(encode(chart.resources[key])), *map(key_of, chart.of_type("Patient"))]
    resources = {one: chart.resources[one] for one in (key, *others) if one in chart.resources}
    documents = {key: chart.documents[key]} if key in chart.documents else {}
    return replace(chart, resources=resources, documents=documents)


def _elements(resource: Resource) -> Resource:
    return {name: value for name, value in resource.items() if name != "resourceType"}


def _plain(value: Any) -> str:
    """All that an element says. A summary could hide the very part that a rule removes."""
    if isinstance(value, list):
        return joined(map(_plain, value), "\n")
    if not isinstance(value, dict):
        return value if isinstance(value, str) else words(value)
    if "div" in value:
        return "A narrative of the record"
    if not _WORDED.isdisjoint(value) and (text := words(value)):
        return text
    parts = (_plain(child) for name, child in value.items() if name not in _PLUMBING)
    return joined((part.replace("\n", ", ") for part in parts), ", ")
