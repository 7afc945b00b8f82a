"""Everything that a gateway's store holds, to search for what must not be there."""

from sqlalchemy import MetaData, select


def stored_rows(gateway, but=()):
    """Each table's rows as text, whether or not the code knows of the table."""
    with gateway.site.database.reading() as connection:
        tables = MetaData()
        tables.reflect(connection)
        return {
            name: repr(connection.execute(select(table)).all())
            for name, table in tables.tables.items()
            if name not in but
        }


def tables_holding(gateway, *words, but=()):
    rows = stored_rows(gateway, but)
    return {name for name, text in rows.items() for word in words if word.lower() in text.lower()}


def file_bytes(gateway):
    return b"".join(path.read_bytes() for path in gateway.home.glob("medgate.db*")).lower()
