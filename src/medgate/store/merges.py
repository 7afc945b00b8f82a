"""Keeps the table of patients in step with the merges that their links declare."""

from sqlalchemy import bindparam, select, update

from medgate.fhir.merges import replacements, survivors
from medgate.fhir.references import literal_key
from medgate.fhir.resource import decode, key_of
from medgate.store.records import issued_id, merge_term, raise_revisions
from medgate.store.resolver import Shelf, resolve
from medgate.store.tables import patient_terms, patients

_SET_SURVIVOR = (
    update(patients)
    .where(patients.c.tenant == bindparam("owner"), patients.c.id == bindparam("issued"))
    .values(survivor=bindparam("successor"))
)


def settle_merges(shelf: Shelf) -> set[str]:
    """Returns the keys of the Patients that are replaced."""
    wanted = {_id(old): _id(new) for old, new in _survivors(shelf).items()}
    query = select(patients.c.fhir_id, patients.c.survivor).where(
        shelf.holds(patients), patients.c.survivor.is_not(None)
    )
    settled = dict(shelf.connection.execute(query).all())
    changed = {old for old, _ in wanted.items() ^ settled.items()}
    # Once for the chart that each leaves, and once for the one that it joins.
    raise_revisions(shelf, changed)
    for old in changed:
        row = {"owner": shelf.tenant, "issued": issued_id(shelf, old), "successor": wanted.get(old)}
        shelf.connection.execute(_SET_SURVIVOR, row)
    raise_revisions(shelf, changed)
    return {f"Patient/{old}" for old in wanted}


def _survivors(shelf: Shelf) -> dict[str, str]:
    declaring = select(patients.c.fhir_id).where(
        patient_terms.c.tenant == shelf.tenant,
        patient_terms.c.term == merge_term(shelf.source),
        patients.c.tenant == patient_terms.c.tenant,
        patients.c.id == patient_terms.c.patient_id,
    )
    keys = [f"Patient/{fhir_id}" for fhir_id in shelf.connection.scalars(declaring)]
    links, inactive = set[tuple[str, str]](), set()
    for _, _, body in shelf.contents(keys):
        patient = decode(body)
        links.update(replacements(patient))
        if patient.get("active") is False:
            inactive.add(key_of(patient))
    targets = resolve(shelf, {end for link in links for end in link})
    # Exports often leave out the replaced Patient, and keep the records that name it.
    targets |= {old: old for old, _ in links if literal_key(old) == old}
    pairs = {(targets.get(old, ""), targets.get(new, "")) for old, new in links}
    replaced = {
        (old, new)
        for old, new in pairs
        if old != new and old.startswith("Patient/") and new.startswith("Patient/")
    }
    return survivors(replaced, inactive)


def _id(key: str) -> str:
    return key.removeprefix("Patient/")
