"""A patient's consents as an officer reviews them: our own with their history, and the chart's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from medgate.audit.event import Event
from medgate.fhir.chart import Chart
from medgate.fhir.wording import said
from medgate.policy.caller import Caller
from medgate.policy.consent import Consent, consents_in, evaluate


@dataclass(frozen=True)
class Act:
    by: str
    time: str


@dataclass(frozen=True)
class RecordedConsent:
    consent: Consent
    recorded: Act | None = None
    revoked: Act | None = None
    replaces: str | None = None


@dataclass(frozen=True)
class Terms:
    """What a consent does today, for some purposes."""

    purposes: list[str]
    everything: bool
    categories: list[str]
    resource_types: list[str]
    records: int
    opted_in: list[str]


@dataclass(frozen=True)
class ChartConsent:
    """A FHIR Consent. It is changed where it came from."""

    key: str
    date: str
    status: str
    terms: list[Terms]


def with_history(consents: Iterable[Consent], events: Iterable[Event]) -> list[RecordedConsent]:
    """Newest first. `events` are the audit rows of their changes, oldest first."""
    found = {consent.id: RecordedConsent(consent) for consent in consents}
    for event in events:
        if not event.consents or not found.keys() >= set(event.consents):
            continue
        act, first, last = Act(event.subject, event.time), event.consents[0], event.consents[-1]
        if event.action in ("consent.revoke", "consent.replace") and not found[first].revoked:
            found[first] = replace(found[first], revoked=act)
        if event.action in ("consent.add", "consent.replace"):
            replaces = first if first != last else None
            found[last] = replace(found[last], recorded=act, replaces=replaces)
    return sorted(
        found.values(), key=lambda one: one.recorded.time if one.recorded else "", reverse=True
    )


def chart_consents(chart: Chart, tenant: str, purposes: Iterable[str]) -> Iterator[ChartConsent]:
    directives = {directive.id: [directive] for directive in consents_in(chart)}
    for key, resource in chart.resources.items():
        if resource["resourceType"] != "Consent":
            continue
        alike = defaultdict(list)
        for purpose in purposes:
            anyone = Caller(tenant, "", "", (purpose,), "trusted")
            verdict = evaluate(directives.get(key, ()), anyone, datetime.now(UTC))
            if verdict.denials:
                alike[verdict.denied, verdict.opted_in].append(purpose)
        terms = [
            Terms(
                names,
                scope.everything,
                sorted(scope.categories),
                sorted(scope.types),
                len(scope.keys),
                sorted(opted_in),
            )
            for (scope, opted_in), names in alike.items()
        ]
        yield ChartConsent(key, said(resource, "dateTime"), said(resource, "status"), terms)
