"""Finds Patients whose id already means someone else, before anything is filed under that id."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from medgate.fhir.identity import Identity, identifier_term, name_words
from medgate.fhir.references import likely_patient_key
from medgate.fhir.resource import Resource
from medgate.store.records import Record


@dataclass(frozen=True, slots=True)
class Traits:
    """What tells one person from another."""

    names: frozenset[str]
    born: str | None
    mrn: str | None
    identifiers: frozenset[tuple[str, str]]
    """Each system and value."""

    @classmethod
    def of(cls, patient: Resource) -> Self:
        identity = Identity.of(patient["id"], patient)
        identifiers = frozenset(
            (str(found.get("system", "")), str(found["value"]))
            for found in patient.get("identifier", ())
            if found.get("value")
        )
        mrn = str(identity.mrn) if identity.mrn else None
        return cls(frozenset(identity.full_names), identity.birth_date, mrn, identifiers)

    def is_someone_else(self, other: Self) -> bool:
        """A name, a birth date or a record number may change, but no two of them at once."""
        if not self.names and not self.born:
            return False
        if self.names & other.names or self.names == other.names:
            # A date may be as vague as a year.
            digits = zip(self.born or "", other.born or "", strict=False)
            return any(ours != theirs for ours, theirs in digits) and self._is_renumbered(other)
        if self.born != other.born:
            return True
        if not self.born:
            return not self.mrn or self.mrn != other.mrn
        # Passports and licences are reissued with a new name, so one number in common vouches.
        vouched = self.identifiers & other.identifiers and not (self.mrn and other.mrn)
        return not vouched and self._is_renumbered(other)

    def _is_renumbered(self, other: Self) -> bool:
        ours, theirs = self.identifiers, other.identifiers
        if self.mrn and other.mrn:
            return all(value != self.mrn for _, value in theirs) and all(
                value != other.mrn for _, value in ours
            )
        return bool((dict(ours).keys() & dict(theirs).keys()) - dict(ours & theirs).keys())


def is_another_person(patient: Resource, named: Resource) -> bool:
    """Whether a document from elsewhere, which names its patient, is plainly not this one's.

    It is stricter than `Traits`, since a slip of the hand can choose a namesake or a twin.
    """
    ours, theirs = Traits.of(patient), Traits.of({"id": ""} | named)
    births = list(zip(ours.born or "", theirs.born or "", strict=False))
    other_birth = any(one != other for one, other in births)
    other_name = bool(ours.names and theirs.names) and not ours.names & theirs.names
    numbers = [{identifier_term(value) for _, value in one.identifiers} for one in (ours, theirs)]
    if numbers[0] & numbers[1]:
        return other_birth and other_name
    has_new_surname = bool(births and _first_names(patient) & _first_names(named))
    return other_birth or (other_name and not has_new_surname)


def _first_names(patient: Resource) -> set[str]:
    from medgate.deid.nicknames import other_names

    given = (" ".join(filter(None, name.get("given", ()))) for name in patient.get("name", ()))
    firsts = {word for words in given for word in name_words(words)[:1]}
    return firsts.union(*map(other_names, firsts))


class Impostors:
    def __init__(self) -> None:
        self._holders: dict[str, Traits] = {}
        self._claims: dict[str, list[Path]] = defaultdict(list)
        self._refused: dict[str, set[Path]] = defaultdict(set)
        self._key_by_alias: dict[str, str] = {}

    def admit_stored(self, stored: Mapping[str, Traits]) -> None:
        self._holders.update(stored)

    def claim(self, path: Path, record: Record, traits: Traits) -> None:
        """The first person to have an id, in the store or else in this import, keeps it."""
        if self._holders.setdefault(record.key, traits).is_someone_else(traits):
            self._refused[record.key].add(path)
            self._key_by_alias |= dict.fromkeys(record.aliases, record.key)
        else:
            self._claims[record.key].append(path)

    def refuses(self, path: Path, record: Record) -> bool:
        """A record about a contested id loads only from a file that holds its rightful Patient."""
        if not self._refused or record.subject is None:
            return False
        key = self._key_by_alias.get(record.subject) or likely_patient_key(record.subject)
        return key in self._refused and (
            path in self._refused[key] or path not in self._claims[key]
        )
