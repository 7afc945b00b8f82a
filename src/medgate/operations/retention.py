"""Erases the bodies of outgoing requests once they are old. Their audit rows stay."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, select

from medgate.audit.browsing import first_from
from medgate.audit.event import Event
from medgate.audit.log import AuditLog
from medgate.policy.caller import Caller
from medgate.store.database import Database
from medgate.store.tables import audit_payloads

_PAYLOADS_PER_BATCH = 200


def erase_old_payloads(
    database: Database, log: AuditLog, days: float, administrator: Callable[[str], Caller]
) -> int:
    """Returns how many, over all tenants. Each tenant that loses any gets an audit row first."""
    cutoff, erased = datetime.now(UTC) - timedelta(days=days), 0
    number = audit_payloads.c.sequence
    for tenant in log.tenants():
        head = log.head(tenant)
        with database.reading() as connection:
            first_kept = first_from(connection, tenant, head, cutoff)
            old = select(number).filter_by(tenant=tenant).where(number < first_kept)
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
