"""Conversations, with the names behind their tokens: encrypted, and gone when they expire."""

import time
import zlib
from ast import literal_eval
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Select, Table, and_, delete, exists, insert, select, update
from sqlalchemy.sql import ColumnElement

from medgate.errors import InvalidInputError, NotFoundError
from medgate.policy.caller import Caller
from medgate.store.account_tables import (
    conversation_index,
    conversation_patients,
    conversation_turns,
)
from medgate.store.database import Database
from medgate.store.keyring import Keyring, SealError
from medgate.store.tables import audit_patients, audit_rows, conversations

ABSENT = "There is no such conversation, or it has expired. Start a new one."
LANE = "conversations"


class _Owner(msgspec.Struct, frozen=True):
    tenant: str
    subject: str
    role: str
    purpose: str
    destination: str
    server: str = ""
    """The FHIR server that the request names. Under another, an id is another patient."""

    @classmethod
    def of(cls, caller: Caller) -> "_Owner":
        who = caller.tenant, caller.subject, caller.role, caller.purpose, caller.destination
        return cls(*who, caller.upstream.server if caller.upstream else "")

    @property
    def key(self) -> str:
        return repr(msgspec.structs.astuple(self)[: None if self.server else -1])

    def context(self, conversation_id: str, turn: int | None = None) -> str:
        return context_of(self.key, conversation_id, turn)


def context_of(owner_key: str, conversation_id: str, turn: int | None = None) -> str:
    """What a conversation, or one of its turns, is sealed to."""
    whole = repr(("conversation", conversation_id, *literal_eval(owner_key)))
    return whole if turn is None else f"{whole} {turn}"


class _Unindexed(msgspec.Struct):
    """The patients of a conversation that the first release sealed."""

    contents: dict[str, str] = {}


class Kept(NamedTuple):
    id: str
    state: bytes
    expires: float


class Vault:
    def __init__(self, database: Database, keyring: Keyring, lifetime_seconds: float) -> None:
        self._database, self._keyring = database, keyring
        self.lifetime_seconds = lifetime_seconds

    def open(self, caller: Caller, conversation_id: str) -> tuple[bytes, int]:
        """A conversation and its version. Someone else's looks absent."""
        if not conversation_id.isprintable():
            raise NotFoundError(ABSENT)
        with self._database.reading() as connection:
            row = connection.execute(_live(caller.tenant).filter_by(id=conversation_id)).first()
        if row is not None:
            with suppress(SealError):
                return self._unsealed(row.sealed, _Owner.of(caller).context(row.id)), row.version
        raise NotFoundError(ABSENT)

    def save(
        self,
        caller: Caller,
        conversation_id: str,
        state: bytes,
        version: int,
        patient_ids: Collection[str] = (),
    ) -> int:
        """Replace `version` (0 for a new conversation), and return the next one."""
        owner, key = _Owner.of(caller), {"tenant": caller.tenant, "id": conversation_id}
        row = {
            "version": version + 1,
            "expires": time.time() + self.lifetime_seconds,
            "sealed": self._sealed(state, owner.context(conversation_id)),
        }
        replace = update(conversations).filter_by(**key, version=version).values(row)
        with self._database.writing(LANE) as connection:
            if version == 0:
                connection.execute(insert(conversations), key | row)
            elif not connection.execute(replace).rowcount:
                raise InvalidInputError("Another question has overtaken this one. Ask it again.")
            _index(connection, owner, conversation_id, patient_ids)
        return version + 1

    def latest(self, caller: Caller, patient_id: str | None, most: int) -> list[Kept]:
        """The caller's own, the last used first."""
        owner = _Owner.of(caller)
        self._adopt(caller.tenant, [owner])
        query = _live(caller.tenant).where(_has(conversation_index, owner=owner.key))
        if patient_id is not None:
            query = query.where(_has(conversation_patients, patient_id=patient_id))
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(conversations.c.expires.desc()).limit(most))
            found = rows.all()
        return [
            Kept(row.id, self._unsealed(row.sealed, owner.context(row.id)), row.expires)
            for row in found
        ]

    def add_turn(self, caller: Caller, conversation_id: str, number: int, turn: bytes) -> None:
        """Nothing is kept of a conversation that has been deleted meanwhile."""
        key = {"tenant": caller.tenant, "id": conversation_id}
        sealed = self._sealed(turn, _Owner.of(caller).context(conversation_id, number))
        with self._database.writing(LANE) as connection:
            if connection.scalar(select(conversations.c.id).filter_by(**key)):
                row = key | {"number": number, "sealed": sealed}
                connection.execute(insert(conversation_turns), row)

    def turns(self, caller: Caller, conversation_id: str) -> dict[int, bytes]:
        """Those of a conversation that this caller has opened, by number and in order."""
        query = select(conversation_turns).filter_by(tenant=caller.tenant, id=conversation_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(conversation_turns.c.number)).all()
        context = partial(_Owner.of(caller).context, conversation_id)
        return {row.number: self._unsealed(row.sealed, context(row.number)) for row in rows}

    def delete(self, caller: Caller, conversation_id: str) -> None:
        self.open(caller, conversation_id)
        self._delete(conversations.c.tenant == caller.tenant, conversations.c.id == conversation_id)

    def erase_patient(self, tenant: str, patient_id: str) -> int:
        """Delete every conversation that concerns a patient, and return how many there were."""
        with self._database.reading() as connection:
            is_due = connection.execute(_unindexed(tenant).limit(1)).first()
            # An unindexed one opens only for its owner, who is among those who read the chart.
            entries = connection.scalars(_rows_about(tenant, patient_id)) if is_due else ()
            readers = {msgspec.json.decode(entry, type=_Owner) for entry in entries}
        self._adopt(tenant, readers)
        concerned = _has(conversation_patients, patient_id=patient_id)
        return self._delete(conversations.c.tenant == tenant, concerned)

    def purge(self) -> None:
        """Delete what has expired."""
        self._delete(conversations.c.expires <= time.time())

    def _delete(self, *conditions: ColumnElement[bool]) -> int:
        with self._database.writing(LANE) as connection:
            return connection.execute(delete(conversations).where(*conditions)).rowcount

    def _adopt(self, tenant: str, owners: Collection[_Owner]) -> None:
        """Index the conversations that the first release sealed for any of these."""
        with self._database.reading() as connection:
            rows = connection.execute(_unindexed(tenant)).all()
        for row, owner in ((row, owner) for row in rows for owner in owners):
            with suppress(SealError):
                state = self._unsealed(row.sealed, owner.context(row.id))
                patient_ids = msgspec.msgpack.decode(state, type=_Unindexed).contents
                with self._database.writing(LANE) as connection:
                    if connection.execute(_unindexed(tenant).filter_by(id=row.id)).first():
                        _index(connection, owner, row.id, patient_ids)

    def _sealed(self, plain: bytes, context: str) -> bytes:
        return self._keyring.seal(zlib.compress(plain, 1), context)

    def _unsealed(self, sealed: bytes, context: str) -> bytes:
        return zlib.decompress(self._keyring.unseal(sealed, context))


def _index(
    connection: Connection, owner: _Owner, conversation_id: str, patient_ids: Collection[str]
) -> None:
    key = {"tenant": owner.tenant, "id": conversation_id}
    if not connection.scalar(select(conversation_index.c.id).filter_by(**key)):
        connection.execute(insert(conversation_index), key | {"owner": owner.key})
    known = connection.scalars(select(conversation_patients.c.patient_id).filter_by(**key))
    if new := set(patient_ids) - set(known):
        connection.execute(
            insert(conversation_patients), [key | {"patient_id": one} for one in new]
        )


def _live(tenant: str) -> Select[*tuple[Any, ...]]:
    query = select(conversations).filter_by(tenant=tenant)
    return query.where(conversations.c.expires > time.time())


def _unindexed(tenant: str) -> Select[*tuple[Any, ...]]:
    return select(conversations).filter_by(tenant=tenant).where(~_has(conversation_index))


def _has(part: Table, **values: str) -> ColumnElement[bool]:
    same = (part.c[name] == conversations.c[name] for name in ("tenant", "id"))
    return exists().where(*same, *(part.c[name] == value for name, value in values.items()))


def _rows_about(tenant: str, patient_id: str) -> Select[str]:
    same = and_(*(audit_rows.c[name] == audit_patients.c[name] for name in ("tenant", "sequence")))
    query = select(audit_rows.c.entry).join(audit_patients, same)
    return query.where(audit_patients.c.tenant == tenant, audit_patients.c.patient_id == patient_id)
