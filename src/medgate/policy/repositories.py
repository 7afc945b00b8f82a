"""Where the gate finds the rules and consents in force."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from medgate.errors import InvalidInputError
from medgate.policy.caller import Caller
from medgate.policy.categories import Labeller, Mappings
from medgate.policy.consent import Consent
from medgate.policy.rules import Policy


class StaleChangeError(InvalidInputError):
    """Someone else has changed what this change was made to, and it would undo their work."""


@dataclass(frozen=True)
class Rulebook:
    version: int
    """0 for the defaults, then one more with every change of policy or mappings."""
    policy: Policy
    mappings: Mappings
    labeller: Labeller


class PolicyRepository(Protocol):
    def current(self, tenant: str) -> Rulebook: ...


class ConsentRepository(Protocol):
    def consents(self, tenant: str, patient_ids: Collection[str]) -> list[Consent]: ...

    def glass_break(self, caller: Caller, patient_id: str) -> str | None:
        """The id of this caller's emergency access to the patient, while it lasts."""
