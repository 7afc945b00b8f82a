"""Erases the bodies of outgoing requests once they are old. Their audit rows stay."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, select

from medgate.audit.event import Event
from medgate.audit.log import AuditLog, Link
from medgate.policy.caller import Caller
from medgate.store.database import Database
from medgate.store.tables import audit_payloads, audit_rows

_PAYLOADS_PER_BATCH = 200


def erase_old_payloads(
    database: Database, log: AuditLog, days: float, administrator: Callable[[str], Caller]
) -> int:
    """Returns how many, over all tenants. Each tenant that loses any gets an audit row first."""
    cutoff, erased = datetime.now(UTC) - timedelta(days=days), 0
    number = audit_payloads.c.sequence
    for tenant in log.tenants():
        last = _last_row_before(database, tenant, log.head(tenant), cutoff)
        old = select(number).filter_by(tenant=tenant).where(number <= last)
        with database.reading() as connection:
            if connection.scalar(old.limit(1)) is None:
                continue
        log.record(Event.by(administrator(tenant), "store.purge"))
        batch = delete(audit_payloads).filter_by(tenant=tenant)
        batch = batch.where(number.in_(old.order_by(number).limit(_PAYLOADS_PER_BATCH)))
        while True:
            with database.writing() as connection:
                if not (deleted := connection.execute(batch).rowcount):
                    break
            erased += deleted
    return erased


def _last_row_before(database: Database, tenant: str, head: int, cutoff: datetime) -> int:
    """Rows are in order of time, which only the signed entry holds."""
    rows = select(*audit_rows.c[Link._fields]).filter_by(tenant=tenant)
    with database.reading() as connection:

        def written(sequence: int) -> datetime:
            link = Link(*connection.execute(rows.filter_by(sequence=sequence)).one())
            return datetime.fromisoformat(link.event.time)

        return bisect_left(range(1, head + 1), cutoff, key=written)
