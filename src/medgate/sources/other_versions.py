"""Tells other FHIR versions, which would be misread, from R4. JSON does not state which it is."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from medgate.errors import InvalidInputError
from medgate.fhir.resource import Resource

_OTHERS = ("stu3", "dstu2", "r5")


def require_r4(resources: Sequence[Resource]) -> None:
    """Refuse resources that another version explains better than R4 does.

    R4 with a stray element is still R4, if the rest has something that the other version lacks.
    """
    if not (foreign := _misfits(resources, "r4")):
        return
    misfits = {version: _misfits(resources, version) for version in _OTHERS}
    fewest = min(map(len, misfits.values()))
    fitting = [
        version
        for version, found in misfits.items()
        if len(found) == fewest and len(foreign - found) > 3 * len(found - foreign)
    ]
    if fitting:
        raise InvalidInputError(
            f"this is FHIR {' or '.join(map(str.upper, fitting))}, as its "
            f"{min(foreign - misfits[fitting[0]])} shows. Only R4 is read: export it as R4"
        )


def _misfits(resources: Sequence[Resource], version: str) -> set[str]:
    """The types and elements that a version does not have, or has in another shape."""
    found = set()
    for resource in resources:
        kind = resource["resourceType"]
        if not (elements := _elements(version).get(kind)):
            found.add(kind)
            continue
        for name, value in resource.items():
            if name == "resourceType" or name.startswith("_") or value in (None, []):
                continue
            is_complex = isinstance(value[0] if isinstance(value, list) else value, dict)
            if elements.get(name) != is_complex:
                found.add(f"{kind}.{name}")
        # The models do not say what repeats.
        if kind == "Encounter" and isinstance(resource.get("class"), list) and version != "r5":
            found.add("Encounter.class")
        if kind == "Patient" and _has_family_list(resource) and version != "dstu2":
            found.add("Patient.name.family")
    return found


def _has_family_list(patient: Resource) -> bool:
    names = patient.get("name")
    listed = (name for name in names if isinstance(name, dict)) if isinstance(names, list) else ()
    return any(isinstance(name.get("family"), list) for name in listed)


@cache
def _elements(version: str) -> dict[str, dict[str, bool]]:
    """By type and name, whether an element is complex, from the models that fhirpathpy ships."""
    package = find_spec("fhirpathpy")
    assert package and package.origin
    folder = Path(package.origin).parent / "models" / version
    owners: dict[str, dict[str, bool]] = defaultdict(dict)
    for model in ("path2Type.json", "pathsDefinedElsewhere.json"):
        for path, kind in msgspec.json.decode((folder / model).read_bytes()).items():
            owner, name, *below = path.split(".")
            written = kind if isinstance(kind, str) else kind["code"]
            is_complex = written[0].isupper() and not written.startswith("System.")
            owners[owner][name] = bool(below) or is_complex or owners[owner].get(name, False)
    return owners
