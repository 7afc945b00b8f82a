"""The audit log: one keyed hash chain for each tenant, with checkpoints outside the database."""

import socket
import uuid
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec
from sqlalchemy import Connection, and_, bindparam, insert, select, update

from medgate.audit.event import Event
from medgate.errors import MedGateError, NotFoundError
from medgate.store.database import Database
from medgate.store.keyring import Key, Keyring
from medgate.store.tables import audit_heads, audit_patients, audit_payloads, audit_rows
from medgate.store.upkeep_tables import site_keys

_ROWS_PER_READ = 2000
_OF_TENANT = audit_heads.c.tenant == bindparam("of")
_KEY_IN_USE = (
    select(site_keys.c.fingerprint).order_by(site_keys.c.number.desc()).limit(1).scalar_subquery()
)
_HEAD = select(audit_heads.c.sequence, audit_heads.c.mac, _KEY_IN_USE).where(_OF_TENANT)
_MOVE_HEAD = update(audit_heads).where(_OF_TENANT)
_ADD_ROW, _ADD_PATIENT = insert(audit_rows), insert(audit_patients)


class Link(NamedTuple):
    sequence: int
    entry: str
    mac: str

    @property
    def event(self) -> Event:
        return msgspec.json.decode(self.entry, type=Event)


class AuditLog:
    def __init__(self, database: Database, keyring: Keyring, checkpoints: Path) -> None:
        self._database, self._keyring, self.checkpoints = database, keyring, checkpoints
        self.watchers: list[Callable[[Event], None]] = []

    def record(self, event: Event, payload: bytes | None = None) -> str:
        event.id = str(uuid.uuid4())
        if payload is not None:
            event.payload_mac = self._keyring.sign("audit payload", payload).hex()
            payload = zlib.compress(payload, 1)
        with self._database.writing(f"audit {event.tenant}") as connection:
            mac = self._append(connection, event, payload)
        self._checkpoint(event, mac)
        for watcher in self.watchers:
            watcher(event)
        return event.id

    def links(self, tenant: str, patient_id: str | None = None, after: int = 0) -> Iterator[Link]:
        """A tenant's rows in order, or only those about one patient."""
        query = select(*(audit_rows.c[name] for name in Link._fields)).filter_by(tenant=tenant)
        order = audit_rows.c.sequence
        if patient_id is not None:
            order = audit_patients.c.sequence
            same_row = and_(audit_patients.c.tenant == tenant, order == audit_rows.c.sequence)
            query = query.join(audit_patients, same_row).filter_by(patient_id=patient_id)
        last = after
        while True:
            with self._database.reading() as connection:
                page = query.where(order > last).order_by(order).limit(_ROWS_PER_READ)
                links = [Link(*row) for row in connection.execute(page)]
            if not links:
                return
            yield from links
            last = links[-1].sequence

    def payload(self, tenant: str, sequence: int) -> tuple[Event, bytes]:
        """What was sent, for the row of an outgoing request."""
        key = {"tenant": tenant, "sequence": sequence}
        with self._database.reading() as connection:
            entry = connection.scalar(select(audit_rows.c.entry).filter_by(**key))
            sealed = connection.scalar(select(audit_payloads.c.sealed).filter_by(**key))
        if entry is None or sealed is None:
            raise NotFoundError("That audit row has no payload.")
        event = msgspec.json.decode(entry, type=Event)
        return event, zlib.decompress(self._keyring.unseal(sealed, event.id))

    def head(self, tenant: str) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(audit_heads.c.sequence).filter_by(tenant=tenant)) or 0

    def tenants(self) -> list[str]:
        """Those that have rows, or had when a checkpoint was written."""
        with self._database.reading() as connection:
            stored = set(connection.scalars(select(audit_heads.c.tenant)))
        return sorted(stored | {_tenant_of(path) for path in self.checkpoints.glob("*.log")})

    def signers(self) -> list[Key]:
        return self._keyring.reload()

    def checkpoint_file(self, tenant: str) -> Path:
        """This node's. Appends from several machines to one shared file overwrite each other."""
        node = f"@{quote(socket.gethostname(), safe='')}" if self._database.is_postgres else ""
        return self.checkpoints / f"{quote(tenant, safe='')}{node}.log"

    def checkpoint_files(self, tenant: str) -> list[Path]:
        return [path for path in self.checkpoints.glob("*.log") if _tenant_of(path) == tenant]

    def _append(self, connection: Connection, event: Event, payload: bytes | None) -> str:
        head = connection.execute(_HEAD, {"of": event.tenant}).first()
        if head is None:
            self._require_no_earlier_log(event.tenant)
            connection.execute(
                insert(audit_heads), {"tenant": event.tenant, "sequence": 0, "mac": ""}
            )
            head = connection.execute(_HEAD, {"of": event.tenant}).one()
        last, previous_mac, fingerprint = head
        # Read under the lock, so that no row has an older key than the row before it.
        signer = self._keyring.follow(connection, fingerprint)
        event.sequence = last + 1
        event.time = datetime.now(UTC).isoformat(timespec="milliseconds")
        entry = msgspec.json.encode(event).decode()
        mac = signer.chain(previous_mac, entry)
        key = {"tenant": event.tenant, "sequence": event.sequence}
        connection.execute(_ADD_ROW, key | {"entry": entry, "mac": mac})
        connection.execute(_MOVE_HEAD, {"of": event.tenant, "sequence": event.sequence, "mac": mac})
        if event.patients:
            connection.execute(
                _ADD_PATIENT, [key | {"patient_id": one} for one in set(event.patients)]
            )
        if payload is not None:
            sealed = self._keyring.seal(payload, event.id)
            connection.execute(insert(audit_payloads), key | {"sealed": sealed})
        return mac

    def _require_no_earlier_log(self, tenant: str) -> None:
        """A second chain among the first one's checkpoints would spoil the proof of both."""
        if any(path.stat().st_size for path in self.checkpoint_files(tenant)):
            raise MedGateError(
                f"The checkpoints in {self.checkpoints} are of an audit log that this store lacks. "
                "Check MEDGATE_DATABASE_URL, run `medgate move-store` or `medgate restore`, "
                "or move them away to start afresh."
            )

    def _checkpoint(self, event: Event, mac: str) -> None:
        """A chain cannot show that its tail was cut. A record of its length, elsewhere, can."""
        try:
            # Buffered, since only then is a write that a full disk cuts short an error.
            with self.checkpoint_file(event.tenant).open("a+b") as log:
                # What is left of such a line would otherwise run into this one's number.
                log.seek(max(log.tell() - 1, 0))
                start = "" if log.read(1) in b"\n" else "\n"
                log.write(f"{start}{event.sequence} {mac}\n".encode())
        except OSError as error:
            raise MedGateError(f"The audit checkpoint failed: {error.strerror}.") from None


def _tenant_of(checkpoint_file: Path) -> str:
    return unquote(checkpoint_file.stem.partition("@")[0])
