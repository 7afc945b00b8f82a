"""The tables of people who sign in, and of their past conversations."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Text,
)

from medgate.store.tables import keys, table


def _part_of_conversation() -> ForeignKeyConstraint:
    names = ["tenant", "id"]
    return ForeignKeyConstraint(
        names, [f"conversations.{name}" for name in names], ondelete="CASCADE"
    )


users = table(
    "users",
    *keys("name"),
    Column("full_name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("purposes", JSON, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("created", Float, nullable=False),
    Column("password_hash", Text, nullable=False),
)

# A leaky bucket for each name that was tried, and for each address that tried. `id` is a digest.
sign_in_attempts = table(
    "sign_in_attempts",
    *keys("id"),
    Column("empty_at", Float, nullable=False),
    Index("sign_in_attempts_by_end", "empty_at"),
)

# A conversation that an earlier version sealed has no row here until its owner is next seen.
conversation_index = table(
    "conversation_index",
    *keys("id"),
    Column("owner", Text, nullable=False),
    _part_of_conversation(),
    Index("conversation_index_by_owner", "tenant", "owner"),
)

conversation_patients = table(
    "conversation_patients",
    *keys("id", "patient_id"),
    _part_of_conversation(),
    Index("conversation_patients_by_patient", "tenant", "patient_id"),
)

# Apart from the conversation, so that a stopped question is kept without overtaking the next one.
conversation_turns = table(
    "conversation_turns",
    *keys("id"),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("sealed", LargeBinary, nullable=False),
    _part_of_conversation(),
)
