"""Policy as data: ordered rules, of which the first that matches decides."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from medgate.fhir.elements import DATE_TYPES, TEXT_TYPES, resource_types
from medgate.policy.caller import Caller, Destination
from medgate.policy.categories.names import CATEGORIES, CONFIDENTIALITY
from medgate.policy.fields import FieldRules, Mask, types_at
from medgate.policy.model import Model, Name

ANY = "*"
Selector = str | tuple[str, ...]
Deidentify = Literal["none", "tokens", "strict"]


class Rule(Model):
    """What some callers may have of some resource types."""

    id: str = Field(min_length=1)
    description: str = ""
    tenant: Selector = ANY
    role: Selector = ANY
    purpose: Selector = ANY
    resource_type: Selector = ANY
    destination: Destination | Literal["*"] = "*"
    effect: Literal["allow", "deny", "filter"]
    allow_fields: tuple[str, ...] | None = Field(default=None, description="Keep only these paths.")
    redact_fields: tuple[str, ...] = Field(default=(), description="Remove these paths.")
    mask_fields: dict[str, Mask] = Field(default={}, description="The mask for each path.")
    deny_if_category: tuple[Name, ...] = Field(default=(), description="Withhold these categories.")
    deidentify: Deidentify = Field(
        default="none", description="External callers get at least tokens."
    )
    explain: Literal["notice", "counts"] = Field(
        default="notice", description="With counts, the caller is told how much was withheld."
    )
    find_by_identity: bool = Field(
        default=False,
        description="Patients may be found by name, birth date, identifier or real id.",
    )
    break_glass: bool = Field(
        default=False, description="Consent may be overridden in an emergency."
    )

    @model_validator(mode="after")
    def _only_a_filter_restricts(self) -> Self:
        restricts = self.fields != FieldRules() or self.deny_if_category
        if self.effect != "filter" and (restricts or self.deidentify != "none"):
            raise ValueError(f'rule "{self.id}" has restrictions, so its effect must be "filter"')
        return self

    @property
    def fields(self) -> FieldRules:
        allow = None if self.allow_fields is None else tuple(sorted(self.allow_fields))
        masks = tuple(sorted(self.mask_fields.items()))
        return FieldRules(allow, tuple(sorted(self.redact_fields)), masks)

    @property
    def resource_types(self) -> tuple[str, ...]:
        return _names(self.resource_type)

    @property
    def selectors(self) -> tuple[Selector, ...]:
        return (self.tenant, self.role, self.purpose, self.resource_type, self.destination)

    def matches(self, *request: str) -> bool:
        """Whether it covers a tenant, role, purpose, resource type and destination."""
        return all(
            ANY in (names := _names(selector)) or value in names
            for selector, value in zip(self.selectors, request, strict=True)
        )


class OptIn(Model):
    """A category that is withheld until the patient opts in."""

    category: Name
    except_purposes: tuple[Name, ...] = ()


class Policy(Model):
    """Who may have what. A request that no rule matches is denied."""

    roles: tuple[Name, ...]
    purposes: tuple[Name, ...]
    opt_in: tuple[OptIn, ...] = Field(
        default_factory=lambda: (OptIn(category="substance-use", except_purposes=("treatment",)),)
    )
    rules: tuple[Rule, ...]

    @model_validator(mode="after")
    def _ids_are_distinct(self) -> Self:
        for rule_id, count in Counter(rule.id for rule in self.rules).items():
            if count > 1:
                raise ValueError(f'{count} rules have the id "{rule_id}"')
        return self

    def rules_for(self, caller: Caller) -> list[Rule]:
        """Those that cover a caller for some resource type, in order."""
        if caller.role not in self.roles or caller.purpose not in self.purposes:
            return []
        who = (caller.tenant, caller.role, caller.purpose)
        return [
            rule
            for rule in self.rules
            if rule.resource_types
            and rule.matches(*who, rule.resource_types[0], caller.destination)
        ]

    def __hash__(self) -> int:
        # Coarse but quick: a policy is a cache key on every call.
        return hash((self.roles, len(self.rules)))


@dataclass(frozen=True)
class Decision:
    rule: Rule | None
    """The first rule that matched, if any did."""

    @property
    def effect(self) -> Literal["allow", "deny", "filter"]:
        return self.rule.effect if self.rule else "deny"

    @property
    def allowed(self) -> bool:
        return self.effect != "deny"


@cache
def default_policy() -> Policy:
    return Policy.model_validate_json(Path(__file__).with_name("default_policy.json").read_bytes())


def decide(policy: Policy, caller: Caller, resource_type: str) -> Decision:
    if caller.role not in policy.roles or caller.purpose not in policy.purposes:
        return Decision(None)
    request = (caller.tenant, caller.role, caller.purpose, resource_type, caller.destination)
    return Decision(next((rule for rule in policy.rules if rule.matches(*request)), None))


def may_identify(policy: Policy, caller: Caller) -> bool:
    """Whether a caller may look a patient up by name, birth date, identifier or real id."""
    rule = decide(policy, caller, "Patient").rule
    return rule is not None and rule.effect != "deny" and rule.find_by_identity


def may_break_glass(policy: Policy, caller: Caller) -> bool:
    rule = decide(policy, caller, "Patient").rule
    return rule is not None and rule.effect != "deny" and rule.break_glass


def review(policy: Policy, categories: Collection[str] = CATEGORIES) -> list[str]:
    """What is probably a mistake in a policy. `categories` are those that the site has."""
    known = {*categories, *CONFIDENTIALITY}
    problems: list[str] = []
    for opt_in in policy.opt_in:
        unknown = [
            *_unknown("category", opt_in.category, known),
            *_unknown("purpose", opt_in.except_purposes, policy.purposes),
        ]
        problems += (f"optIn {problem}." for problem in unknown)
    for position, rule in enumerate(policy.rules):
        found = [
            *_unknown("role", rule.role, policy.roles),
            *_unknown("purpose", rule.purpose, policy.purposes),
            *_unknown("resource type", rule.resource_type, resource_types()),
            *_unknown("category", rule.deny_if_category, known),
            *_field_problems(rule),
            *_shadowing(policy, rule, policy.rules[:position]),
        ]
        problems += (f'Rule "{rule.id}" {problem}.' for problem in found)
    return problems


def _names(selector: Selector) -> tuple[str, ...]:
    return (selector,) if isinstance(selector, str) else selector


def _unknown(kind: str, selector: Selector, known: Collection[str]) -> Iterator[str]:
    for name in _names(selector):
        if name != ANY and name not in known:
            yield f'names an unknown {kind}, "{name}"'


def _field_problems(rule: Rule) -> Iterator[str]:
    owners = resource_types() if ANY in rule.resource_types else rule.resource_types
    for path in (*(rule.allow_fields or ()), *rule.redact_fields, *rule.mask_fields):
        types = {found for owner in owners for found in types_at(owner, path)}
        primitives = {found for found in types if found[0].islower()}
        mask = rule.mask_fields.get(path)
        maskable = DATE_TYPES if mask == "shift-date" else TEXT_TYPES
        if not types:
            yield f'names an unknown field path, "{path}"'
        elif mask and types == primitives and not types & maskable:
            yield f'puts the {mask} mask on "{path}", which cannot hold it and will be removed'


def _shadowing(policy: Policy, rule: Rule, earlier: tuple[Rule, ...]) -> Iterator[str]:
    """Earlier rules shadow a rule if between them they take every request that it matches."""
    # As a value, ANY stands for a tenant or type that no rule names: only a wildcard takes it.
    everything = ((ANY,), policy.roles, policy.purposes, (ANY,), ("trusted", "external"))
    values = [
        whole if ANY in _names(selector) else _names(selector)
        for selector, whole in zip(rule.selectors, everything, strict=True)
    ]
    takers: dict[str, None] = {}
    for request in product(*values):
        taker = next((other for other in earlier if other.matches(*request)), None)
        if taker is None:
            return
        takers[f'"{taker.id}"'] = None
    yield f"is shadowed by {', '.join(takers)} and never applies" if takers else "matches nothing"
