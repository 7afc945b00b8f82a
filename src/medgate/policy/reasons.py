"""Which rule or consent is behind what a permit withholds or changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from medgate.policy.caller import Caller
from medgate.policy.permit import Permit
from medgate.policy.rules import Policy, decide

_KNOCK_ON = {
    "dependent": "Goes with a withheld record",
    "unjudged": "A code with no words could be sensitive",
}


@dataclass(frozen=True)
class Reason:
    by: Literal["rule", "consent", "policy"]
    id: str
    """Of the rule or consent. Empty where no one rule decides."""
    says: str
    """After the name of the rule or consent, this completes a sentence."""
    category: str = ""


class Reasons:
    """For one caller's permit on one chart."""

    def __init__(self, policy: Policy, caller: Caller, permit: Permit) -> None:
        self._permit = permit
        self._rules = [rule for rule in policy.rules if rule.id in permit.rules]
        self._deciding = cache(lambda kind: decide(policy, caller, kind).rule)

    def closed(self) -> list[Reason]:
        """Why none of the chart is released."""
        if not self._permit.view.reads_anything:
            return [self._denied("Patient", "anything")]
        if self._permit.denied_by == "policy":
            says = "Its patient is not known, or the policy names a category that does not exist"
            return [Reason("policy", "", says)]
        closing = [name for name, scope in self._permit.denials.items() if scope.everything]
        if closing:
            return [Reason("consent", name, "withholds the whole chart") for name in closing]
        says = "The patient's own record is restricted, or a consent names an unknown category"
        return [Reason("policy", "", says), *self.restrictions()]

    def withheld(self, key: str) -> list[Reason]:
        """Why one resource is."""
        kind, cause = key.partition("/")[0], self._permit.causes.get(key, "")
        if self._permit.chart is None:
            return self.closed()
        if self._permit.view.fields_for(kind) is None:
            return [self._denied(kind, "it")]
        if cause in _KNOCK_ON:
            return [Reason("policy", "", _KNOCK_ON[cause])]
        naming = [
            Reason("consent", name, "withholds this record")
            for name, scope in self._permit.denials.items()
            if key in scope.keys or kind in scope.types
        ]
        if found := [*naming, *self.category(cause)]:
            return found
        if kind == "Consent":
            return [Reason("policy", "", "A consent would reveal what it restricts")]
        return [Reason("policy", "", "It is about another patient")]

    def _denied(self, kind: str, what: str) -> Reason:
        if rule := self._deciding(kind):
            return Reason("rule", rule.id, f"denies {what}")
        return Reason("policy", "", f"No rule allows {what}")

    def category(self, name: str) -> Iterator[Reason]:
        """All that withhold a category. Each would be enough."""
        for consent, scope in self._permit.denials.items():
            if name in scope.categories:
                yield Reason("consent", consent, f"withholds {name}", name)
        for rule in self._rules:
            if name in rule.deny_if_category:
                yield Reason("rule", rule.id, f"withholds {name}", name)
        if name in self._permit.awaiting_opt_in:
            yield Reason("policy", "", f"No opt-in for {name}", name)

    def restrictions(self) -> Iterator[Reason]:
        for name in sorted(self._permit.scope.categories):
            yield from self.category(name)

    def of_fields(self, kind: str, says: str) -> Reason:
        rule = self._deciding(kind)
        return Reason("rule", rule.id if rule else "", says)

    @cached_property
    def deidentified(self) -> Reason | None:
        level = self._permit.deidentify
        if level == "none":
            return None
        rule = next((rule for rule in self._rules if rule.deidentify == level), None)
        if rule is None:
            return Reason("policy", "", "De-identified for external callers")
        return Reason("rule", rule.id, "de-identifies")
