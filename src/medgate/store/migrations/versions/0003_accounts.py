"""Accounts, what sign-in keeps, and past conversations."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "users",
        *_keys("tenant", "name"),
        sa.Column("full_name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("purposes", sa.JSON(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created", sa.Float(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
    )
    op.create_table(
        "sign_in_attempts",
        *_keys("tenant", "id"),
        sa.Column("empty_at", sa.Float(), nullable=False),
    )
    op.create_index("sign_in_attempts_by_end", "sign_in_attempts", ["empty_at"])
    _part_of_conversation(
        "conversation_index",
        sa.Column("owner", sa.Text(), nullable=False),
    )
    op.create_index("conversation_index_by_owner", "conversation_index", ["tenant", "owner"])
    _part_of_conversation("conversation_patients", *_keys("patient_id"))
    op.create_index(
        "conversation_patients_by_patient", "conversation_patients", ["tenant", "patient_id"]
    )
    _part_of_conversation(
        "conversation_turns",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )


def _keys(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), primary_key=True) for name in names]


def _part_of_conversation(name: str, *columns: SchemaItem) -> None:
    parent = ["conversations.tenant", "conversations.id"]
    cascade = sa.ForeignKeyConstraint(["tenant", "id"], parent, ondelete="CASCADE")
    op.create_table(name, *_keys("tenant", "id"), *columns, cascade)
