"""What a patient has said about their record, in our own records or in FHIR Consents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from weakref import WeakKeyDictionary

from pydantic import AwareDatetime, Field, model_validator

from medgate.fhir.chart import Chart
from medgate.policy.caller import Caller
from medgate.policy.fhir_consent import directive_of
from medgate.policy.model import Model, Name
from medgate.policy.provisions import EVERYTHING, Directive, Provision, Request, Scope

_DIRECTIVES: WeakKeyDictionary[Chart, tuple[Directive, ...]] = WeakKeyDictionary()


class ConsentTerms(Model):
    """What a patient has said."""

    deny: tuple[Name, ...] = Field(default=(), description="Categories to withhold.")
    opt_in: tuple[Name, ...] = Field(default=(), description="Opt-in categories to release.")
    deny_all: bool = Field(default=False, description="Withhold the whole chart.")
    purposes: tuple[Name, ...] = Field(default=(), description="Those it is for. Empty means all.")
    refuse_external: bool = Field(
        default=False, description="Send nothing to an external destination, for any purpose."
    )
    start: AwareDatetime | None = None
    end: AwareDatetime | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.deny or self.opt_in or self.deny_all or self.refuse_external):
            raise ValueError("a consent must deny something, opt in, or refuse external models")
        if self.start and self.end and self.end <= self.start:
            raise ValueError("a consent must end after it starts")
        return self


class Consent(ConsentTerms):
    """A consent recorded in MedGate."""

    id: str = Field(min_length=1)
    patient_id: str = Field(min_length=1)
    revoked: bool = False

    def directive(self) -> Directive:
        def provision(denies: bool, scope: Scope, *exceptions: Provision) -> Provision:
            purposes = frozenset(self.purposes) or None
            return Provision(denies, scope, self.start, self.end, purposes, exceptions=exceptions)

        denial = provision(True, Scope(self.deny_all, frozenset(self.deny)))
        refusal = (
            Provision(True, EVERYTHING, self.start, self.end) if self.refuse_external else None
        )
        whole = provision(False, Scope(categories=frozenset(self.opt_in)), denial)
        return Directive(self.id, whole, refusal)


@dataclass(frozen=True)
class Verdict:
    """What a patient's consents say of one request. Between consents, a denial wins."""

    denied: Scope
    opted_in: frozenset[str]
    denials: Mapping[str, Scope]
    """By the id of each consent that denied something or opted in to something: what it denied."""


def consents_in(chart: Chart) -> tuple[Directive, ...]:
    """The FHIR Consents of a chart that are in force and about privacy or research."""
    if (found := _DIRECTIVES.get(chart)) is None:
        found = tuple(filter(None, map(directive_of, chart.of_type("Consent"))))
        _DIRECTIVES[chart] = found
    return found


def evaluate(
    consents: Iterable[Consent | Directive], caller: Caller, now: datetime, emergency: bool = False
) -> Verdict:
    """In an emergency every denial yields, except a refusal of external models."""
    request = Request(caller, now)
    denied, opted_in, denials = Scope(), frozenset[str](), dict[str, Scope]()
    for consent in consents:
        if isinstance(consent, Consent) and consent.revoked:
            continue
        directive = consent.directive() if isinstance(consent, Consent) else consent
        scope = directive.provision.denied(request)
        named = directive.provision.opted_in(request)
        refused = Scope()
        if directive.refusal_of_external and caller.destination == "external":
            refused = directive.refusal_of_external.denied(request)
        denial = refused if emergency else refused | scope
        if scope or named or refused:
            # Two linked charts may each have a Consent of one id.
            denials[directive.id] = denials.get(directive.id, Scope()) | denial
        denied |= denial
        opted_in |= named
    return Verdict(denied, opted_in, denials)
