"""Tells records from the manifests and logs that lie beside them, and may name their types."""

from typing import Any

from medgate.fhir.elements import elements_of


def holds_resource(value: Any, is_wrapped: bool = False) -> bool:
    """A wrapped resource counts, so that its file is refused and not merely passed over."""
    if isinstance(value, list):
        return any(holds_resource(item, is_wrapped) for item in value)
    if not isinstance(value, dict):
        return False
    if isinstance(kind := value.get("resourceType"), str):
        names = value.keys() - {"resourceType"}
        known = names & elements_of(kind).keys() if elements_of(kind) else names
        if len(known) > 1 or (known == names and not is_wrapped):
            return True
    return any(holds_resource(inner, True) for inner in value.values())
