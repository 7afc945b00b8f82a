"""All that a policy says of one kind of caller, across every resource type."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256

from medgate.fhir.elements import resource_types
from medgate.policy.caller import Caller
from medgate.policy.fields import FieldRules
from medgate.policy.rules import ANY, Deidentify, Policy, decide, may_break_glass

_STRICTNESS: tuple[Deidentify, ...] = ("none", "tokens", "strict")


@dataclass(frozen=True)
class View:
    fields: Mapping[str, FieldRules | None]
    """By resource type, with None for a denied one. `*` stands for any type outside R4."""
    rules: tuple[str, ...]
    categories: frozenset[str]
    """Denied by any of the rules. They go from every type, since each type can reveal them."""
    opt_in: frozenset[str]
    deidentify: Deidentify
    explain_counts: bool
    break_glass: bool
    reads_anything: bool
    is_whole: bool
    """Every field of every type is allowed."""
    has_masks: bool
    """Some rule has a synthetic-id or shift-date mask."""
    digest: str
    """Of `fields`."""

    def fields_for(self, resource_type: str) -> FieldRules | None:
        return self.fields.get(resource_type, self.fields[ANY])


def view_for(policy: Policy, caller: Caller) -> View:
    alike = replace(caller, subject="", purposes=(caller.purpose,), patients=None, model=None)
    return _view(policy, replace(alike, practitioner=None, upstream=None))


@lru_cache(maxsize=512)
def _view(policy: Policy, caller: Caller) -> View:
    types = [ANY, *sorted(resource_types())]
    matched = {kind: decide(policy, caller, kind).rule for kind in types}
    used = {rule.id for rule in matched.values() if rule}
    granting = [rule for rule in policy.rules if rule.id in used and rule.effect != "deny"]
    granted = {rule.id: rule.fields for rule in granting}
    fields = {kind: granted.get(rule.id) if rule else None for kind, rule in matched.items()}
    # A credential's scopes narrow what the rules give, and lift none of their conditions.
    fields = {kind: rules if caller.covers(kind) else None for kind, rules in fields.items()}
    least: Deidentify = "tokens" if caller.destination == "external" else "none"
    return View(
        fields=fields,
        rules=tuple(rule.id for rule in policy.rules if rule.id in used),
        categories=frozenset(name for rule in granting for name in rule.deny_if_category),
        opt_in=frozenset(
            entry.category for entry in policy.opt_in if caller.purpose not in entry.except_purposes
        ),
        deidentify=max([least, *(rule.deidentify for rule in granting)], key=_STRICTNESS.index),
        explain_counts=bool(granting) and all(rule.explain == "counts" for rule in granting),
        break_glass=may_break_glass(policy, caller),
        reads_anything=any(fields.values()),
        is_whole=set(fields.values()) == {FieldRules()},
        has_masks=any(mask != "stars" for rule in granting for mask in rule.mask_fields.values()),
        digest=sha256(repr(fields).encode()).hexdigest(),
    )
