"""Notes which digests a deletion lets go of, so that a sweep looks at no others."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_NOTE = (
    "INSERT INTO loose_digests (tenant, digest) SELECT OLD.tenant, OLD.digest "
    "WHERE OLD.digest IS NOT NULL ON CONFLICT DO NOTHING;"
)


def upgrade() -> None:
    op.create_table(
        "loose_digests",
        sa.Column("tenant", sa.Text(), primary_key=True),
        sa.Column("digest", sa.LargeBinary(), primary_key=True),
        sqlite_with_rowid=False,
    )
    action = f"BEGIN {_NOTE} END"
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION note_loose_digest() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN {_NOTE} RETURN NULL; END $$"
        )
        action = "EXECUTE FUNCTION note_loose_digest()"
    for table in ("passages", "entities"):
        op.execute(f"CREATE TRIGGER {table}_let_go AFTER DELETE ON {table} FOR EACH ROW {action}")
