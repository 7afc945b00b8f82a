"""The same search through REST, MCP and the command line."""

import base64
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pypdfium2
import pytest

from medgate.documents.render import render
from medgate.search.model import NO_WORDS
from tests.mcp.agents import brokerage
from tests.records import about, ndjson, note, patient
from tests.search.library import found, indexed, search

NOTES = [
    patient(),
    patient("p2", "Ada", "Nkemelu"),
    note("drug", "Allopurinol for gout."),
    note("cause", "Toe pain due to gout.", "2024-01-01"),
    note("other", "Colchicine for gout.", subject="Patient/p2"),
]


def test_a_result_cites_the_page_that_holds_its_passage(gateway):
    pdf = base64.b64encode(render("Letter", [], ["Knee is fine.", "Gout is back."])).decode()
    long = "".join(f"Line {number} says little.\n\n" for number in range(150)) + "Asthma is back."
    letter = note("letter", "", contentType="application/pdf", data=pdf)
    report = about("DiagnosticReport", "scan", code={"text": "CT"}, conclusion="Small effusion.")
    indexed(gateway, patient(), letter, note("long", long), report)
    for word in ("Gout", "Asthma", "effusion"):
        passage = search(gateway, word)["results"][0]["passage"]
        pages = pypdfium2.PdfDocument(gateway.get(f"/api/pdf/{passage['pdf']}").content)
        assert word in pages[passage["page"] - 1].get_textpage().get_text_range()
    assert found(gateway, "effusion", types=["ct"]) == ["scan"]


@pytest.mark.parametrize(
    "body", [{"query": ""}, {"since": "2025-13"}, {"limit": 0}, {"patient": "p1"}, {"methods": []}]
)
def test_a_bad_request_is_refused(gateway, body):
    assert gateway.post("/api/search", **{"query": "gout"} | body).status_code in (400, 422)


def test_dates_in_the_wrong_order_are_refused(gateway):
    indexed(gateway, *NOTES)
    assert found(gateway, "toe", since="2024-01-01", until="2024") == ["cause"]
    refused = gateway.post("/api/search", query="toe", since="2025", until="2024-06")
    assert refused.status_code == 400 and "later" in refused.text


def test_an_agent_is_told_when_no_result_has_its_words(gateway):
    with brokerage(indexed(gateway, patient(), note("n", "Tummy is soft."))) as broker:
        agent = broker.agent()
        assert NO_WORDS in agent.data("SearchNotes", query="stomach")["caveats"]
        assert "caveats" not in agent.data("SearchNotes", query="tummy")


def test_the_graph_operations_keep_to_one_chart(gateway):
    indexed(gateway, *NOTES)

    def call(path, **body):
        return gateway.post(f"/api/entities{path}", patient_id="p1", **body).json()

    ids = {one["concept"]: one["entity_id"] for one in call("")["entities"]}
    walked = call("/traverse", entity_id=ids["gout"], relationship_types=["TREATS"])
    assert [one["concept"] for one in walked["entities"]] == ["gout", "allopurinol"]
    path = call("/path", source_id=ids["gout"], target_id=ids["allopurinol"])
    assert [one["type"] for one in path["relationships"]] == ["TREATS"]
    related = json.dumps(call("/related", query="gout"))
    assert "allopurinol" in related and "colchicine" not in related
    elsewhere = gateway.post("/api/entities/traverse", patient_id="p2", entity_id=ids["gout"])
    assert elsewhere.status_code == 404


def test_related_concepts_start_from_what_resembles_the_query(gateway):
    indexed(gateway, patient(), note("n", "Omeprazole for stomach pain."))
    related = gateway.post("/api/entities/related", patient_id="p1", query="tummy").json()
    assert "omeprazole" in [one["concept"] for one in related["entities"]]


def test_agents_search_and_walk(gateway):
    with brokerage(indexed(gateway, *NOTES)) as broker:
        agent = broker.agent()
        results = agent.data("SearchNotes", query="gout", format="full")["results"]
        assert {one["documentId"] for one in results} == {"drug", "cause", "other"}
        assert all(one["content"] == one["passage"]["text"] for one in results)
        bound = broker.agent(headers={"X-Patient-ID": "p2"}).data("SearchNotes", query="gout")
        assert [one["documentId"] for one in bound["results"]] == ["other"]
        listed = agent.data("FilterByPatient", patientId="p1")["entities"]
        ids = {one["concept"]: one["entityId"] for one in listed}
        ends = {"sourceId": ids["gout"], "targetId": ids["allopurinol"]}
        for tool, more in (
            ("TraverseRelationships", {"entityId": ids["gout"]}),
            ("FindPath", ends),
            ("GetRelatedConcepts", {"query": "gout"}),
        ):
            links = agent.data(tool, patientId="p1", **more)["relationships"]
            assert "Allopurinol for gout" in [one["context"] for one in links]
        clerk = broker.agent(role="scheduling", purpose="patient-outreach")
        assert clerk.refusal("SearchNotes", query="gout")["error"] == "denied"


def test_the_commands_give_what_the_api_does(gateway):
    indexed(gateway, *NOTES)
    printed = gateway.run("search", "gout", "--patient", "p1", "--json").stdout
    assert json.loads(printed) == search(gateway, "gout")
    assert "allopurinol TREATS gout" in gateway.run("entities", "p1", "--about", "gout").stdout


class Unavailable(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_error(503)

    def log_message(self, *_):
        pass


def test_an_import_asks_a_failing_hub_once_and_succeeds(open_gateway, tmp_path):
    (path := tmp_path / "notes.ndjson").write_text(ndjson(*NOTES))
    with HTTPServer(("127.0.0.1", 0), Unavailable) as hub:
        hub.requests = 0
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        environ = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        done = open_gateway(environ).run("import", path)
        hub.shutdown()
    assert (done.returncode, hub.requests) == (0, 1)
    assert "Vectors are pending" in done.stderr and "search.model" in done.stderr


def test_a_cluster_indexes_only_the_store_that_its_workers_share(gateway, open_gateway, encoder):
    gateway.load(*NOTES)
    stranger = open_gateway(config=encoder, name="stranger").load(*NOTES)
    script = """if True:
        import sys
        from distributed import LocalCluster
        with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, protocol="tcp",
                          host="127.0.0.1", dashboard_address=None,
                          worker_dashboard_address="127.0.0.1:0",
                          scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
            print(cluster.scheduler_address, flush=True)
            sys.stdin.read()
    """
    environ = gateway.environ | {"MEDGATE_HOME": str(gateway.home)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=environ, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        refused = stranger.run("index", "--cluster", address)
        done = gateway.run("index", "--cluster", address)
    assert refused.returncode == 1 and "another store" in refused.stderr
    assert (done.stdout, done.stderr) == ("3 documents are indexed.\n", "")
    assert gateway.site.searcher.progress("default").vectors_pending == 0
