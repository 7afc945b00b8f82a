"""How much the store holds from each source."""

from dataclasses import dataclass

from sqlalchemy import func, select

from medgate.store.database import Database
from medgate.store.tables import imports, patients, resources, sources


@dataclass(frozen=True)
class Holding:
    name: str
    patients: int
    is_incomplete: bool
    """An import is running, or was cut off."""


def holdings(database: Database, tenant: str) -> list[Holding]:
    same_source = (patients.c.tenant == tenant, patients.c.source == sources.c.name)
    # A patient's row outlives their resource.
    present = (
        select(func.count())
        .select_from(patients)
        .where(*same_source, patients.c.survivor.is_(None))
        .where(
            select(resources.c.id)
            .filter_by(
                tenant=tenant, source=patients.c.source, id=patients.c.fhir_id, type="Patient"
            )
            .exists()
        )
    )
    running = select(imports.c.path).filter_by(tenant=tenant, source=sources.c.name).exists()
    query = select(sources.c.name, present.scalar_subquery(), running).filter_by(tenant=tenant)
    with database.reading() as connection:
        return [Holding(*row) for row in connection.execute(query.order_by(sources.c.name))]
