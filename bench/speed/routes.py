"""REST and MCP, against `medgate serve`."""

from functools import partial

from bench.speed.server import serving_all
from bench.speed.timing import Feature, row

QUESTION = "creatinine trend and current medications"
QUERY = "short of breath at night"
_VIEWERS = [
    {"role": role, "purpose": purpose, "destination": "trusted"}
    for role, purpose in (("physician", "treatment"), ("billing", "billing"))
]


def _get(path, role="physician"):
    return lambda server, patient: partial(server.get, path, role, patient_id=patient.id)


def _post(path, role="physician", **body):
    return lambda server, patient: partial(server.post, path, role, patient_id=patient.id, **body)


def _tool(name, role="physician", **more):
    return lambda server, patient: partial(server.tool, name, role, patientId=patient.id, **more)


def _find(server, patient):
    return partial(server.post, "patients/search", query=patient.name)


def _ask_by_name(server, patient):
    return partial(server.ask, f"{patient.name}: {QUESTION}")


def _ask_by_id(server, patient):
    return partial(server.ask, QUESTION, patient_id=patient.id)


def _cited_pdf(server, patient):
    return partial(server.get, f"pdf/{_ask_by_id(server, patient)()['citations'][0]['pdf']}")


def _reopen(server, patient):
    return partial(server.get, f"conversations/{_ask_by_id(server, patient)()['conversation_id']}")


def _find_tool(server, patient):
    return partial(server.tool, "FindPatientId", firstName=patient.given, lastName=patient.family)


def _walk(name, *ends):
    def prepare(server, patient):
        entities = server.tool("FilterByPatient", patientId=patient.id)["entities"]
        ids = {end: entity["entityId"] for end, entity in zip(ends, entities, strict=False)}
        return partial(server.tool, name, patientId=patient.id, **ids)

    return prepare


def _of_clinic(name, method, *arguments, **more):
    return Feature(
        name, lambda server, _: partial(getattr(server, method), *arguments, **more), False
    )


REST = [
    Feature("Find a patient by name", _find),
    Feature("Ask, naming the patient", _ask_by_name),
    Feature("Ask, by id", _ask_by_id),
    Feature("A cited PDF", _cited_pdf),
    Feature("Reopen a conversation", _reopen),
    Feature("Banner", _get("chart/banner")),
    Feature("Timeline", _get("chart/timeline")),
    Feature("Trends", _get("chart/trends")),
    Feature("Graph", _get("graph")),
    Feature("Search notes", _post("search", query=QUERY)),
    Feature("Entities", _post("entities")),
    Feature("Portal: side by side", _post("portal/compare", "compliance", viewers=_VIEWERS)),
    Feature("Portal: disclosures", _post("portal/disclosures", "compliance")),
    _of_clinic("All patients: type two letters", "post", "patients/search", query="ma"),
    _of_clinic("All patients: search notes", "post", "search", query=QUERY),
    _of_clinic("All patients: graph", "get", "graph"),
    _of_clinic("Portal: a page of the audit log", "post", "portal/audit/search", "compliance"),
]
MCP = [
    Feature("FindPatientId, by name", _find_tool),
    Feature("GetPatientSummary", _tool("GetPatientSummary")),
    Feature("GetPatientConditions", _tool("GetPatientConditions")),
    Feature("The same for billing, under a consent", _tool("GetPatientConditions", "billing")),
    Feature("GetPatientRecords, results", _tool("GetPatientRecords", kind="result")),
    Feature("AskGatekeeper", _tool("AskGatekeeper", query=QUESTION)),
    Feature("SearchNotes", _tool("SearchNotes", query=QUERY)),
    Feature("FilterByPatient", _tool("FilterByPatient")),
    Feature("TraverseRelationships", _walk("TraverseRelationships", "entityId")),
    Feature("FindPath", _walk("FindPath", "sourceId", "targetId")),
    Feature("GetRelatedConcepts", _tool("GetRelatedConcepts", query=QUERY)),
    _of_clinic("All patients: 50 with a condition", "tool", "FindPatientId", condition="gout"),
    _of_clinic("The same for research", "tool", "FindPatientId", "research", condition="gout"),
    _of_clinic("A condition that no one has", "tool", "FindPatientId", condition="kuru"),
]


def rest(run):
    with serving_all(run.homes) as servers:
        run.table("REST", REST, servers)
        _peaks(servers)


def mcp(run):
    with serving_all(run.homes) as servers:
        run.table("MCP", MCP, servers)
        _peaks(servers)


def _peaks(servers):
    small, large, long = (server.peak for server in servers.values())
    row("The server's peak memory, MB", small, large, "", long)
