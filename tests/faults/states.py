"""A tenant's stored rows, in a form that two runs of the same work agree on."""

from collections import defaultdict

from sqlalchemy import bindparam

from medgate.store.schema import metadata

RECORDS = ("resources", "aliases", "documents", "patient_terms")
_OF_THE_RUN = {"tenant", "handle", "revision", "shared_revision", "run", "extracted_at"}
_QUERIES = {
    name: table.select().filter_by(tenant=bindparam("tenant"))
    for name, table in metadata.tables.items()
    if not name.startswith("audit_")
}


def state_of(site, names=_QUERIES):
    """Serial numbers give way to what they stand for."""
    with site.database.reading() as connection:
        tables = {
            name: connection.execute(_QUERIES[name], {"tenant": site.tenant}).mappings().all()
            for name in names
        }
    charts = {row["number"]: row["patient_id"] for row in tables.get("indexed_charts", ())}
    documents = {row["number"]: row["id"] for row in tables.get("indexed_documents", ())}
    numbered = {"chart": charts, "document": documents}
    own = {"indexed_charts": {"number": charts}, "indexed_documents": {"number": documents}}

    def plain(name, row):
        meanings = numbered | own.get(name, {})
        return {
            column: meanings[column][value] if column in meanings else value
            for column, value in row.items()
            if column not in _OF_THE_RUN
        }

    return {
        name: sorted((plain(name, row) for row in rows), key=repr) for name, rows in tables.items()
    }


def records_in(state):
    """Each record's rows, from every table that holds part of it."""
    records = defaultdict(list)
    for name in RECORDS:
        for row in state[name]:
            key = (row["type"], row["id"]) if "id" in row else ("Patient", row["patient_id"])
            records[key].append(row)
    return records
