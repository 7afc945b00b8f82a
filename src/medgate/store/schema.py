"""Every table, for whatever must leave none out."""

from medgate.store import account_tables, connection_tables, index_tables, upkeep_tables
from medgate.store.tables import metadata

__all__ = ["account_tables", "connection_tables", "index_tables", "metadata", "upkeep_tables"]
