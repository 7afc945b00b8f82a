"""Runs the migrations inside the transaction that the database hands over."""

from alembic import context

from medgate.store.schema import metadata

# Keys are paged and searched by range, so text must sort by its bytes, as it does in SQLite.
_SORTED_BY_LOCALE = """
    SELECT format('ALTER TABLE %%I ALTER %%I TYPE text COLLATE "C"', table_name, column_name)
    FROM information_schema.columns
    WHERE table_schema = current_schema() AND data_type = 'text' AND collation_name IS NULL
    AND table_name = ANY(%(tables)s)
"""

connection = context.config.attributes["connection"]
context.configure(connection=connection, target_metadata=metadata)
context.run_migrations()
if connection.dialect.name == "postgresql":
    ours = {"tables": list(metadata.tables)}
    for statement in connection.exec_driver_sql(_SORTED_BY_LOCALE, ours).scalars().all():
        connection.exec_driver_sql(statement)
