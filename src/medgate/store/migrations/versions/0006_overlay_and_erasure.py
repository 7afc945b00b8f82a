"""Where an overlay's records are kept, and the ids of erased patients."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    resource = ["tenant", "source", "id", "type"]
    op.create_table(
        "overlay_rows",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in resource),
        sa.Column("locator", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            resource, [f"resources.{name}" for name in resource], ondelete="CASCADE"
        ),
    )
    op.create_index("overlay_rows_by_locator", "overlay_rows", ["tenant", "source", "locator"])
    op.create_table(
        "erased_patients",
        *(
            sa.Column(name, sa.Text(), primary_key=True)
            for name in ("tenant", "source", "fhir_digest")
        ),
        sa.Column("id_digest", sa.Text(), nullable=False),
    )
    op.create_index("erased_patients_by_id", "erased_patients", ["tenant", "id_digest"])
