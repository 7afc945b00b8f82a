"""Makes a Chart of what a server sent, by the store's own rules, in a database in memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from sqlite3 import Connection as SqliteConnection

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event, insert

from medgate.egress import UpstreamError
from medgate.errors import InvalidInputError
from medgate.fhir.chart import Chart
from medgate.fhir.references import literal_key
from medgate.ingest.preparation import prepare
from medgate.sources.fhir.gathering import Gathered
from medgate.sources.fhir.server import unreadable_consents
from medgate.sources.live import Belongings
from medgate.store.charts import StoredCharts
from medgate.store.database import Database
from medgate.store.live_ids import Issued
from medgate.store.merges import settle_merges
from medgate.store.records import Record, write
from medgate.store.resolver import Shelf, resolve
from medgate.store.schema import metadata
from medgate.store.tables import patients, sources

_TENANT = "live"


def assemble(
    gathered: Gathered, asked: Issued, issued: Sequence[Issued]
) -> tuple[Chart, Belongings]:
    """`issued` are the ids of all the gathered patients."""
    records = list(_records(gathered))
    with _scratch() as connection:
        shelf, of_tenant = Shelf(connection, _TENANT, asked.source), {"tenant": _TENANT}
        unchanged = of_tenant | {"revision": 0}
        connection.execute(insert(sources), unchanged | {"name": asked.source, "handle": ""})
        connection.execute(insert(patients), [unchanged | one._asdict() for one in issued])
        write(shelf, records, ())
        settle_merges(shelf)
        _check_consents(shelf, records)
        subjects = {one.subject for one in records if literal_key(one.subject or "")}
        is_astray = bool(resolve(shelf, {*filter(None, subjects)}).keys() ^ subjects)
        charts = StoredCharts(_Open(connection))
        if (chart := charts.chart(_TENANT, asked.id)) is None:
            raise UpstreamError("This record was merged into one that the FHIR server lacks.")
        linked = charts.linked(_TENANT, chart)
    originals = {
        f"{record.key}/{position}": attachment.body
        for record in records
        for position, (attachment, _) in enumerate(record.attachments)
        if attachment.body is not None
    }
    is_short = len(records) < len(gathered.entries) or (is_astray and not linked)
    return replace(chart, incomplete=gathered.is_partial or is_short), Belongings(linked, originals)


def _records(gathered: Gathered) -> Iterator[Record]:
    for key, entry in gathered.entries.items():
        try:
            record = prepare(entry)
        except InvalidInputError as error:
            if key.startswith("Consent/"):
                raise unreadable_consents(f"One is malformed: {error}.") from None
            if key.startswith("Patient/"):
                raise UpstreamError(f"The FHIR server's Patient is malformed: {error}.") from None
            continue
        addresses = {f"{base}/{key}" for base in gathered.bases}
        yield replace(record, aliases=record.aliases | addresses)


def _check_consents(shelf: Shelf, records: Sequence[Record]) -> None:
    """One that names this patient's id under an unknown address must not be lost in silence."""
    subjects = {one.subject or "" for one in records if one.key.startswith("Consent/")}
    absolute = {subject for subject in subjects if literal_key(subject) not in (None, subject)}
    if absolute - resolve(shelf, absolute).keys():
        raise unreadable_consents("One names its patient by another server's address.")


class _Open(Database):
    """One transaction that is already open."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def reading(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._connection)


@contextmanager
def _scratch() -> Iterator[Connection]:
    """Each connection is an empty database of its own, and is rolled back to that."""
    with _engine().connect() as connection:
        if not connection.info.get("has_tables"):
            metadata.create_all(connection, checkfirst=False)
            connection.commit()
            connection.info["has_tables"] = True
        yield connection


@cache
def _engine() -> Engine:
    engine = create_engine(
        "sqlite://",
        poolclass=QueuePool,
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"check_same_thread": False},
    )
    event.listen(engine, "connect", _keep_off_disk)
    return engine


def _keep_off_disk(connection: SqliteConnection, _record: object) -> None:
    connection.execute("PRAGMA temp_store=MEMORY")
