"""Changes to what the gate allows: policy, consent and emergency access. Each is audited."""

import time
import uuid
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from medgate.audit.event import Event
from medgate.errors import DeniedError, InvalidInputError, NotFoundError
from medgate.gate.gate import Gate
from medgate.gate.passage import Passage
from medgate.policy.caller import Caller
from medgate.policy.categories import Mappings
from medgate.policy.consent import Consent
from medgate.policy.repositories import StaleChangeError
from medgate.policy.rules import Policy, review
from medgate.store.consents import GlassBreak, StoredConsents
from medgate.store.credentials import Credentials, credential_id
from medgate.store.rulebooks import StoredRulebooks

OFFICER_ROLE = "compliance"
# No policy can list a name with a colon, so no JWT has this, nor any key made for something else.
OFFICER_PURPOSE = "medgate:portal"
OFFICERS_ONLY = (
    f"The portal needs a trusted credential with the role {OFFICER_ROLE}, the one purpose "
    f"{OFFICER_PURPOSE}, and no limit of patients."
)
MAX_REASON_CHARACTERS = 2000
_CONSENT_CHANGED = "Someone else has changed or revoked that consent."
_PEOPLE = ("user|", "jwt|")


def is_officer(caller: Caller) -> bool:
    """An officer sees every patient's name and can issue any key, so no narrower caller is one."""
    is_narrowed = caller.patients is not None or caller.resource_types is not None
    standing = caller.role, caller.purposes, caller.destination
    return standing == (OFFICER_ROLE, (OFFICER_PURPOSE,), "trusted") and not is_narrowed


@dataclass(frozen=True)
class Office:
    """The privacy officer's acts. Whoever calls these has made sure that `officer` is one."""

    gate: Gate
    rulebooks: StoredRulebooks
    consents: StoredConsents
    credentials: Credentials
    glass_seconds: float

    def save_rules(
        self,
        officer: Caller,
        policy: Policy | None = None,
        mappings: Mappings | None = None,
        based_on: int | None = None,
    ) -> tuple[int, list[str]]:
        """Put a policy or mappings in force. Returns the version, and what looks mistaken.

        With `based_on`, only if that version is still the one in force.
        """
        current = self.rulebooks.current(officer.tenant)
        if based_on not in (None, current.version):
            raise StaleChangeError(f"Someone else has put version {current.version} in force.")
        policy, mappings = policy or current.policy, mappings or current.mappings
        self._audit(officer, "policy.save", policy_version=current.version + 1)
        version = self.rulebooks.save(
            officer.tenant, officer.subject, current.version, policy, mappings
        )
        return version, review(policy, mappings.names)

    def issue_key(self, officer: Caller, holder: Caller, lifetime_seconds: float | None) -> str:
        if holder.subject.startswith(_PEOPLE):
            # It would open that person's conversations, and be logged as them.
            raise InvalidInputError(f"A key's subject cannot begin with {' or '.join(_PEOPLE)}")
        if OFFICER_PURPOSE not in holder.purposes:
            self.check_names(holder.tenant, (holder.role,), holder.purposes)
        elif not is_officer(holder):
            raise InvalidInputError(OFFICERS_ONLY)
        # If its row cannot be written, no one learns the secret.
        secret = self.credentials.issue("key", holder, lifetime_seconds)
        self._audit(officer, "key.create", account=credential_id("key", secret))
        return secret

    def revoke_key(self, officer: Caller, key_id: str) -> None:
        self.credentials.revoke(officer.tenant, key_id)
        self._audit(officer, "key.revoke", account=key_id)

    def add_consent(self, officer: Caller, consent: Consent) -> None:
        self._save_consent(officer, "consent.add", self._checked(officer.tenant, consent))

    def replace_consent(self, officer: Caller, old_id: str, consent: Consent) -> None:
        """The old one stays on record, revoked."""
        consent = self._checked(officer.tenant, consent)
        old = self.consents.consent(officer.tenant, old_id)
        if old.patient_id != consent.patient_id:
            raise InvalidInputError("That consent is another patient's.")
        if old.revoked:
            raise StaleChangeError(_CONSENT_CHANGED)
        ids = [old_id, consent.id]
        self._audit(officer, "consent.replace", patients=[consent.patient_id], consents=ids)
        self.consents.replace(officer.tenant, old_id, consent)

    def consents_of(self, officer: Caller, patient_id: str) -> list[Consent]:
        """Reading them is audited, since the category that a consent names can reveal it."""
        patient_id = self._filed_under(officer.tenant, patient_id) or patient_id
        found = self.consents.consents(officer.tenant, [patient_id])
        patients = [patient_id] if found else []
        self._audit(officer, "consent.list", patients=patients, consents=[one.id for one in found])
        return found

    def revoke_consent(self, officer: Caller, consent_id: str, must_stand: bool = False) -> None:
        """With `must_stand`, one that has been replaced is not taken for ended."""
        consent = self.consents.consent(officer.tenant, consent_id)
        if must_stand and consent.revoked:
            raise StaleChangeError(_CONSENT_CHANGED)
        self._save_consent(officer, "consent.revoke", consent.model_copy(update={"revoked": True}))

    def break_glass(self, caller: Caller, patient_id: str, reason: str) -> GlassBreak:
        """Set a patient's consents aside for this caller, for a while, to be reviewed."""
        with Passage(self.gate.parts, caller, "break-glass") as passage:
            passage.decide()
            if not passage.may_break_glass:
                raise DeniedError("No rule lets this credential break the glass.")
            if not 0 < len(reason.strip()) <= MAX_REASON_CHARACTERS:
                raise InvalidInputError(
                    f"Give a reason of 1 to {MAX_REASON_CHARACTERS} characters."
                )
            real_id = str(passage.read(patient_id).patient_id)
            if not caller.reaches(real_id):
                raise passage.absent()
            now = time.time()
            access = GlassBreak(
                str(uuid.uuid4()), real_id, caller.subject, now, now + self.glass_seconds, reason
            )
            passage.event.patients, passage.event.glass_breaks = [real_id], [access.id]
            passage.release(None)
        self.consents.save_glass_break(caller.tenant, access)
        return access

    def glass_breaks(
        self, officer: Caller, reviewed: bool | None = None, skip: int = 0, most: int | None = None
    ) -> list[GlassBreak]:
        """Reading them is audited too, since a reason says something of the patient."""
        accesses = self.consents.glass_breaks(officer.tenant, reviewed, skip, most)
        self._audit(
            officer, "break-glass.list", patients=sorted({one.patient_id for one in accesses})
        )
        return accesses

    def review_glass_break(self, officer: Caller, access_id: str) -> None:
        self.consents.mark_reviewed(officer.tenant, access_id, officer.subject)
        self._audit(officer, "break-glass.review", glass_breaks=[access_id])

    def check_names(
        self,
        tenant: str,
        roles: tuple[str, ...] = (),
        purposes: tuple[str, ...] = (),
        categories: tuple[str, ...] = (),
    ) -> None:
        """A misspelt purpose in a consent would restrict nothing."""
        rulebook = self.rulebooks.current(tenant)
        for kind, names, known in (
            ("role", roles, rulebook.policy.roles),
            ("purpose", purposes, rulebook.policy.purposes),
            ("category", categories, rulebook.mappings.names),
        ):
            if unknown := [name for name in names if name not in known]:
                raise InvalidInputError(f"Unknown {kind} {unknown[0]!r}: use {', '.join(known)}.")

    def _filed_under(self, tenant: str, patient_id: str) -> str | None:
        """A live patient answers to two ids, and the gate looks for consents under one."""
        charts = self.gate.parts.charts
        chart = charts.chart(tenant, patient_id)
        return None if chart is None else chart.patient_id if charts.is_live(chart) else patient_id

    def _checked(self, tenant: str, consent: Consent) -> Consent:
        if (patient_id := self._filed_under(tenant, consent.patient_id)) is None:
            raise NotFoundError("There is no patient with that id.")
        categories = (*consent.deny, *consent.opt_in)
        self.check_names(tenant, purposes=consent.purposes, categories=categories)
        return consent.model_copy(update={"patient_id": patient_id})

    def _save_consent(self, officer: Caller, action: str, consent: Consent) -> None:
        self._audit(officer, action, patients=[consent.patient_id], consents=[consent.id])
        self.consents.save(officer.tenant, consent)

    def _audit(self, officer: Caller, action: str, **details: Any) -> None:
        self.gate.parts.audit.record(replace(Event.by(officer, action), **details))
