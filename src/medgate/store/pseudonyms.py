"""The random ids that stand for real ones. No two recipients share any."""

import secrets
from collections.abc import Collection

from sqlalchemy import insert, select

from medgate.policy.caller import Caller
from medgate.store.database import Database
from medgate.store.tables import pseudonyms

PREFIX = "syn-"


def recipient_of(caller: Caller) -> str:
    return repr((caller.subject, caller.role, caller.purpose))


class Pseudonyms:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, caller: Caller, patient_id: str, keys: Collection[str]) -> dict[str, str]:
        """A pseudonym for each key of one chart: the same as last time, if there was one."""
        owner = {
            "tenant": caller.tenant,
            "recipient": recipient_of(caller),
            "patient_id": patient_id,
        }
        query = select(pseudonyms.c.key, pseudonyms.c.pseudonym).filter_by(**owner)
        with self._database.reading() as connection:
            issued = {row.key: row.pseudonym for row in connection.execute(query)}
        if all(key in issued for key in keys):
            return issued
        with self._database.writing("pseudonyms") as connection:
            issued = {row.key: row.pseudonym for row in connection.execute(query)}
            new = {key: PREFIX + secrets.token_hex(16) for key in keys if key not in issued}
            if new:
                rows = [owner | {"key": key, "pseudonym": name} for key, name in new.items()]
                connection.execute(insert(pseudonyms), rows)
        return issued | new

    def patient_behind(self, caller: Caller, start: str, key_start: str) -> str | None:
        """The patient in whose chart a pseudonym that begins so stands for a key that begins so."""
        query = (
            select(pseudonyms.c.patient_id)
            .filter_by(tenant=caller.tenant, recipient=recipient_of(caller))
            .where(pseudonyms.c.pseudonym.between(start, start.ljust(len(PREFIX) + 32, "f")))
            .where(pseudonyms.c.key.startswith(key_start))
        )
        with self._database.reading() as connection:
            found: str | None = connection.scalar(query)
        return found
