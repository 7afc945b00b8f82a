import gzip
import json
import tracemalloc
from pathlib import Path

import pytest

from medgate.fhir.resource import encode
from medgate.sources import files
from medgate.sources.folders import File
from tests.records import bundle, condition, ndjson, note, patient, result

RECORDS = [patient(given="Zoë"), condition()]
LINES = ndjson(*RECORDS)
BUNDLE = json.dumps(bundle(*RECORDS), ensure_ascii=False, indent=2)

FORMS = {
    "ndjson": {"a.ndjson": LINES},
    "gzip": {"a.ndjson.gz": gzip.compress(LINES.encode())},
    "gzip without its suffix": {"a.json": gzip.compress(BUNDLE.encode())},
    "ndjson named json": {"a.json": "\n" + LINES},
    "upper-case suffix": {"A.NDJSON": LINES},
    "blank lines and CRLF": {"a.ndjson": "\r\n" + LINES.replace("\n", "\r\n\r\n")},
    "byte-order mark": {"a.json": BUNDLE.encode("utf-8-sig")},
    "utf-16": {"a.ndjson": LINES.encode("utf-16")},
    "array named ndjson": {"a.ndjson": RECORDS},
    "array": {"a.json": RECORDS},
    "array, an item a line": {"a.json": "[" + ",\n".join(map(json.dumps, RECORDS)) + "]"},
    "single resources": {"a.json": RECORDS[1], "b.json": RECORDS[0]},
    "nested bundles": {"a.json": [bundle(bundle(*RECORDS))]},
    "bundles in lines": {"a.ndjson": ndjson(bundle(RECORDS[0]), bundle(RECORDS[1]))},
} | {
    kind: {"a.json": bundle(*RECORDS, type=kind)}
    for kind in ("transaction", "batch", "searchset", "history", "document", "message")
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_chart(store, form):
    report = store.load(FORMS[form])
    assert (report.problems, report.added) == ([], 2)
    assert dict(store.chart().resources) == {"Patient/p1": RECORDS[0], "Condition/c1": RECORDS[1]}


@pytest.mark.parametrize("form", ["array", "transaction", "byte-order mark", "nested bundles"])
def test_a_document_too_large_to_parse_whole_is_streamed(store, monkeypatch, form):
    monkeypatch.setattr(files, "_PARSED_WHOLE_CHARACTERS", 40)
    assert store.load(FORMS[form]).problems == []
    assert dict(store.chart().resources) == {"Patient/p1": RECORDS[0], "Condition/c1": RECORDS[1]}


def test_reading_a_large_bundle_takes_far_less_memory_than_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_PARSED_WHOLE_CHARACTERS", 2**16)
    path = tmp_path / "large.json"
    path.write_text(json.dumps(bundle(*(note(f"n{n}", "word " * 2000) for n in range(800)))))
    tracemalloc.start()
    count = sum(1 for _ in files.FhirFile(File.at(path)).items())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 800
    assert peak < path.stat().st_size / 8


def test_decimals_stay_as_written(store):
    line = json.dumps(result("o1", "TSH", 7.25, "mU/L", "2025-01-01")).replace("7.25", "1.50")
    store.load({"a.ndjson": ndjson(patient()) + line})
    assert b'"value":1.50' in encode(store.chart().resources["Observation/o1"])


def deep(levels):
    return '{"resourceType":"Basic","id":"b","x":' + "[" * levels + "]" * levels + "}"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"resourceType": "Patient", "name": Halloran}', "malformed"),
        ('{"resourceType": "Condition", "id": "Halloran', "truncated"),
        ('{"name": "Halloran"}', "no resourceType"),
        ("42", "no resourceType"),
        ('{"resourceType": "Patient", "id": "Imre Halloran"}', "its id"),
        ('{"resourceType": "Patient", "id": "p2", "name": "Halloran"}', "R4"),
        ('{"resourceType": "Halloran!", "id": "x"}', "resourceType"),
        (b'{"resourceType": "Basic", "id": "x", "t": "Halloran \xe9"}', "UTF-8"),
        (deep(200), "nested"),
        (deep(100_000), "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_named_without_its_content_and_the_rest_loads(store, line, cause):
    bad = line if isinstance(line, bytes) else line.encode()
    content = ndjson(patient()).encode() + bad + b"\n" + ndjson(condition()).encode()
    [problem] = store.load({"a.ndjson": content}).problems
    assert "a.ndjson, line 2: " in problem
    assert cause in problem
    assert "Halloran" not in problem
    assert set(store.chart().resources) == {"Patient/p1", "Condition/c1"}


OTHER = [
    patient("p2", "Ada", "Nkemelu"),
    *(condition(f"x{n}", "Gout", "Patient/p2") for n in range(3000)),
]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.json", json.dumps(bundle(*OTHER))[:-200], "truncated"),
        ("bad.ndjson.gz", gzip.compress(ndjson(*OTHER).encode())[:-200], "cut short"),
        ("bad.json", "", "empty"),
        ("bad.json", "<Patient/>", "malformed"),
        ("bad.json", {"data": OTHER[:2]}, "no resourceType"),
    ],
    ids=["cut bundle", "cut gzip", "empty", "xml", "wrapped"],
)
def test_nothing_of_a_bad_file_is_stored(store, name, content, cause):
    report = store.load({name: content, "good.ndjson": LINES})
    [problem] = report.problems
    assert name in problem
    assert cause in problem
    assert report.added == 2
    assert store.chart("p2") is None


def test_an_oversized_line_is_refused(store, monkeypatch):
    monkeypatch.setattr(files, "MAX_RESOURCE_CHARACTERS", 1000)
    [problem] = store.load({"a.ndjson": ndjson(patient(), note("n", "x" * 2000))}).problems
    assert "line 2" in problem
    assert "limit" in problem


def test_other_files_in_a_folder_are_listed_and_are_no_failure(store):
    report = store.load({"a.ndjson": LINES, "LICENSE": "text", "._a.ndjson": b"\0\5"})
    assert report.problems == []
    assert [name[-7:] for name in report.skipped] == ["LICENSE"]


def page(*numbers, total=None, **links):
    listed = [{"relation": relation, "url": url} for relation, url in links.items()]
    found = bundle(*(condition(f"c{n}") for n in numbers), type="searchset", link=listed)
    return found | ({"total": total} if total else {})


INCLUDED = {"resource": patient(), "search": {"mode": "include"}}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("pages", "partial"),
    [
        ([page(1, 2, total=120), page(1, 2, total=2)], "0"),
        ([page(1, 2, total=3, next="b"), page(3, total=3)], ""),
        ([page(1, total=2), page(2, total=2)], ""),
        ([page(1, 2, total=3, self="a", next="b"), page(3, self="b")], ""),
        ([page(1, self="a", next="b"), page(2, self="b")], ""),
        ([page(1, next="b"), page(2)], ""),
        ([page(1, next="b")], "0"),
        ([page(1, self="a", next="b"), page(2, self="other")], "0"),
        ([page(1, self="a", next="b"), page(2, self="b", next="c")], "1"),
        (
            [page(1, self="a", next="b"), page(3, self="c", next="d"), page(4, self="d", prev="c")],
            "0",
        ),
        ([page(1, 2, total=3, next="b"), page(4, 5, total=3, next="d")], "01"),
        ([page(1, total=2, next="b"), page(4, total=2, next="d")], "01"),
        ([page(1, total=3, self="a", next="b"), page(2, total=3, self="b")], "1"),
        ([bundle(condition(), INCLUDED, type="searchset", total=2)], "0"),
    ],
)
def test_search_results_are_partial_when_a_page_is_missing(
    store, monkeypatch, pages, partial, streamed
):
    if streamed:
        monkeypatch.setattr(files, "_PARSED_WHOLE_CHARACTERS", 40)
    report = store.load({f"{number}.json": one for number, one in enumerate(pages)})
    assert "".join(name[-6] for name in report.partial) == partial


def test_a_bulk_exports_folder_is_no_failure(store):
    store.load({"a.json": [patient(), condition("gone")]})
    failure = {"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]}
    deletions = [
        {"request": {"method": "DELETE", "url": f"Condition/{one}"}} for one in ("gone", "c2")
    ]
    report = store.load(
        {
            "Condition.ndjson": ndjson(condition()),
            "deleted.ndjson": ndjson(bundle(*deletions, type="transaction")),
            "error.ndjson": ndjson(failure),
            "log.ndjson": ndjson({"exportId": "e", "eventId": "kickoff"}),
            "manifest.json": {"transactionTime": "2020-01-01T00:00:00Z", "output": []},
        }
    )
    assert (report.problems, report.added, report.deleted) == ([], 1, 1)
    assert [Path(name).name for name in report.skipped] == ["log.ndjson", "manifest.json"]
    assert [Path(name).name for name in report.server_errors] == ["error.ndjson"]
    for year, added in ((2019, 0), (2021, 1)):
        copy = condition("c2", meta={"lastUpdated": f"{year}-01-01T00:00:00Z"})
        assert store.load({"log.ndjson": ndjson(copy)}).added == added


TEXT = "Naïve to statins.\nBP 120/80."


@pytest.mark.parametrize(
    "attachment",
    [
        {},
        {"data": TEXT.encode().hex()},
        {"data": TEXT.encode().hex().upper()},
        {
            "data": note("n", "\ufeff" + TEXT.replace("\n", "\r\n"))["content"][0]["attachment"][
                "data"
            ]
        },
        {"contentType": "text/plain; charset=ISO-8859-1", "data": TEXT.encode("latin-1").hex()},
    ],
)
def test_notes_decode(store, attachment):
    store.load({"a.json": [patient(), note("n1", TEXT, **attachment)]})
    [document] = store.chart().documents["DocumentReference/n1"]
    assert document.pages == (TEXT,)


@pytest.mark.parametrize(
    ("attachment", "cause"),
    [
        ({"data": None}, "no body"),
        ({"data": "not base64!"}, "not base64"),
        ({"contentType": "application/pdf"}, "damaged"),
        ({"contentType": "image/png"}, "format"),
        ({"contentType": "text/plain; charset=ascii"}, "charset"),
    ],
)
def test_an_attachment_that_cannot_be_read_is_counted(store, attachment, cause):
    report = store.load({"a.json": [patient(), note("n1", TEXT, **attachment)]})
    [document] = store.chart().documents["DocumentReference/n1"]
    assert cause in document.unread
    assert report.unread == {document.unread: 1}
