"""Makes the chart that a caller may have, with no trace of what they may not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from medgate.fhir.chart import Chart, Document
from medgate.fhir.references import DIRECTORY_TYPES, references_in, subject_of
from medgate.fhir.resource import Resource, encode
from medgate.policy.categories import Labeller
from medgate.policy.categories.background import background_of
from medgate.policy.categories.bare_codes import Path, described_by
from medgate.policy.categories.findings import WHOLE, Findings
from medgate.policy.categories.names import CONFIDENTIALITY, NONE
from medgate.policy.edits import edited
from medgate.policy.fields import Changes
from medgate.policy.filtering import ATTACHMENT_ELEMENT, shown, shows_documents, type_named_by
from medgate.policy.provisions import Scope
from medgate.policy.view import View

# A reference to one of these that leads nowhere says nothing of what was withheld.
_ADMINISTRATIVE = DIRECTORY_TYPES | {"Patient", "RelatedPerson", "Coverage", "Group", "Endpoint"}
# What stays with the background of a restricted visit's note: not who wrote it, where or why.
_OF_ANY_NOTE = {"resourceType", "id", "meta", "status", "type", "code", "category", "subject"}
_OF_ANY_NOTE |= {"date", "effectiveDateTime", *ATTACHMENT_ELEMENT.values()}


@dataclass(frozen=True)
class Withholding:
    chart: Chart | None
    """None if the patient's own resource is restricted."""
    counts: Mapping[str, Mapping[str, int]]
    removed: tuple[str, ...]
    changed: tuple[str, ...]
    causes: Mapping[str, str]
    """By `Type/id`: why each withheld resource was."""


def withhold(chart: Chart, view: View, scope: Scope, labeller: Labeller) -> Withholding:
    draft = _Draft(chart)
    if scope:
        _Restriction(draft, scope, labeller).apply()
        if chart.patient and not any(key.startswith("Patient/") for key in draft.resources):
            return Withholding(None, {}, (), (), {})
    if not view.is_whole:
        _apply_rules(draft, view)
    _drop_unreferenced(draft)
    return draft.result()


class _Draft:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.resources = dict(chart.resources)
        self.documents = dict(chart.documents)
        self.changes = Changes()
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._causes: dict[str, str] = {}

    def drop(self, key: str, cause: str) -> None:
        self._counts[self.resources.pop(key)["resourceType"]][cause] += 1
        self._causes[key] = cause
        self.documents.pop(key, None)

    def result(self) -> Withholding:
        chart = self.chart
        if self._counts or self.changes.removed or self.changes.changed:
            chart = replace(chart, resources=self.resources, documents=self.documents)
        counts = {kind: dict(causes) for kind, causes in sorted(self._counts.items())}
        removed, changed = sorted(self.changes.removed), sorted(self.changes.changed)
        return Withholding(chart, counts, tuple(removed), tuple(changed), self._causes)


class _Restriction:
    """Withholds a scope. What it does to a resource depends only on what that resource holds and
    on which of its targets are left, so a withheld resource and a missing one look the same."""

    def __init__(self, draft: _Draft, scope: Scope, labeller: Labeller) -> None:
        self.draft = draft
        self.scope = scope
        self.labeller = labeller
        self.labels = labeller.chart(draft.chart)
        self.of_restricted_visits: set[str] = set()
        self.unjudged: dict[str, set[Path]] = {}

    def apply(self) -> None:
        draft = self.draft
        referrers: dict[str, set[str]] = defaultdict(set)
        for key, resource in draft.chart.resources.items():
            for link in self.labels.findings[key].links:
                referrers[link.target].add(key)
            if self._is_named(key, resource["resourceType"]):
                draft.drop(key, self._category(key) or "consent")
            elif category := self._category(key):
                if self._keeps_background(key, resource["resourceType"]):
                    self.of_restricted_visits.add(key)
                else:
                    draft.drop(key, category)
        if self.scope.categories - CONFIDENTIALITY:
            self._find_unjudged()
        pending = set(draft.resources)
        while pending:
            key = pending.pop()
            if not self._edit(key):
                is_unjudged = WHOLE in self.unjudged.get(key, ())
                draft.drop(key, self._category(key) or ("unjudged" if is_unjudged else "dependent"))
                pending |= referrers[key] & draft.resources.keys()

    def _category(self, key: str) -> str | None:
        return min(self.labels.whole.get(key, NONE) & self.scope.categories, default=None)

    def _is_named(self, key: str, kind: str) -> bool:
        # A Consent names what it restricts.
        return key in self.scope.keys or kind in self.scope.types or kind == "Consent"

    def _keeps_background(self, key: str, kind: str) -> bool:
        own = self.labels.apart_from_visit.get(key)
        return kind in ATTACHMENT_ELEMENT and own is not None and not own & self.scope.categories

    def _find_unjudged(self) -> None:
        """Only a display that is itself released may vouch for its code elsewhere."""
        resources, findings = self.draft.resources, self.labels.findings
        bare = [(key, found) for key in resources for found in findings[key].unjudged]
        kinds = {resources[key]["resourceType"] for key, _ in bare}
        described = {
            (resource["resourceType"], code)
            for key, resource in resources.items()
            if resource["resourceType"] in kinds and key not in self.of_restricted_visits
            for code in described_by(resource)
        }
        for key, (unit, codes) in bare:
            if not any((resources[key]["resourceType"], code) in described for code in codes):
                self.unjudged.setdefault(key, set()).add(unit)

    def _edit(self, key: str) -> bool:
        """False if nothing that can stand is left of the resource."""
        draft = self.draft
        resource, findings = draft.chart.resources[key], self.labels.findings[key]
        kind = resource["resourceType"]
        edits: dict[Path, str | None] = dict.fromkeys(self._removals(key, resource, findings))
        for path, text in findings.prose:
            if (left := self.labeller.without(text, self.scope.categories)) != text:
                edits[path] = left or None
        if key in draft.chart.documents:
            edits |= dict.fromkeys(self._cut_documents(key, kind, edits))
        if not edits:
            return True
        result = edited(resource, edits)
        if result is None or _lost_its_contents(resource, result):
            return False
        draft.resources[key] = _without_loose_contained(result)
        for path, replacement in edits.items():
            record = draft.changes.removed if replacement is None else draft.changes.changed
            record.add(".".join([kind, *(step for step in path if isinstance(step, str))]))
        return True

    def _removals(self, key: str, resource: Resource, findings: Findings) -> set[Path]:
        units = {unit for unit, categories in findings.marks if categories & self.scope.categories}
        units.update(self.unjudged.get(key, ()))
        if key in self.of_restricted_visits:
            units.update((name,) for name in resource.keys() - _OF_ANY_NOTE)
        for unit, path, target in findings.links:
            if self._is_lost(target):
                # A dead reference may only have been cut short, so it takes no resource with it.
                units.add(unit or path)
        contained = resource.get("contained", ())
        units.update(
            ("contained", index)
            for index, inner in enumerate(contained)
            if inner.get("resourceType") in (*self.scope.types, "Consent")
        )
        lost = {
            f"#{inner.get('id')}"
            for index, inner in enumerate(contained)
            if ("contained", index) in units
        }
        units.update(link.unit for link in findings.links if link.target in lost)
        return units.union(findings.opaque)

    def _is_lost(self, target: str) -> bool:
        if target in self.draft.resources or target.startswith("#"):
            return False
        return target in self.draft.chart.resources or type_named_by(target) not in _ADMINISTRATIVE

    def _cut_documents(self, key: str, kind: str, edits: Mapping[Path, object]) -> Iterator[Path]:
        """Keep what is left of each document, and give the attachments of those with nothing."""
        element = ATTACHMENT_ELEMENT.get(kind)
        kept = []
        for index, document in enumerate(self.draft.chart.documents[key]):
            path = (element, index) if element else ()
            left = self._cut(document, key in self.of_restricted_visits)
            if left is None or path in edits:
                yield path
            else:
                kept.append(left)
                if left is not document:
                    self.draft.changes.changed.add(f"{kind}.{element or 'content'}")
        self.draft.documents[key] = tuple(kept)
        if not kept:
            del self.draft.documents[key]

    def _cut(self, document: Document, to_background: bool) -> Document | None:
        if not self.scope.categories:
            return document
        pages = tuple(
            self.labels.pages[text].without(text, self.scope.categories) or ""
            for text in document.pages
        )
        if to_background:
            pages = tuple(filter(None, map(background_of, pages)))
        if not any(page.strip() for page in pages):
            return None
        # Only plain text is all that it shows. Any other original may hold pictures, comments or
        # earlier revisions, which nothing has labelled.
        is_plain = document.content_type.startswith("text/") and not document.unread
        if pages == document.pages and (is_plain or document.original is None):
            return document
        return replace(document, pages=pages, original=None)


def _lost_its_contents(resource: Resource, result: Resource) -> bool:
    """A report with neither text nor results would only show that something was there."""
    contents = ("presentedForm", "result", "conclusion", "conclusionCode")
    had, has = (any(name in found for name in contents) for found in (resource, result))
    return had and not has


def _without_loose_contained(resource: Resource) -> Resource:
    """FHIR allows no contained resource that nothing refers to, and it could be a trace."""
    if "contained" not in resource:
        return resource
    written = encode(resource)
    contained = [
        inner
        for inner in resource["contained"]
        if encode(f"#{inner.get('id')}") in written or b'"#"' in encode(inner)
    ]
    rest = {name: value for name, value in resource.items() if name != "contained"}
    return resource | {"contained": contained} if contained else rest


def _apply_rules(draft: _Draft, view: View) -> None:
    for key, resource in list(draft.resources.items()):
        kind = resource["resourceType"]
        rules = view.fields_for(kind)
        if rules is None:
            draft.drop(key, "policy")
            continue
        draft.resources[key] = shown(resource, rules, view, draft.changes)
        element = ATTACHMENT_ELEMENT.get(kind, "content")
        if key in draft.documents and not shows_documents(rules, kind):
            del draft.documents[key]
            draft.changes.removed.add(f"{kind}.{element}")


def _drop_unreferenced(draft: _Draft) -> None:
    """Staff, places and drugs stay only if something that stays refers to them."""
    loose = {
        key
        for key, resource in draft.resources.items()
        if resource["resourceType"] in DIRECTORY_TYPES and subject_of(resource) is None
    }
    reached = [resource for key, resource in draft.resources.items() if key not in loose]
    while reached and loose:
        found = references_in(encode(reached)) & loose
        loose -= found
        reached = [draft.resources[key] for key in found]
    for key in loose:
        draft.drop(key, "dependent")
