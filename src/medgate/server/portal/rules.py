"""The policy and the category mappings: read, try out, save, and roll back."""

import re
from itertools import islice
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, model_validator

from medgate.fhir.elements import elements_of, resource_types
from medgate.policy.caller import Caller
from medgate.policy.categories import CATEGORIES, CategoryMapping, Mappings, mappings_from_value_set
from medgate.policy.categories.names import CONFIDENTIALITY
from medgate.policy.changes import Change, Effect, effects, mapping_changes, policy_changes
from medgate.policy.repositories import Rulebook, StaleChangeError
from medgate.policy.rules import Policy, review
from medgate.server.portal.shapes import Asked, Text
from medgate.server.services import Services, WithCaller, WithServices

MAX_NAMES, MAX_RULES = 50, 500
VERSIONS_PER_PAGE = 20
_MOST_EFFECTS = 200
_LAST_VERSION = 2**31 - 1
_PLUMBING = re.compile(r"implicitRules|modifierExtension|\.(?:id|extension)$")

router = APIRouter(prefix="/rules")


class RulesInForce(BaseModel):
    version: int
    policy: Policy
    mappings: Mappings
    warnings: list[str]
    built_in_categories: list[str]
    confidentiality_labels: list[str]
    resource_types: list[str]


class Proposal(Asked):
    based_on: int = Field(ge=0, le=_LAST_VERSION, description="The version that was edited.")
    policy: Policy | None = None
    mappings: Mappings | None = None
    restore: int | None = Field(None, ge=0, le=_LAST_VERSION, description="An earlier version.")

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if (self.restore is None) == (self.policy is None and self.mappings is None):
            raise ValueError("give a policy or mappings, or else a version to restore")
        if self.policy and max(len(self.policy.roles), len(self.policy.purposes)) > MAX_NAMES:
            raise ValueError(f"the portal takes up to {MAX_NAMES} roles and {MAX_NAMES} purposes")
        if self.policy and len(self.policy.rules) > MAX_RULES:
            raise ValueError(f"the portal takes up to {MAX_RULES} rules")
        return self


class Preview(BaseModel):
    changes: list[Change]
    effects: list[Effect]
    warnings: list[str]


class SavedVersion(BaseModel):
    version: int
    saved: float
    saved_by: str
    changes: list[Change]


class RulesHistory(BaseModel):
    versions: list[SavedVersion]


class ValueSetUpload(Asked):
    value_set: dict[str, Any]


class Sample(Asked):
    text: Annotated[str, Field(max_length=10_000)] = ""
    system: Text = ""
    code: Text = ""


@router.get("")
def rules_in_force(officer: WithCaller, services: WithServices) -> RulesInForce:
    current = services.office.rulebooks.current(officer.tenant)
    return RulesInForce(
        version=current.version,
        policy=current.policy,
        mappings=current.mappings,
        warnings=review(current.policy, current.mappings.names),
        built_in_categories=list(CATEGORIES),
        confidentiality_labels=sorted(CONFIDENTIALITY),
        resource_types=sorted(resource_types()),
    )


@router.post("/preview")
def preview_rules(proposal: Proposal, officer: WithCaller, services: WithServices) -> Preview:
    """What saving would change. 409 if someone else has saved since `based_on`."""
    current = services.office.rulebooks.current(officer.tenant)
    if current.version != proposal.based_on:
        raise StaleChangeError(f"Someone else has put version {current.version} in force.")
    policy, mappings = _proposed(proposal, officer, services)
    policy, mappings = policy or current.policy, mappings or current.mappings
    orphaning = [
        f'A chart with a consent that names "{name}" will be withheld whole.'
        for name in current.mappings.names
        if name not in mappings.names
    ]
    return Preview(
        changes=_changes(current, policy, mappings),
        effects=list(islice(effects(current.policy, policy, officer.tenant), _MOST_EFFECTS)),
        warnings=[*orphaning, *review(policy, mappings.names)],
    )


@router.post("")
def save_rules(proposal: Proposal, officer: WithCaller, services: WithServices) -> RulesInForce:
    """Put a change in force as a new version. 409 if someone else has saved since `based_on`."""
    services.office.save_rules(officer, *_proposed(proposal, officer, services), proposal.based_on)
    return rules_in_force(officer, services)


@router.get("/history")
def rules_history(
    officer: WithCaller, services: WithServices, before: Annotated[int | None, Query(ge=1)] = None
) -> RulesHistory:
    """Newest first, each with what it changed."""
    rulebooks = services.office.rulebooks
    saved = rulebooks.history(officer.tenant)
    versions = []
    for one in reversed(saved[: before and before - 1][-VERSIONS_PER_PAGE:]):
        old, new = (rulebooks.version(officer.tenant, one.version - back) for back in (1, 0))
        changes = _changes(old, new.policy, new.mappings)
        versions.append(SavedVersion(**one._asdict(), changes=changes))
    return RulesHistory(versions=versions)


@router.get("/fields")
def field_paths(types: Annotated[list[str], Query(default_factory=list)]) -> list[str]:
    """The elements of some resource types, and theirs, as a rule would name them."""
    elements = {item for kind in set(types) for item in elements_of(kind).items()}
    children = (f"{name}.{child}" for name, kind in elements for child in elements_of(kind))
    paths = {*(name for name, _ in elements), *children}
    return sorted(path for path in paths if not _PLUMBING.search(path))


@router.post("/value-set")
def read_value_set(upload: ValueSetUpload) -> CategoryMapping:
    """The codes of a FHIR ValueSet. Nothing is saved."""
    return mappings_from_value_set("any", upload.value_set).categories["any"]


@router.post("/label")
def label_sample(sample: Sample, officer: WithCaller, services: WithServices) -> list[str]:
    """The categories in which the mappings in force put a phrase or a code."""
    coding = [{"system": sample.system, "code": sample.code}] if sample.code else []
    probe = {"resourceType": "Condition", "code": {"text": sample.text, "coding": coding}}
    return sorted(services.office.rulebooks.current(officer.tenant).labeller.resource(probe))


def _proposed(
    proposal: Proposal, officer: Caller, services: Services
) -> tuple[Policy | None, Mappings | None]:
    if proposal.restore is None:
        return proposal.policy, proposal.mappings
    earlier = services.office.rulebooks.version(officer.tenant, proposal.restore)
    return earlier.policy, earlier.mappings


def _changes(old: Rulebook, policy: Policy, mappings: Mappings) -> list[Change]:
    return [*policy_changes(old.policy, policy), *mapping_changes(old.mappings, mappings)]
