"""What the store knows of the site as a whole. These rows have an empty tenant."""

from sqlalchemy import Column, Float, Integer, Text

from medgate.store.tables import table

# The keys that have been in use, by their line in the key file. The last is in use now.
site_keys = table(
    "site_keys",
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("fingerprint", Text, nullable=False),
    Column("since", Float, nullable=False),
)
