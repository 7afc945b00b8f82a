"""The consents recorded in MedGate, and the emergency accesses that override them."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import ValidationError
from sqlalchemy import bindparam, delete, func, insert, select, update

from medgate.errors import MedGateError, NotFoundError
from medgate.policy.caller import Caller
from medgate.policy.consent import Consent
from medgate.policy.repositories import StaleChangeError
from medgate.store.database import Database
from medgate.store.keyring import Keyring
from medgate.store.tables import consents, glass_breaks

_OF_PATIENT = select(consents.c.body).filter_by(
    tenant=bindparam("tenant"), patient_id=bindparam("patient_id")
)
_OPEN_BREAK = (
    select(glass_breaks.c.id)
    .filter_by(
        tenant=bindparam("tenant"), patient_id=bindparam("patient_id"), subject=bindparam("subject")
    )
    .where(glass_breaks.c.expires > bindparam("now"))
)


@dataclass(frozen=True)
class GlassBreak:
    id: str
    patient_id: str
    subject: str
    started: float
    expires: float
    reason: str
    reviewed_by: str | None = None


class StoredConsents:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def consents(self, tenant: str, patient_ids: Collection[str]) -> list[Consent]:
        with self._database.reading() as connection:
            return [
                _consent(body)
                for one in patient_ids
                for body in connection.scalars(_OF_PATIENT, {"tenant": tenant, "patient_id": one})
            ]

    def consent(self, tenant: str, consent_id: str) -> Consent:
        query = select(consents.c.body).filter_by(tenant=tenant, id=consent_id)
        with self._database.reading() as connection:
            if (body := connection.scalar(query)) is None:
                raise NotFoundError("There is no consent with that id.")
        return _consent(body)

    def save(self, tenant: str, consent: Consent) -> None:
        key = {"tenant": tenant, "id": consent.id}
        row = {"patient_id": consent.patient_id, "body": consent.model_dump_json()}
        with self._database.writing() as connection:
            connection.execute(delete(consents).filter_by(**key))
            connection.execute(insert(consents), key | row)

    def replace(self, tenant: str, old_id: str, new: Consent) -> None:
        """Revoke one consent and record another, with no moment at which neither holds."""
        key = {"tenant": tenant, "id": old_id}
        with self._database.writing() as connection:
            body = connection.scalar(select(consents.c.body).filter_by(**key).with_for_update())
            if body is None or (old := _consent(body)).revoked:
                raise StaleChangeError("Someone else has just changed or revoked that consent.")
            revoked = old.model_copy(update={"revoked": True}).model_dump_json()
            connection.execute(update(consents).filter_by(**key).values(body=revoked))
            row = {"id": new.id, "patient_id": new.patient_id, "body": new.model_dump_json()}
            connection.execute(insert(consents), key | row)

    def glass_break(self, caller: Caller, patient_id: str) -> str | None:
        wanted = {"tenant": caller.tenant, "patient_id": patient_id, "subject": caller.subject}
        with self._database.reading() as connection:
            found: str | None = connection.scalar(_OPEN_BREAK, wanted | {"now": time.time()})
        return found

    def save_glass_break(self, tenant: str, access: GlassBreak) -> None:
        row = vars(access) | {"tenant": tenant}
        row["sealed_reason"] = self._keyring.seal(row.pop("reason").encode(), access.id)
        with self._database.writing() as connection:
            connection.execute(insert(glass_breaks), row)

    def glass_breaks(
        self, tenant: str, reviewed: bool | None = None, skip: int = 0, most: int | None = None
    ) -> list[GlassBreak]:
        """Oldest first. `skip` and `most` count from the newest."""
        query = select(glass_breaks).filter_by(tenant=tenant).offset(skip).limit(most)
        query = query.order_by(glass_breaks.c.started.desc())
        if reviewed is not None:
            query = query.where(glass_breaks.c.reviewed_by.is_not(None) == reviewed)
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        return [
            GlassBreak(
                row.id,
                row.patient_id,
                row.subject,
                row.started,
                row.expires,
                self._keyring.unseal(row.sealed_reason, row.id).decode(),
                row.reviewed_by,
            )
            for row in reversed(rows)
        ]

    def count_glass_breaks(self, tenant: str) -> tuple[int, int]:
        """Those that await review, and those that have had it."""
        query = select(func.count(), func.count(glass_breaks.c.reviewed_by))
        with self._database.reading() as connection:
            total, reviewed = connection.execute(query.where(glass_breaks.c.tenant == tenant)).one()
        return total - reviewed, reviewed

    def mark_reviewed(self, tenant: str, access_id: str, reviewer: str) -> None:
        """The first reviewer stays on record."""
        statement = update(glass_breaks).filter_by(tenant=tenant, id=access_id)
        first = func.coalesce(glass_breaks.c.reviewed_by, reviewer)
        with self._database.writing() as connection:
            if not connection.execute(statement.values(reviewed_by=first)).rowcount:
                raise NotFoundError("There is no emergency access with that id.")


def _consent(body: str) -> Consent:
    try:
        return Consent.model_validate_json(body)
    except ValidationError:
        raise MedGateError("A stored consent cannot be read, so nothing is released.") from None
