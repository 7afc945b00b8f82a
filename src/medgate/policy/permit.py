"""The one decision that the gate asks for: what of this chart may this caller have now?"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from typing import Literal
from weakref import WeakKeyDictionary

from medgate.errors import InvalidInputError
from medgate.fhir.chart import UNASSIGNED, Chart
from medgate.policy.caller import Caller
from medgate.policy.categories import Labeller
from medgate.policy.consent import Consent, consents_in, evaluate
from medgate.policy.provisions import Directive, Scope
from medgate.policy.rules import Deidentify, Policy
from medgate.policy.view import View, view_for
from medgate.policy.withhold import Withholding, withhold

_VIEWS_KEPT_PER_CHART = 8
# None where nothing changed: a value that held its own key would keep the chart alive for ever.
_WITHHELD: WeakKeyDictionary[Chart, dict[str, Withholding | None]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Permit:
    chart: Chart | None
    """None if denied. It still has real ids and dates: see `shape.deidentified`."""
    denied_by: Literal["policy", "consent"] | None
    """A patient whom consent hides should look absent."""
    fingerprint: str
    """Equal for two permits exactly when the same restrictions applied."""
    view: View
    now: datetime
    denials: Mapping[str, Scope] = field(default_factory=dict)
    """What each consent that applied denied, by its id."""
    scope: Scope = field(default_factory=Scope)
    """What is restricted, whether or not the chart has any of it."""
    awaiting_opt_in: frozenset[str] = frozenset()
    withheld: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Resources by type, then by cause: a category, policy, consent, dependent or unjudged."""
    fields_removed: tuple[str, ...] = ()
    fields_changed: tuple[str, ...] = ()
    causes: Mapping[str, str] = field(default_factory=dict)
    """The cause for each resource that the last step withheld, by `Type/id`."""

    @property
    def consents(self) -> tuple[str, ...]:
        return tuple(sorted(self.denials))

    @property
    def rules(self) -> tuple[str, ...]:
        return self.view.rules

    @property
    def deidentify(self) -> Deidentify:
        return self.view.deidentify

    @property
    def needs_shaping(self) -> bool:
        """Whether `chart` still holds ids, dates or text that this caller may not be shown."""
        return self.view.has_masks or self.deidentify != "none"


def permit(
    chart: Chart,
    caller: Caller,
    policy: Policy,
    consents: Iterable[Consent | Directive],
    labeller: Labeller,
    now: datetime,
    glass_broken: bool = False,
    at_most: Permit | None = None,
) -> Permit:
    """`consents` are our own records and those of linked charts. The chart's own always count.

    `at_most` is the permit of whomever this caller acts for.
    """
    view = view_for(policy, caller)
    denied = Permit(None, "policy", "denied", view, now)
    if not view.reads_anything:
        return denied
    if chart.patient_id is None:
        return Permit(chart, None, "reference-material", view, now)
    # Nobody's consent can be asked for an unassigned record, so it is for treatment only.
    is_treating = view.is_whole and view.deidentify == "none"
    is_unassigned = chart.patient_id.rpartition(":")[2].startswith(UNASSIGNED)
    if not caller.reaches(chart.patient_id) or (is_unassigned and not is_treating):
        return denied

    emergency = glass_broken and view.break_glass
    verdict = evaluate((*consents, *consents_in(chart)), caller, now, emergency)
    awaiting = view.opt_in - verdict.opted_in
    denied = replace(denied, denied_by="consent", denials=verdict.denials, awaiting_opt_in=awaiting)
    by_policy = view.categories | awaiting
    scope = verdict.denied | Scope(categories=by_policy)
    # A category that the labeller does not know cannot be found, so it cannot be kept back.
    if not labeller.knows(by_policy):
        return replace(denied, denied_by="policy")
    if scope.everything or not labeller.knows(scope.categories):
        return denied

    # Labels pass along links, so both callers' restrictions are applied to the whole chart at once.
    steps = [(at_most.view, scope | at_most.scope), (view, Scope())] if at_most else [(view, scope)]
    granted = replace(denied, denied_by=None, fingerprint="", scope=steps[0][1])
    for step in steps:
        fingerprint = _fingerprint(*step, labeller)
        granted = replace(granted, chart=chart, fingerprint=granted.fingerprint + fingerprint)
        if (result := _withheld(chart, *step, labeller, fingerprint)) is None:
            continue
        if result.chart is None:
            return denied
        chart = result.chart
        granted = replace(
            granted,
            chart=chart,
            withheld={**result.counts, **granted.withheld},
            fields_removed=granted.fields_removed + result.removed,
            fields_changed=granted.fields_changed + result.changed,
            causes=result.causes,
        )
    return granted


def _withheld(
    chart: Chart, view: View, scope: Scope, labeller: Labeller, fingerprint: str
) -> Withholding | None:
    if view.is_whole and not scope:
        return None
    kept = _WITHHELD.setdefault(chart, {})
    with suppress(KeyError):
        return kept[fingerprint]
    try:
        result = withhold(chart, view, scope, labeller)
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        message = "The chart holds malformed FHIR, so what is restricted cannot be withheld."
        raise InvalidInputError(message) from error
    if len(kept) >= _VIEWS_KEPT_PER_CHART:
        kept.clear()
    kept[fingerprint] = changed = None if result.chart is chart else result
    return changed


def _fingerprint(view: View, scope: Scope, labeller: Labeller) -> str:
    parts = (
        view.digest,
        view.deidentify == "strict",
        labeller.digest if scope.categories else "",
        *map(sorted, (scope.categories, scope.types, scope.keys)),
    )
    return sha256(repr(parts).encode()).hexdigest()[:32]
