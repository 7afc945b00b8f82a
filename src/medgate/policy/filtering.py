"""Applies a view's field rules to a resource, and to what it repeats of other resources."""

from dataclasses import dataclass
from typing import Any

from medgate.fhir.references import literal_key
from medgate.fhir.resource import Resource, encode
from medgate.policy.fields import Changes, FieldRules, filtered
from medgate.policy.required import MASKED
from medgate.policy.view import View

ATTACHMENT_ELEMENT = {"DocumentReference": "content", "DiagnosticReport": "presentedForm"}
_COMMENTS = frozenset({"note", "presentedForm"})


def shown(resource: Resource, rules: FieldRules, view: View, changes: Changes) -> Resource:
    kind = resource["resourceType"]
    result = dict(filtered(resource, rules, changes))
    # A narrative is written from the elements, and from those of the resources referred to.
    if result.pop("text", None):
        changes.removed.add(f"{kind}.text")
    contained = result.pop("contained", ())
    kept = []
    for inner in contained:
        if inner_rules := view.fields_for(inner["resourceType"]):
            kept.append(shown(inner, inner_rules, view, changes))
        else:
            changes.removed.add(f"{kind}.contained")
    if kept:
        result["contained"] = kept
    local = {f"#{inner.get('id')}": inner["resourceType"] for inner in contained}
    without_echoes: Resource = _References(view, local, changes).bare(result, kind)
    return without_echoes


def shows_documents(rules: FieldRules, kind: str) -> bool:
    """Whether the rules would leave an attachment's `data`, which a chart keeps apart."""
    attachment = {"data": "AA=="}
    probe = {"attachment": attachment} if kind == "DocumentReference" else attachment
    body = probe if kind == "Binary" else {ATTACHMENT_ELEMENT.get(kind, "content"): probe}
    return b"AA==" in encode(filtered({"resourceType": kind, **body}, rules, Changes()))


def type_named_by(reference: str) -> str:
    return (literal_key(reference) or reference).partition("/")[0].partition("?")[0]


@dataclass(frozen=True)
class _References:
    view: View
    local: dict[str, str]
    """The type of each contained resource, by `#id`."""
    changes: Changes

    def bare(self, value: Any, path: str) -> Any:
        """A copy in which no reference describes a denied or filtered target."""
        if isinstance(value, list):
            return [self.bare(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(target := value.get("reference"), str):
            kind = self.local.get(target) or type_named_by(target)
            if target in self.local and self.view.fields_for(kind) is None:
                return MASKED
            if len(value) > 1 and not self._may_describe(kind):
                self.changes.removed.update(
                    f"{path}.{name}" for name in value.keys() - {"reference"}
                )
                return {"reference": target}
        return {
            name: self.bare(child, f"{path}.{name}") if isinstance(child, dict | list) else child
            for name, child in value.items()
        }

    def _may_describe(self, kind: str) -> bool:
        """A display repeats its target's name or code. Only a rule on comments leaves both."""
        rules = self.view.fields_for(kind)
        if rules is None or rules.allow is not None or rules.masks:
            return False
        return _COMMENTS.issuperset(rules.redact)
