"""What differs between two rulebooks: in their wording, and in who gets what."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product
from typing import Any, Literal

from medgate.fhir.elements import resource_types
from medgate.policy.caller import Caller, Destination
from medgate.policy.categories import CategoryMapping, Mappings
from medgate.policy.rules import ANY, Policy, Rule

Part = Literal["rule", "roles", "purposes", "opt-in", "category", "complete-systems"]
_Settings = Mapping[str, Sequence[str]]
_DESTINATIONS: tuple[Destination, ...] = ("trusted", "external")


@dataclass(frozen=True)
class Edit:
    setting: str
    removed: list[str]
    added: list[str]


@dataclass(frozen=True)
class Change:
    part: Part
    name: str
    verb: Literal["added", "removed", "changed", "moved"]
    edits: list[Edit]


@dataclass(frozen=True)
class Effect:
    """The resource types that one kind of caller gains and loses."""

    role: str
    purpose: str
    destination: Destination
    gained: list[str]
    lost: list[str]


def policy_changes(before: Policy, after: Policy) -> Iterator[Change]:
    for part in ("roles", "purposes"):
        old, new = ({"": {"names": getattr(policy, part)}} for policy in (before, after))
        yield from _changes(part, old, new)
    yield from _changes("opt-in", _opt_ins(before), _opt_ins(after))
    yield from _changes("rule", _rules(before), _rules(after))
    yield from _moves(*([rule.id for rule in policy.rules] for policy in (before, after)))


def mapping_changes(before: Mappings, after: Mappings) -> Iterator[Change]:
    old, new = (
        {name: _marks(mapping) for name, mapping in one.categories.items()}
        for one in (before, after)
    )
    yield from _changes("category", old, new)
    systems = ({"": {"systems": one.complete_systems}} for one in (before, after))
    yield from _changes("complete-systems", *systems)


def effects(before: Policy, after: Policy, tenant: str) -> Iterator[Effect]:
    roles = dict.fromkeys(before.roles + after.roles)
    purposes = dict.fromkeys(before.purposes + after.purposes)
    for role, purpose, destination in product(roles, purposes, _DESTINATIONS):
        caller = Caller(tenant, "", role, (purpose,), destination)
        old, new = _types_for(before, caller), _types_for(after, caller)
        if old != new:
            yield Effect(role, purpose, destination, sorted(new - old), sorted(old - new))


def _types_for(policy: Policy, caller: Caller) -> set[str]:
    granted: set[str] = set()
    for rule in reversed(policy.rules_for(caller)):
        named = resource_types() if ANY in rule.resource_types else rule.resource_types
        granted = granted.difference(named) if rule.effect == "deny" else granted.union(named)
    return granted


def _changes(
    part: Part, before: Mapping[str, _Settings], after: Mapping[str, _Settings]
) -> Iterator[Change]:
    for name in {**before, **after}:
        edits = list(_edits(before.get(name, {}), after.get(name, {})))
        if name not in before or name not in after:
            yield Change(part, name, "added" if name in after else "removed", edits)
        elif edits:
            yield Change(part, name, "changed", edits)


def _edits(before: _Settings, after: _Settings) -> Iterator[Edit]:
    for setting in {**before, **after}:
        old, new = (dict.fromkeys(one.get(setting, ())) for one in (before, after))
        if old != new:
            removed = [value for value in old if value not in new]
            yield Edit(setting, removed, [value for value in new if value not in old])


def _moves(before: list[str], after: list[str]) -> Iterator[Change]:
    """The fewest rules whose moving gives the new order."""
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    still = {name for block in blocks for name in before[block.a : block.a + block.size]}
    places = {name: place for place, name in enumerate(before, 1)}
    for place, name in enumerate(after, 1):
        if name in places and name not in still:
            yield Change("rule", name, "moved", [Edit("place", [str(places[name])], [str(place)])])


def _opt_ins(policy: Policy) -> dict[str, _Settings]:
    return {entry.category: {"exceptPurposes": entry.except_purposes} for entry in policy.opt_in}


def _rules(policy: Policy) -> dict[str, _Settings]:
    return {rule.id: _settings(rule) for rule in policy.rules}


def _settings(rule: Rule) -> _Settings:
    written = rule.model_dump(exclude={"id"}, exclude_defaults=True)
    selectors = dict.fromkeys(("role", "purpose", "destination", "resourceType"), ANY)
    return {setting: _values(value) for setting, value in (selectors | written).items()}


def _values(value: Any) -> Sequence[str]:
    if isinstance(value, dict):
        return [f"{path}: {mask}" for path, mask in value.items()]
    if isinstance(value, tuple):
        return value or ["none"]
    return ["yes" if value is True else value]


def _marks(mapping: CategoryMapping) -> _Settings:
    return {
        "terms": mapping.terms,
        **{f"codes {system}": codes for system, codes in mapping.codes.items()},
        **{f"prefixes {system}": codes for system, codes in mapping.prefixes.items()},
    }
