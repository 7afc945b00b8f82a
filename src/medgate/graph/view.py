"""The graph as the 3D view draws it: coloured, sized and bounded."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

from medgate.fhir.chart import Chart
from medgate.fhir.results import NORMAL_FLAGS
from medgate.graph.file import edge_json, source_json
from medgate.graph.model import Graph, Node
from medgate.graph.queries import moment_of
from medgate.graph.quotes import Quoter

DEFAULT_LIMIT = 2500
_MAX_TEXT = 600
_STYLES = {
    "patient": ("#4A90D9", 12),
    "visit": ("#F5C542", 8),
    "condition": ("#E74C3C", 8),
    "medication": ("#2ECC71", 8),
    "lab_result": ("#9B59B6", 6),
    "procedure": ("#E67E22", 8),
    "provider": ("#1ABC9C", 8),
    "family_history": ("#D946EF", 7),
    "disease_reference": ("#3B82F6", 7),
    "allergy": ("#F472B6", 8),
    "immunization": ("#A3E635", 6),
}
_OTHER_STYLE = ("#94A3B8", 6)
_CROSS_LINKS = frozenset({"TREATED_WITH", "MONITORED_BY", "REFERRED_TO"})


def graph_view(
    graph: Graph, limit: int = DEFAULT_LIMIT, charts: Iterable[Chart] = ()
) -> dict[str, Any]:
    """At most `limit` nodes, the most useful kept. `truncated` says whether any were left out.

    With the charts that the graph was built from, nodes also quote their source pages.
    """
    quoter = Quoter(charts)
    kept = graph.nodes if len(graph.nodes) <= limit else _most_useful(graph, limit)
    return {
        "nodes": [_node_json(node, quoter) for node in kept.values()],
        "edges": [
            edge_json(edge) for edge in graph.edges if edge.source in kept and edge.target in kept
        ],
        "truncated": len(kept) < len(graph.nodes),
        "total_nodes": len(graph.nodes),
    }


def _node_json(node: Node, quoter: Quoter) -> dict[str, Any]:
    color, size = _STYLES.get(node.type, _OTHER_STYLE)
    metadata = {name: _shortened(found.value) for name, found in node.fields.items()}
    drawn = {"id": node.id, "type": node.type, "label": node.label, "color": color, "size": size}
    if node.type == "lab_result":
        drawn["abnormal"] = _is_abnormal(node)
    if node.fact and node.sources and (quote := quoter.of_fact(node.fact, node.sources[0])):
        drawn["quote"] = quote
    return drawn | {"metadata": metadata} | source_json(node)


def _shortened(value: Any) -> Any:
    if isinstance(value, str) and len(value) > _MAX_TEXT:
        return value[:_MAX_TEXT].rsplit(" ", 1)[0] + " …"
    return value


def _most_useful(graph: Graph, limit: int) -> dict[str, Node]:
    """Charts take turns within each tier, and a node brings the visit that joins it to its own."""
    parents, patients = _ancestry(graph)
    repeats: Counter[tuple[object, ...]] = Counter()
    turns: Counter[tuple[object, ...]] = Counter()
    ranks = {}
    for node in sorted(graph.nodes.values(), key=moment_of, reverse=True):
        patient = patients.get(node.id)
        same = (patient, node.type, node.label, node.value("status"))
        tier = _tier(node, is_repeat=repeats[same] > 0)
        ranks[node.id] = (tier, turns[patient, tier, node.type])
        repeats[same] += 1
        turns[patient, tier, node.type] += 1
    kept: dict[str, Node] = {}
    for node_id in sorted(ranks, key=ranks.__getitem__):
        chain = [node_id]
        while chain[-1] in parents:
            chain.append(parents[chain[-1]])
        missing = [link for link in reversed(chain) if link not in kept]
        if len(kept) + len(missing) <= limit:
            kept |= {link: graph.nodes[link] for link in missing}
    return kept


def _ancestry(graph: Graph) -> tuple[dict[str, str], dict[str, str]]:
    """Each node's next step towards a patient, and that patient."""
    patients = {node.id: node.id for node in graph.nodes.values() if node.type == "patient"}
    parents = {}
    waiting = deque(patients)
    while waiting:
        for edge in graph.outgoing.get(waiting.popleft(), ()):
            if edge.target not in patients and edge.type not in _CROSS_LINKS:
                parents[edge.target], patients[edge.target] = edge.source, patients[edge.source]
                waiting.append(edge.target)
    return parents, patients | dict(graph.owners)


def _tier(node: Node, is_repeat: bool) -> int:
    if node.type == "patient":
        return 0
    if is_repeat:
        return 3
    is_active = node.type in ("condition", "medication") and node.value("status") == "active"
    return 1 if is_active or _is_abnormal(node) or node.type in ("allergy", "family_history") else 2


def _is_abnormal(node: Node) -> bool:
    return str(node.value("flag") or "").lower() not in NORMAL_FLAGS
