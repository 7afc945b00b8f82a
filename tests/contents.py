"""Everything that a gateway's store holds, to search for what must not be there."""

from sqlalchemy import inspect, text


def stored_rows(gateway, but=()):
    """Each table's rows as text, whether or not the code knows of the table."""
    with gateway.site.database.reading() as connection:
        return {
            name: repr(connection.execute(text(f"SELECT * FROM {name}")).all())
            for name in inspect(connection).get_table_names()
            if name not in but
        }


def tables_holding(gateway, *words, but=()):
    rows = stored_rows(gateway, but)
    return {name for name, held in rows.items() for word in words if word.lower() in held.lower()}


def file_bytes(gateway):
    return b"".join(path.read_bytes() for path in gateway.home.glob("medgate.db*")).lower()
