"""Rules out patients by their Conditions alone, which is far quicker than reading their charts."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from medgate.fhir.references import UUID_PREFIX
from medgate.fhir.resource import decode
from medgate.sources.interface import Screen
from medgate.store.resolver import AnyRow, Shelf
from medgate.store.tables import aliases, patients, resources

_OF_SOURCE: dict[str, object] = {"tenant": bindparam("tenant"), "source": bindparam("source")}
_VALUES = bindparam("values", expanding=True, type_=resources.c.owner.type)
_CONDITIONS = (
    select(resources.c.owner, resources.c.body)
    .filter_by(**_OF_SOURCE, type="Condition")
    .where(resources.c.owner.in_(_VALUES))
)
_SURVIVORS = (
    select(patients.c.survivor).filter_by(**_OF_SOURCE).where(patients.c.survivor.in_(_VALUES))
)


def screened(
    connection: Connection, tenant: str, rows: Sequence[AnyRow], screen: Screen
) -> list[AnyRow]:
    """The rows of the patients who may have a Condition that passes. An overlay's all may."""
    stored = defaultdict(list)
    for row in rows:
        if not row.is_overlay:
            stored[row.source].append(row.fhir_id)
    passed = {
        source: _passed(Shelf(connection, tenant, source), fhir_ids, screen)
        for source, fhir_ids in stored.items()
    }
    return [row for row in rows if row.is_overlay or row.fhir_id in passed[row.source]]


def _passed(shelf: Shelf, fhir_ids: Sequence[str], screen: Screen) -> set[str]:
    """A survivor of a merge always passes, since its chart also holds another record's."""
    bearers = defaultdict(list)
    for fhir_id in fhir_ids:
        bearers[f"Patient/{fhir_id}"].append(fhir_id)
        bearers[UUID_PREFIX + fhir_id].append(fhir_id)
    for key, alias in shelf.rows(aliases, [f"Patient/{one}" for one in fhir_ids], "alias"):
        bearers[alias].append(key.partition("/")[2])
    passed = {survivor for (survivor,) in shelf.each(_SURVIVORS, fhir_ids)}
    for owner, body in shelf.each(_CONDITIONS, bearers):
        if not passed.issuperset(bearers[owner]) and screen(decode(body)):
            passed.update(bearers[owner])
    return passed
