import json
from datetime import date
from types import SimpleNamespace

import pytest
from fhir.resources.R4B import get_fhir_model_class

from medgate.deid import Deidentifier, Known
from medgate.demo import write_clinic
from medgate.documents.render import render
from medgate.errors import InvalidInputError
from medgate.fhir.chart import Chart
from medgate.fhir.facts import facts_of
from medgate.fhir.resource import encode
from medgate.graph import Graph, Node, Source, build_graph, graph_json, load_graph, pdf_of
from medgate.graph.export import write_graph
from medgate.ingest.graph_json import resources_of
from medgate.ingest.importer import import_files
from medgate.store.charts import StoredCharts
from tests.policy.records import BILLING, PHYSICIAN, denying, permitted
from tests.stores import open_database

PHI = {"name", "mrn", "date", "attending_provider", "employer"}


def node(node_id, kind, label, *sources, **fields):
    is_person = kind in ("patient", "provider")
    tagged = {
        name: {"value": value, "phi": name in PHI and (name != "name" or is_person)}
        for name, value in fields.items()
    }
    written = {"id": node_id, "type": kind, "label": label, "fields": tagged}
    if sources:
        written |= {"source_pdf": sources[0][0], "source_page": sources[0][1]}
    if len(sources) > 1:
        written["sources"] = [{"pdf": pdf, "page": page} for pdf, page in sources]
    return written


INTAKE, LABS = "intake_form_smith.pdf", "lab_report_smith_2025_oct.pdf"
OTHER, BOTH = "progress_note_diaz_2025_nov.pdf", "lab_report_batch.pdf"
ADVISORY, STRAY = "cdc_advisory_2025_oct.pdf", "lab_report_stray.pdf"
ODD = {"none": None, "list": [1, 2.50, "", [], {"a": True}], "big": 10**20, "é": " x ", "f": 1e22}
ANA = {"test_name": "ANA", "value": "1:320", "unit": "titer", "flag": "high", "date": "2025-10-15"}
SMITH = {"name": "John Smith", "age": 31, "sex": "male", "mrn": "MRN-78234"}
VISIT = {"date": "2025-10-15", "visit_type": "follow-up", "attending_provider": "Dr. Sarah Chen"}
MIGRAINE = {"icd_code": "G43.909", "notes": "Worse at night"}
NODES = [
    node("patient_001", "patient", "John Smith", (INTAKE, 1), **SMITH, summary="Has headaches"),
    node("patient_002", "patient", "Ana Díaz", (OTHER, 1), name="Díaz, Ana", employer="Zorbex"),
    node("visit_012", "visit", "Follow-up — Oct 2025", (LABS, 1), **VISIT, notes="Sore wrists"),
    node("visit 2/é", "visit", "Visit", (OTHER, 1), date="last week"),
    node("lab_045", "lab_result", "ANA Panel", (LABS, 2), (INTAKE, 3), **ANA, odd=ODD),
    node("lab_046", "lab_result", "ESR", (BOTH, 1), test_name="ESR", value=45, unit="mm/hr"),
    node("lab_047", "lab_result", "TSH", (BOTH, 2), test_name="TSH", value=2.5),
    node("lab_stray", "lab_result", "Ferritin of Quentin", (STRAY, 3), value="8") | {"x": [1]},
    node("condition_008", "condition", "Migraine", (INTAKE, 2), (OTHER, 2), **MIGRAINE),
    node("drug_1", "medication", "Naproxen", dosage="500 mg", status="discontinued"),
    node("procedure_1", "procedure", "MRI", (LABS, 3), outcome="Normal"),
    node("provider_1", "provider", "Dr. Sarah Chen", (LABS, 1), name="Dr. Sarah Chen"),
    node("provider_2", "provider", "Dr. Omar Reyes", specialty="Rheumatology"),
    node("provider_3", "provider", "Dr. Ida Lone"),
    node("family_1", "family_history", "Mother: SLE", relation="mother", condition="SLE"),
    node("allergy_1", "allergy", "Sulfa", reaction="rash"),
    node("vaccine_1", "immunization", "Tdap", date="2020"),
    node("device_1", "implant", "Pacemaker", model="X1"),
    node("disease_1", "disease_reference", "Lupus", (ADVISORY, 2), symptoms=["rash", "fever"]),
]
EDGES = """patient_001 HAD_VISIT visit_012; patient_002 HAD_VISIT visit 2/é
visit_012 RESULTED_IN lab_045; visit_012 RESULTED_IN lab_046; visit 2/é RESULTED_IN lab_047
patient_001 HAS_CONDITION condition_008; patient_002 HAS_CONDITION condition_008
patient_001 PRESCRIBED drug_1; patient_002 PRESCRIBED drug_1; condition_008 TREATED_WITH drug_1
drug_1 MONITORED_BY lab_047; drug_1 MONITORED_BY lab_stray; visit_012 PERFORMED procedure_1
visit_012 ATTENDED_BY provider_1; visit 2/é ATTENDED_BY provider_1
provider_1 REFERRED_TO provider_2; patient_001 HAS_FAMILY_HISTORY family_1
patient_001 HAS_ALLERGY allergy_1; patient_001 RECEIVED vaccine_1; patient_001 WEARS device_1
patient_001 SIBLING_OF patient_002; visit_012 RESULTED_IN gone"""


def edge(written):
    words = written.split()
    at = next(index for index, word in enumerate(words) if word.isupper())
    ends = {"source": " ".join(words[:at]), "target": " ".join(words[at + 1 :])}
    return ends | {"type": words[at]} | ({"since": 2020} if words[at] == "WEARS" else {})


def write(folder, nodes=NODES, edges=EDGES):
    (folder / "pdfs").mkdir(parents=True)
    for name in (INTAKE, LABS, OTHER, BOTH, STRAY):
        (folder / "pdfs" / name).write_bytes(render(name, [], ["one", "two", "three"]))
    (folder / ADVISORY).write_bytes(render(ADVISORY, [], ["one", "two"]))
    lines = edges.replace("\n", ";").split(";") if edges else []
    content = {"nodes": {entry["id"]: entry for entry in nodes}, "edges": list(map(edge, lines))}
    (folder / "graph.json").write_text(json.dumps(content), "utf-8-sig")
    return folder / "graph.json"


class Store:
    def __init__(self, folder):
        self.folder = folder
        self.database = open_database(folder)
        self.stored = StoredCharts(self.database)

    def load(self, path, source="files"):
        records = self.folder / "records.ndjson"
        records.write_bytes(b"\n".join(map(encode, resources_of(path).resources)))
        return self.load_fhir(records, source)

    def load_fhir(self, path, source="files"):
        report = import_files(self.database, "default", source, [path])
        assert (report.problems, report.unresolved, report.held_back) == ([], [], 0)
        return report

    def chart(self, patient_id):
        return self.stored.chart("default", patient_id)

    def charts(self):
        patients = map(self.chart, self.stored.patient_ids("default"))
        return [*patients, *self.stored.library("default")]

    def export(self, folder):
        charts = {chart.handle[:16]: chart for chart in self.charts()}

        def fetch(name):
            chart = charts[name[:16]]
            return pdf_of(chart, name, lambda key: self.stored.original("default", chart, key)).body

        write_graph(folder, build_graph(*charts.values()), fetch)
        return folder / "graph.json"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    yield store
    store.database.close()


@pytest.fixture
def imported(store, tmp_path):
    path = write(tmp_path / "in")
    store.load(path)
    return SimpleNamespace(path=path, smith=store.chart("patient_001"))


def pages_cited(path, node):
    def body(name):
        nested = path.parent / "pdfs" / name
        return (nested if nested.exists() else path.parent / name).read_bytes()

    return [(body(source.pdf), source.page) for source in node.sources]


def assert_nothing_lost(original, exported):
    before, after = load_graph(original), load_graph(exported)
    assert after.nodes.keys() == before.nodes.keys()
    for old in before.nodes.values():
        new = after.nodes[old.id]
        said = [repr((one.type, one.label, one.fields, one.extra)) for one in (old, new)]
        assert said[1] == said[0]
        assert not old.sources or pages_cited(exported, new) == pages_cited(original, old), old.id
    edges = [sorted(map(json.dumps, graph_json(graph)["edges"])) for graph in (before, after)]
    assert edges[1] == edges[0]


def test_a_graph_survives_the_round_trip(store, imported, tmp_path):
    assert resources_of(imported.path).problems == []
    exported = store.export(tmp_path / "out")
    assert_nothing_lost(imported.path, exported)
    assert not any("smith" in path.name for path in exported.parent.rglob("*"))
    assert exported.stat().st_mode & 0o077 == 0


def test_the_demo_clinic_survives_the_round_trip(store, tmp_path):
    write_clinic(tmp_path / "clinic", date.today())
    store.load_fhir(tmp_path / "clinic")
    first = store.export(tmp_path / "first")
    (tmp_path / "again").mkdir()
    second = Store(tmp_path / "again")
    second.load(first)
    assert_nothing_lost(first, second.export(tmp_path / "second"))
    second.database.close()


def test_importing_twice_changes_nothing(store, imported):
    report = store.load(imported.path)
    assert (report.added, report.updated) == (0, 0)
    assert report.unchanged == len(resources_of(imported.path).resources)


def test_the_resources_are_valid_fhir(tmp_path):
    for resource in resources_of(write(tmp_path)).resources:
        # A patient keeps the file's id, underscore and all.
        body = encode(resource).replace(b"patient_00", b"patient-00")
        get_fhir_model_class(resource["resourceType"]).model_validate_json(body)


def test_fields_fill_the_elements_that_the_gatekeeper_reads(store, imported):
    facts = {fact.name: fact for fact in facts_of(imported.smith).values()}
    assert (facts["John Smith"]["mrn"], facts["John Smith"]["sex"]) == ("MRN-78234", "male")
    assert facts["Age when recorded"]["value"] == "31"
    assert (facts["ANA"]["value"], facts["ANA"]["flag"]) == ("1:320 titer", "high")
    assert (facts["ESR"]["value"], facts["ESR"]["unit"]) == ("45", "mm/hr")
    assert facts["ESR"].date == "2025-10-15"
    assert (facts["Naproxen"].status, facts["Naproxen"]["reason"]) == ("stopped", "Migraine")
    assert facts["Migraine"].codes == ("G43.909",)
    assert "Sarah Chen" in facts["follow-up"]["attending_provider"]
    assert (facts["mother"]["condition"], facts["Sulfa"]["reaction"]) == ("SLE", "rash")
    assert imported.smith.documents[facts["Visit Note"].key][0].pages == ("Sore wrists",)
    assert store.chart("patient_002").patient["name"][0]["family"] == "Díaz"


def everything_in(chart):
    return repr((chart.resources, chart.documents))


def test_nothing_crosses_between_charts(store, imported):
    smith, diaz = everything_in(imported.smith), everything_in(store.chart("patient_002"))
    (library,) = map(everything_in, store.stored.library("default"))
    assert all(word in smith for word in (INTAKE, LABS, "Migraine", "Naproxen"))
    assert all(word in diaz for word in (OTHER, "Migraine", "Naproxen", "TSH"))
    assert not any(word in smith for word in (OTHER, BOTH, "TSH", "Díaz", "Quentin", "patient_002"))
    assert not any(word in diaz for word in (INTAKE, LABS, BOTH, "ESR", "Smith", "Quentin"))
    assert "Symptoms: rash, fever" in library
    assert not any(word in library for word in (STRAY, BOTH, LABS, "Quentin", "patient_00"))


def test_billing_gets_no_prose_by_way_of_an_extension(imported):
    billing, physician = (
        everything_in(permitted(imported.smith, who).chart) for who in (BILLING, PHYSICIAN)
    )
    assert "Migraine" in billing
    for prose in ("Has headaches", "Sore wrists", "Worse at night"):
        assert prose in physician
        assert prose not in billing


def test_consent_withholds_a_node_with_its_resource(store, tmp_path):
    nodes = [node("mary", "patient", "Mary Ng"), node("c", "condition", "Dx 7", snomed=35489007)]
    store.load(write(tmp_path / "in", nodes, "mary HAS_CONDITION c"))
    veto = denying("mental-health", purposes=("treatment",))
    assert "Dx 7" in everything_in(permitted(store.chart("mary"), PHYSICIAN).chart)
    assert "Dx 7" not in everything_in(permitted(store.chart("mary"), PHYSICIAN, veto).chart)


def test_tagged_values_other_than_dates_are_marked_as_identifying(tmp_path):
    marked = {
        extension["valueString"]
        for resource in resources_of(write(tmp_path)).resources
        for extension in resource.get("extension", ())
        if extension["url"].endswith("/identifying-text")
    }
    assert {"Zorbex", "MRN-78234", "Dr. Sarah Chen"} <= marked
    assert not {"2025-10-15", "ANA"} & marked


def test_the_de_identifier_knows_a_tagged_value(store, imported):
    diaz, smith = (
        Deidentifier([Known.of(chart)]).find("The zorbex job is tiring.")
        for chart in (store.chart("patient_002"), imported.smith)
    )
    assert ([(span.start, span.end) for span in diaz], list(smith)) == ([(4, 10)], [])


def test_a_withheld_resource_takes_its_node_and_edges_with_it(imported):
    chart = imported.smith
    kept = {key: found for key, found in chart.resources.items() if "Condition/" not in key}
    graph = build_graph(Chart(chart.patient_id, chart.source, chart.handle, kept, chart.documents))
    assert "drug_1" in graph.nodes
    assert "condition_008" not in json.dumps(graph_json(graph))


def test_two_files_that_use_the_same_ids_stay_apart(store, imported, tmp_path):
    nodes = [node("p", "patient", "Eve Ng"), node("lab_045", "lab_result", "Sodium", (LABS, 3))]
    store.load(write(tmp_path / "other", nodes, "p HAS_RESULT lab_045"), source="other")
    graph = build_graph(*store.charts())
    (sodium,) = graph.follow(["p"], "HAS_RESULT")
    results = {found.label: found for found in graph.follow(["visit_012"], "RESULTED_IN")}
    assert (sodium.label, sodium.source_page) == ("Sodium", 3)
    assert [source.page for source in results["ANA Panel"].sources] == [2, 3]


def test_a_patient_whose_id_cannot_be_used_keeps_it_beside_a_new_one(store, tmp_path):
    nodes = [node("é 1", "patient", "Eve Ng"), node("c", "condition", "Gout")]
    store.load(write(tmp_path / "in", nodes, "é 1 HAS_CONDITION c"))
    (chart,) = store.charts()
    graph = build_graph(chart)
    assert graph.nodes[chart.patient_id].extra == {"imported_id": "é 1"}
    assert [found.id for found in graph.follow([chart.patient_id], "HAS_CONDITION")] == ["c"]


@pytest.mark.parametrize(
    "name", ["absent.pdf", "../outside.pdf", "{root}/outside.pdf", "link.pdf", "graph.json", "\0"]
)
def test_a_pdf_that_is_missing_or_outside_is_reported_and_the_page_kept(store, tmp_path, name):
    (tmp_path / "outside.pdf").write_bytes(render("Private", [], ["text"]))
    cited = (name.format(root=tmp_path), 4)
    path = write(tmp_path / "in", [node("p", "patient", "Eve Ng", cited)], "")
    (path.parent / "pdfs" / "link.pdf").symlink_to(tmp_path / "outside.pdf")
    converted = resources_of(path)
    (problem,) = converted.problems
    assert problem.startswith("a PDF that node 1 cites")
    assert b'"data"' not in encode(converted.resources)
    store.load(path)
    assert load_graph(store.export(tmp_path / "out")).nodes["p"].source_page == 4


def test_text_that_is_not_unicode_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="Unicode"):
        resources_of(write(tmp_path, [node("p", "patient", "Eve \ud800")], ""))


def test_an_export_writes_only_inside_its_folder(tmp_path):
    graph = Graph({"p": Node("p", "patient", "Eve", sources=(Source("../x.pdf", 1),))}, ())
    with pytest.raises(InvalidInputError, match="plain file name"):
        write_graph(tmp_path / "out", graph, lambda name: b"%PDF-")
