"""The real command, in a process of its own."""

import base64
import json
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from medgate.documents.render import render
from tests.gateway import medgate
from tests.mocks.vendors import Say
from tests.records import bundle, condition, ndjson, patient
from tests.ward import EVERYONE, identifiers_in, lookup

MARY = "mary-20b8"


def lines(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def refused(done):
    """The one message of a command that failed."""
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False)
    return done.stderr


def test_import_makes_a_private_home_and_reports_what_it_read(tmp_path):
    doctor = {"reference": "Practitioner/gone"}
    (tmp_path / "a.json").write_text(json.dumps(bundle(patient(), condition(asserter=doctor))))
    done = medgate(tmp_path / "home", "import", tmp_path / "a.json", "--no-embed")
    assert (done.returncode, done.stderr) == (0, "")
    assert "2 added" in done.stdout and "Practitioner/gone" in done.stdout
    modes = {path.name: path.stat().st_mode & 0o077 for path in (tmp_path / "home").iterdir()}
    assert "medgate.key" in modes and set(modes.values()) == {0}
    assert (tmp_path / "home").stat().st_mode & 0o777 == 0o700


def test_import_loads_the_rest_and_fails_when_a_line_or_file_is_bad(tmp_path):
    (tmp_path / "a.ndjson").write_text(ndjson(patient()) + "{oops\n" + ndjson(condition()))
    done = medgate(
        tmp_path / "home", "import", tmp_path / "a.ndjson", tmp_path / "gone.json", "--json"
    )
    assert (done.returncode, json.loads(done.stdout)["added"]) == (1, 2)
    assert "a.ndjson, line 2: JSON is malformed" in done.stderr
    assert "gone.json: no such file" in done.stderr


def test_ask_prints_events_and_a_later_process_follows_up(clinic, claude, tmp_path):
    claude.script(lookup("labs"), Say("[PATIENT_1]: 1:320 [REF_1]"))
    events = lines(clinic.run("ask", "How is John Smith?", "--model", "claude", "--json"))
    assert events[-1]["content"] == "John Smith: 1:320 [1]"
    assert identifiers_in(claude.requests[-1].text) == []
    conversation = events[0]["conversation_id"]
    done = clinic.run(
        "ask", "His ANA?", "--conversation", conversation, "--pdfs", tmp_path / "pdfs"
    )
    [saved] = (tmp_path / "pdfs").iterdir()
    assert "1:320" in done.stdout and f"{saved.name}#page=2" in done.stdout


def test_ask_lists_namesakes_and_fails(clinic):
    message = refused(clinic.run("ask", "How is Maria Garcia?"))
    assert "--patient garcia-a1" in message and "--patient garcia-b2" in message


def test_a_key_works_until_it_is_revoked(clinic):
    create = ["key", "create", "--role", "physician", "--purpose", "treatment"]
    assert clinic.run(*create).returncode == 2
    assert "Unknown purpose" in refused(
        clinic.run(*create, "--purpose", "fun", "--destination", "trusted")
    )
    [key] = clinic.run(*create, "--destination", "trusted", "--patient", MARY).stdout.split()
    assert [one in clinic.get("/api/graph", key).text for one in ("Mary", "John")] == [True, False]
    listed = next(one for one in lines(clinic.run("key", "list")) if one["caller"]["patients"])
    assert clinic.run("key", "revoke", listed["id"]).returncode == 0
    assert clinic.get("/api/graph", key).status_code == 401


def test_export_obeys_a_consent_added_at_the_command_line(clinic):
    add = ["consent", "add", MARY, "--category", "mental-health", "--deny", "research,billing"]
    assert clinic.run(*add).returncode == 0

    def exported(role, purpose):
        resources = lines(
            clinic.run("export", "--role", role, "--purpose", purpose, "--patient", MARY)
        )
        notes = [one["content"][0]["attachment"]["data"] for one in resources if "content" in one]
        return json.dumps(resources) + "".join(base64.b64decode(note).decode() for note in notes)

    research = exported("research", "research")
    assert "Wheeze is better" in research and "Asthma" in research
    assert not [word for word in ("depress", "Sertraline", "Okonkwo", MARY) if word in research]
    assert "Her depression is stable" in exported("physician", "treatment")
    assert "No rule" in refused(
        clinic.run("export", "--role", "research", "--purpose", "treatment")
    )


def test_listing_a_patients_consents_is_audited(clinic):
    consent_id = clinic.consent(MARY, deny=["hiv"])
    assert [one["deny"] for one in lines(clinic.run("consent", "list", MARY))] == [["hiv"]]
    row = clinic.audit()[-1]
    assert (row.action, row.patients, row.consents) == ("consent.list", [MARY], [consent_id])


def test_a_physicians_export_is_what_was_imported(clinic):
    clinic.load(patient(MARY, "Ada", "Other"), condition(subject=f"Patient/{MARY}"), source="north")
    exported = lines(clinic.run("export", "--role", "physician", "--purpose", "treatment"))
    assert [one for one in EVERYONE if one not in exported] == []
    others = [patient(f"north.{MARY}", "Ada", "Other"), condition(subject=f"Patient/north.{MARY}")]
    assert [one for one in exported if one not in EVERYONE] == others[::-1]


def test_a_policy_is_exported_changed_imported_and_rolled_back(clinic, tmp_path):
    policy = json.loads(clinic.run("policy", "export").stdout)
    policy["rules"].insert(0, {"id": "closed", "effect": "deny"})
    (tmp_path / "policy.json").write_text(json.dumps(policy), "utf-8-sig")
    assert (
        'is shadowed by "closed"' in clinic.run("policy", "import", tmp_path / "policy.json").stdout
    )
    assert clinic.get("/api/graph").status_code == 403
    assert "Version 2" in clinic.run("policy", "rollback", 0).stdout
    assert clinic.get("/api/graph").status_code == 200

    policy["rules"][0]["redactFeilds"] = ["name"]
    (tmp_path / "policy.json").write_text(json.dumps(policy))
    assert "rules.0.redactFeilds" in refused(
        clinic.run("policy", "import", tmp_path / "policy.json")
    )
    assert [one["version"] for one in lines(clinic.run("policy", "history"))] == [1, 2]


def test_label_uses_a_value_set_that_the_site_loaded(gateway, tmp_path):
    concepts = {"system": "urn:local", "concept": [{"code": "X1"}]}
    (tmp_path / "set.json").write_text(
        json.dumps({"resourceType": "ValueSet", "compose": {"include": [concepts]}})
    )
    assert gateway.run("categories", "load", "vip", tmp_path / "set.json").returncode == 0
    coded = condition("c") | {"code": {"coding": [{"system": "urn:local", "code": "X1"}]}}
    records = ndjson(condition("a", "Asthma"), condition("b", "HIV infection"), coded)
    labels = {one["id"]: one["categories"] for one in lines(gateway.run("label", stdin=records))}
    assert (labels["a"], "hiv" in labels["b"], labels["c"]) == ([], True, ["vip"])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.toml", "max_tool_round = 2", "max_tool_round"),
        ("medgate.key", "short", "hex digits"),
    ],
)
def test_a_faulty_home_is_one_clear_message(clinic, file, content, cause):
    (clinic.home / file).write_text(content)
    assert cause in refused(clinic.run("ask", "Hello"))


def test_a_lost_key_is_never_replaced_by_a_new_one(clinic):
    (clinic.home / "medgate.key").unlink()
    assert "restore it" in refused(clinic.run("ask", "Hello"))


def test_help_loads_no_heavy_library():
    script = "import sys, medgate.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"sqlalchemy", "pydantic", "fastapi", "numpy", "rich"} & set(loaded)


def test_a_graph_json_is_imported_asked_about_and_exported(open_gateway, claude, tmp_path):
    def node(id, kind, label, page=1, **fields):
        tagged = {
            key: {"value": value, "phi": key in ("name", "date")} for key, value in fields.items()
        }
        source = {"source_pdf": "lab_report_thorsen_2025_oct.pdf", "source_page": page}
        return {"id": id, "type": kind, "label": label, "fields": tagged, **source}

    nodes = [
        node("patient_001", "patient", "Ida Thorsen", name="Ida Thorsen", age=94, sex="female"),
        node("visit_012", "visit", "Follow-up", date="2025-10-15", notes="Ida has joint pain."),
        node(
            "lab_045",
            "lab_result",
            "ANA Panel",
            2,
            test_name="ANA",
            value="1:320",
            date="2025-10-15",
        ),
        {"id": "lab_046", "type": "lab_result", "label": "Stray ferritin", "fields": {}},
    ]
    edges = [
        {"source": "patient_001", "target": "visit_012", "type": "HAD_VISIT"},
        {"source": "visit_012", "target": "lab_045", "type": "RESULTED_IN"},
    ]
    pdf = render("Lab Report", [], ["Ida Thorsen", "ANA 1:320"])
    (tmp_path / "data" / "pdfs").mkdir(parents=True)
    (tmp_path / "data" / "pdfs" / nodes[0]["source_pdf"]).write_bytes(pdf)
    graph = {"nodes": {one["id"]: one for one in nodes}, "edges": edges}
    (tmp_path / "data" / "graph.json").write_text(json.dumps(graph))

    gateway = open_gateway(claude.environ)
    [report] = lines(gateway.run("import", tmp_path / "data", "--json"))
    assert report["skipped"] == []
    claude.script(lookup("ANA"), lookup("all labs and notes"), Say("ANA 1:320 [REF_1]"))
    events = gateway.ask("How is Ida Thorsen?", "claude")
    assert (
        "age 90+" in events[0]["content"] and "lab_045" in events.of("graph_traversal")[0]["nodes"]
    )
    assert not re.search(r"Ida|Thorsen|\b94\b|2025", "".join(claude.requests[-1].tool_results))
    [citation] = events.final["citations"]
    assert (gateway.get(f"/api/pdf/{citation['pdf']}").content, citation["page"]) == (pdf, 2)
    assert "ferritin" not in gateway.get("/api/graph", gateway.key("research", "research")).text

    assert gateway.run("graph", "export", tmp_path / "out").returncode == 0
    exported = json.loads((tmp_path / "out" / "graph.json").read_text())
    assert (exported["nodes"].keys(), exported["edges"]) == (graph["nodes"].keys(), edges)
    result = exported["nodes"]["lab_045"]
    assert (
        (tmp_path / "out" / "pdfs" / result["source_pdf"]).read_bytes(),
        result["source_page"],
    ) == (pdf, 2)


def test_the_version_is_printed(tmp_path):
    done = medgate(tmp_path, "--version")
    assert (done.returncode, done.stdout) == (0, f"medgate {version('medgate')}\n")
