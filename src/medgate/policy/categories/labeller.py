"""Labels resources and charts: by what they say, and by what they were done for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from weakref import WeakKeyDictionary

from medgate.documents.attachments import attachments_of, detach
from medgate.errors import InvalidInputError
from medgate.fhir.chart import Chart, Document
from medgate.fhir.resource import Resource
from medgate.policy.categories.bare_codes import Path, entries_of
from medgate.policy.categories.findings import CONTENTS, WHOLE, Findings, findings_in
from medgate.policy.categories.mappings import Mappings
from medgate.policy.categories.names import CONFIDENTIALITY, NONE, Categories
from medgate.policy.categories.outline import outline, subject_of_note
from medgate.policy.categories.passages import Passage, Span
from medgate.policy.categories.vocabulary import Vocabulary

# What happens because of a visit, unless it gives a reason of its own. A vital sign does not.
_DONE_AT_A_VISIT = frozenset(
    {"Procedure", "ServiceRequest", "CarePlan", "CareTeam", "ImagingStudy", "ChargeItem"}
    | {"MedicationRequest", "MedicationAdministration", "MedicationDispense", "DeviceRequest"}
    | {"DiagnosticReport", "DocumentReference", "Composition", "ClinicalImpression"}
)
_VISIT_ELEMENTS = ("encounter", "context")
_REASON_ELEMENTS = frozenset({"reasonCode", "reasonReference", "addresses"})
_MEMBER_ELEMENTS = ("result", "hasMember", "specimen")


@dataclass(frozen=True)
class ChartLabels:
    whole: Mapping[str, Categories]
    """By `Type/id`: the categories for which all of a resource is withheld."""
    apart_from_visit: Mapping[str, Categories]
    """The same for each document, less what it has only from the visit at which it was written."""
    findings: Mapping[str, Findings]
    """By `Type/id`: the parts of a resource that can be withheld by themselves."""
    pages: Mapping[str, Passage]
    """By its text: the outline of each page of each document."""


class Labeller:
    """Nothing is loaded until the first label is asked for."""

    def __init__(self, mappings: Mappings | None = None) -> None:
        self.mappings = mappings or Mappings()
        self._known = CONFIDENTIALITY.union(self.mappings.names)
        self._charts: WeakKeyDictionary[Chart, ChartLabels] = WeakKeyDictionary()

    @cached_property
    def digest(self) -> str:
        """Changes when the site's mappings do."""
        return sha256(self.mappings.model_dump_json().encode()).hexdigest()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.mappings)

    def knows(self, categories: Categories) -> bool:
        return categories <= self._known

    def resource(self, resource: Resource) -> Categories:
        """Every category that one resource reveals, in any part, attachments included."""
        try:
            findings = findings_in(resource, self._vocabulary)
            attachments = detach(deepcopy(resource)) if attachments_of(resource) else []
        except (AttributeError, KeyError, TypeError, RecursionError):
            raise InvalidInputError("This is not a well-formed FHIR resource.") from None
        texts = [text for _, text in findings.prose]
        texts += (page for found in attachments for page in found.document.pages)
        in_text = [self.outline(text).revealed() for text in texts]
        labels = (code for found in attachments for code in found.document.labels)
        in_text += map(self._vocabulary.of_label, labels)
        return NONE.union(*(mark.categories for mark in findings.marks), *in_text) - CONFIDENTIALITY

    def spans(self, text: str) -> list[Span]:
        """The sentences, list items and sections that reveal a category, in order.

        One span lies inside another only where it adds a category.
        """
        return list(self.outline(text).spans())

    def without(self, text: str, restricted: Categories) -> str:
        """A text with its restricted spans cut out."""
        return self.outline(text).without(text, restricted) or ""

    def outline(self, text: str) -> Passage:
        return outline(text, self._vocabulary)

    def chart(self, chart: Chart) -> ChartLabels:
        if (labels := self._charts.get(chart)) is None:
            labels = self._charts[chart] = self._label(chart)
        return labels

    def _label(self, chart: Chart) -> ChartLabels:
        findings = {
            key: findings_in(resource, self._vocabulary)
            for key, resource in chart.resources.items()
        }
        texts = {page for found in chart.documents.values() for one in found for page in one.pages}
        pages = {text: self.outline(text) for text in texts}
        own = {
            key: NONE.union(
                *(mark.categories for mark in found.marks if mark.unit == WHOLE),
                *(self._subject(document, pages) for document in chart.documents.get(key, ())),
            )
            for key, found in findings.items()
        }
        links = _Links(chart, findings, own)
        whole = links.followed()
        apart = {key: links.apart_from_visit(key) for key in chart.documents.keys() & whole.keys()}
        return ChartLabels(whole, apart, findings, pages)

    def _subject(self, document: Document, pages: Mapping[str, Passage]) -> Categories:
        outlines = [pages[text] for text in document.pages]
        own = NONE.union(*map(self._vocabulary.of_label, document.labels))
        if not any(found.parts for found in outlines):
            return own
        return own | subject_of_note(document.pages, outlines, self._vocabulary)


class _Links:
    """Spreads labels along references until nothing changes."""

    def __init__(
        self, chart: Chart, findings: Mapping[str, Findings], own: Mapping[str, Categories]
    ) -> None:
        self.chart = chart
        self.findings = findings
        self.own = dict(own)
        self.referrers: dict[str, set[str]] = defaultdict(set)
        for key, found in findings.items():
            for link in found.links:
                self.referrers[link.target].add(key)
                if link.path[0] in _MEMBER_ELEMENTS and link.target in own:
                    self.own[link.target] |= own[key]
        self.labels = dict(self.own)

    def followed(self) -> dict[str, Categories]:
        pending = set(self.findings)
        while pending:
            key = pending.pop()
            if not (found := NONE.union(*self._inherited(key))) <= self.labels[key]:
                self.labels[key] |= found
                pending |= self.referrers[key]
        return {key: categories for key, categories in self.labels.items() if categories}

    def apart_from_visit(self, key: str) -> Categories:
        confidential = self.labels[key] & CONFIDENTIALITY
        return self.own[key].union(confidential, *self._inherited(key, from_visit=False))

    def _inherited(self, key: str, from_visit: bool = True) -> Iterator[Categories]:
        resource, found = self.chart.resources[key], self.findings[key]
        if not found.marks and not any(self.labels.get(link.target) for link in found.links):
            return
        kind = resource["resourceType"]
        follows_visit = kind in _DONE_AT_A_VISIT and not resource.keys() & _REASON_ELEMENTS
        by_entry: dict[Path, Categories] = defaultdict(frozenset)
        for unit, categories in found.marks:
            if len(unit) <= 2:
                by_entry[unit] |= categories
        for unit, path, target in found.links:
            categories = self._of_target(resource, found, target)
            by_entry[unit] |= categories
            is_visit = path[0] in _VISIT_ELEMENTS and target.startswith("Encounter/")
            if unit == WHOLE or (from_visit and is_visit and follows_visit):
                yield categories
        for names in CONTENTS.get(kind, ()):
            paths = (path for name in names.split() for path, _ in entries_of(resource, name))
            if all(entries := [by_entry[path] for path in paths]):
                yield from entries

    def _of_target(self, resource: Resource, found: Findings, target: str) -> Categories:
        if not target.startswith("#"):
            # A label on the patient hides the chart, and need not spread to all that is in it.
            return NONE if target.startswith("Patient/") else self.labels.get(target, NONE)
        units = [
            ("contained", index)
            for index, inner in enumerate(resource.get("contained", ()))
            if inner.get("id") == target[1:]
        ]
        return NONE.union(*(mark.categories for mark in found.marks if mark.unit in units))
