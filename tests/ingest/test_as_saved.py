"""Exports as people pack and save them, and those that are refused."""

import gzip
import json
from pathlib import Path

import pytest

from medgate.sources import folders
from tests.papers import zipped
from tests.records import about, bundle, condition, ndjson, patient

PATIENTS, CONDITIONS = ndjson(patient(given="Zoë")), ndjson(condition())
STRAYS = {
    "manifest.json": json.dumps({"files": [{"resourceType": "Patient", "url": "Patient.ndjson"}]}),
    "download.jsonl": ndjson({"level": "info"}, {"resourceType": "Patient", "count": 1}),
    "urls.JSON": '["https://example.org/1"]',
    "export.log": "started",
    "LOG.NDJSON": ndjson({"eventId": "download", "eventDetail": {"resourceType": "Patient"}}),
}
EXPORT = {
    "export/": "",
    "export/.DS_Store": b"\0\0\0\1Bud1",
    "export\\2025\\Condition.NDJSON.GZ": gzip.compress(CONDITIONS.encode()),
    "export/Patient.ndjson": PATIENTS.replace("\n", "\r\n").encode("utf-16"),
    "__MACOSX/export/._Patient.ndjson": b"\0\5\x16\7",
}


@pytest.mark.parametrize(
    "files",
    [
        {"Export.ZIP": zipped(EXPORT | STRAYS)},
        {"a.ndjson": PATIENTS + "\ufeff" + CONDITIONS} | STRAYS,
    ],
    ids=["zip", "folder"],
)
def test_an_untidy_export_gives_the_same_chart(store, files):
    report = store.load(files)
    assert report.problems == []
    assert {Path(name).name for name in report.skipped} == STRAYS.keys()
    assert list(store.chart().resources.values()) == [condition(), patient(given="Zoë")]


BLANKS = b"\n" * 2**21


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", zipped({"a.ndjson": BLANKS}), "300 times"),
        ("a.ndjson.gz", gzip.compress(BLANKS), "300 times"),
        ("a.zip", zipped({"a.ndjson.gz": gzip.compress(BLANKS)}), "300 times"),
        ("a.zip", zipped({"b.zip": zipped(EXPORT)}), "another zip"),
        ("a.zip", zipped(EXPORT)[:-30], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_past_a_limit_is_refused(store, monkeypatch, name, content, cause):
    monkeypatch.setattr(folders, "_FREELY_UNPACKED", 2**20)
    report = store.load({name: content, "good.ndjson": PATIENTS})
    [problem] = report.problems
    assert name in problem and cause in problem
    assert report.added == 1


@pytest.mark.parametrize(
    ("version", "resource"),
    [
        ("DSTU2", {"resourceType": "MedicationOrder", "id": "m", "patient": {"display": "Imre"}}),
        ("DSTU2", patient("p2", name=[{"family": ["Nkemelu"]}])),
        ("STU3", condition() | {"clinicalStatus": "active", "assertedDate": "2017"}),
        ("STU3", about("Observation", "o", context={"reference": "Encounter/e"})),
        ("R5", about("MedicationRequest", "m", medication={"concept": {"text": "Warfarin"}})),
        ("R5", about("Encounter", "e", **{"class": [{"text": "Inpatient"}]})),
    ],
)
def test_nothing_is_taken_from_another_fhir_version(store, version, resource):
    report = store.load({"a.json": bundle(patient(), resource), "b.ndjson": ndjson(resource)})
    assert [version in problem and "R4" in problem for problem in report.problems] == [True, True]
    assert report.added == 0


def test_r4_with_a_stray_element_is_still_r4(store):
    stray = about("Observation", "o", comment="Fasting")
    report = store.load({"a.json": bundle(patient(), condition(), stray)})
    assert (report.problems, report.added) == ([], 3)


def test_a_date_or_a_type_as_a_spreadsheet_writes_it_is_named(store):
    report = store.load({"a.json": [patient(born="4/9/1961"), about("CONDITION", "c")]})
    assert report.misdated == {"Patient.birthDate": 1}
    assert "resourceType" in report.problems[0]


def test_an_exports_patient_is_not_another_servers(store):
    request = "https://ours.example/fhir/Group/1/$export?_type=Condition"
    manifest = {"transactionTime": "2025-01-01T00:00:00Z", "request": request, "output": []}
    conditions = [
        condition(host, subject=f"https://{host}.example/fhir/Patient/p1")
        for host in ("ours", "theirs")
    ]
    report = store.load({"a.ndjson": PATIENTS + ndjson(*conditions), "manifest.json": manifest})
    assert set(store.chart().resources) == {"Patient/p1", "Condition/ours"}
    assert report.held_back == 1
