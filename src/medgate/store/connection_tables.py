"""The tables of connected sources."""

from sqlalchemy import JSON, Column, Float, LargeBinary, Text

from medgate.store.tables import keys, table

# A row outlives its removal, so that a name, and the ids issued under it, never pass unnoticed to
# another system's patients.
connections = table(
    "connections",
    *keys("name"),
    Column("kind", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("added", Float, nullable=False),
    # Null once the source is removed.
    Column("sealed_settings", LargeBinary),
    # Where the next sync begins. A server's links can hold ids and signatures.
    Column("sealed_bookmark", LargeBinary),
    # The one sync that may move the bookmark.
    Column("run", Text),
    Column("started", Float),
    Column("synced", Float),
    Column("failure", Text),
    Column("counts", JSON, nullable=False),
)
