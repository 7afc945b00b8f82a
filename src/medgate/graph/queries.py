"""Look-ups in a graph. They return whole nodes, identifiers included: redacting is the gate's."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from math import log
from typing import Any, TypeVar, cast

from medgate.errors import InvalidInputError
from medgate.fhir.dates import moment
from medgate.fhir.facts import UNDATED
from medgate.graph.model import (
    Condition,
    DiseaseReference,
    Graph,
    LabResult,
    Medication,
    Node,
    Patient,
    Procedure,
    Provider,
    TraversalPath,
    Visit,
)
from medgate.graph.terms import STOP_WORDS, terms

AnyNode = TypeVar("AnyNode", bound=Node)


def get_patient(graph: Graph, *, name: str | None = None, id: str | None = None) -> Patient | None:
    """By id, or by name in any case and order. A name that fits several patients is refused."""
    if id is not None:
        node = graph.nodes.get(id)
        return cast(Patient, node) if node and node.type == "patient" else None
    wanted = _name_parts(name or "")
    names = [
        (node, _name_parts(str(node.value("name") or node.label)))
        for node in graph.nodes.values()
        if node.type == "patient" and wanted
    ]
    found = [node for node, parts in names if wanted == parts]
    found = found or [node for node, parts in names if wanted <= parts]
    if len(found) > 1:
        raise InvalidInputError(f"{len(found)} patients have that name. Ask by id.")
    return cast(Patient, found[0]) if found else None


def get_patient_visits(graph: Graph, patient_id: str) -> list[Visit]:
    """Newest first."""
    return _newest_first(Visit, graph.follow([patient_id], "HAD_VISIT"))


def get_visit_labs(graph: Graph, visit_id: str) -> list[LabResult]:
    return _newest_first(LabResult, graph.follow([visit_id], "RESULTED_IN"))


def get_patient_labs(graph: Graph, patient_id: str) -> list[LabResult]:
    """Newest first, with or without a visit."""
    at_visits = _through_visits(graph, patient_id, "RESULTED_IN")
    return _newest_first(LabResult, at_visits + graph.follow([patient_id], "HAS_RESULT"))


def get_patient_medications(graph: Graph, patient_id: str) -> list[Medication]:
    """Current and stopped."""
    return _newest_first(Medication, graph.follow([patient_id], "PRESCRIBED"))


def get_patient_conditions(graph: Graph, patient_id: str) -> list[Condition]:
    return _newest_first(Condition, graph.follow([patient_id], "HAS_CONDITION"))


def get_patient_procedures(graph: Graph, patient_id: str) -> list[Procedure]:
    """With or without a visit."""
    loose = [graph.nodes[node_id] for node_id, owner in graph.owners.items() if owner == patient_id]
    found = _through_visits(graph, patient_id, "PERFORMED")
    return _newest_first(Procedure, found + [node for node in loose if node.type == "procedure"])


def get_patient_providers(graph: Graph, patient_id: str) -> list[Provider]:
    """Those who attended a visit, the most recent first."""
    return cast(list[Provider], _through_visits(graph, patient_id, "ATTENDED_BY"))


def get_family_history(graph: Graph, patient_id: str) -> list[dict[str, Any]]:
    return [
        {"id": node.id, "relation": None, "condition": None}
        | {name: found.value for name, found in node.fields.items()}
        | {"source_pdf": node.source_pdf, "source_page": node.source_page}
        for node in graph.follow([patient_id], "HAS_FAMILY_HISTORY")
    ]


def get_node_by_id(graph: Graph, node_id: str) -> Node | None:
    return graph.nodes.get(node_id)


def search_nodes(graph: Graph, query: str, node_type: str | None = None) -> list[Node]:
    """Nodes that hold any of the query's words, best first: rare words and labels count most."""
    wanted = set(terms(query)) - STOP_WORDS
    nodes = [node for node in graph.nodes.values() if node_type in (None, node.type)]
    held = [wanted.intersection(terms(_all_text(node))) for node in nodes] if wanted else []
    weights = {
        term: log(1 + len(nodes) / (sum(term in found for found in held) or 1)) for term in wanted
    }
    scored = [
        (sum(weights[term] * (1 + (term in terms(node.label))) for term in sorted(found)), node)
        for node, found in zip(nodes, held, strict=False)
        if found
    ]
    return [node for _, node in sorted(scored, key=lambda pair: -pair[0])]


def search_disease_references(graph: Graph, query: str, rare: int = 0) -> list[DiseaseReference]:
    """The graph's references that fit the findings, best first, then `rare` of Orphanet's."""
    from medgate.graph.diseases import fitting_rare_diseases, fitting_references
    from medgate.graph.findings import findings_in
    from medgate.graph.phenotypes import phenotypes

    if rare and not phenotypes().diseases:
        raise InvalidInputError("Rare diseases need the extra: pip install '.[hpo]' in a clone.")
    nodes = [node for node in graph.nodes.values() if node.type == "disease_reference"]
    findings = findings_in(query)
    fits = fitting_references(cast(list[DiseaseReference], nodes), findings)
    fits += fitting_rare_diseases(findings, limit=rare) if rare > 0 else []
    return [fit.disease for fit in fits]


def get_traversal_path(graph: Graph, node_ids: Sequence[str]) -> TraversalPath:
    """The nodes that exist, in the order given, and every edge between two of them."""
    nodes = dict.fromkeys(node_id for node_id in node_ids if node_id in graph.nodes)
    edges = (edge for node_id in nodes for edge in graph.outgoing.get(node_id, ()))
    return TraversalPath(tuple(nodes), tuple(edge for edge in edges if edge.target in nodes))


def moment_of(node: Node) -> datetime:
    """When it happened, or `UNDATED`."""
    return node.fact.at if node.fact else moment(node.value("date")) or UNDATED


def _name_parts(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))


def _through_visits(graph: Graph, patient_id: str, edge_type: str) -> list[Node]:
    return graph.follow((visit.id for visit in get_patient_visits(graph, patient_id)), edge_type)


def _newest_first(_: type[AnyNode], nodes: Iterable[Node]) -> list[AnyNode]:
    distinct = {node.id: node for node in nodes}
    return cast(list[AnyNode], sorted(distinct.values(), key=moment_of, reverse=True))


def _all_text(node: Node) -> str:
    return " ".join([node.label, *(str(found.value) for found in node.fields.values())])
