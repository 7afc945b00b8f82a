"""A repository's own table as a source: read at release, never copied, never written."""

import gzip
import json
from decimal import Decimal

import pytest

from medgate.cli.overlay import described
from medgate.errors import InvalidInputError, MedGateError, NotFoundError
from medgate.fhir.resource import decode, encode, key_of
from medgate.ingest.importer import import_files
from medgate.sources.sql_table import SqlTable
from tests.contents import file_bytes, tables_holding
from tests.records import condition, drug, note, patient, result
from tests.repository import Repository, connect
from tests.shared_data import DATA, needs_data
from tests.sources.servers import command, opt_out
from tests.stores import needs_postgres, sqlite_only
from tests.ward import EVERYONE

MARY = "Patient/mary-20b8"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path).add(*EVERYONE)


@pytest.fixture
def sync(gateway, repository):
    sync = connect(gateway, repository)
    assert sync().added == len(EVERYONE)
    return sync


def chart(gateway, patient_id="mary-20b8"):
    site = gateway.site
    return site.gate.read(site.physician, "test", patient_id, lambda chart: chart).value


def said(gateway, patient_id="mary-20b8"):
    found = chart(gateway, patient_id)
    return repr((found.resources, found.documents))


def test_from_the_command_line_to_a_cited_answer_with_no_copy(gateway, repository):
    command(gateway, "source", "add", "iris", "--sql", repository.url, "--preset", "iris")
    command(gateway, "sync", "--no-embed")

    answer = gateway.ask("What was John Smith's ANA?").final
    assert "1:320" in answer["content"]
    assert gateway.get(f"/api/pdf/{answer['citations'][0]['pdf']}").content.startswith(b"%PDF")
    found = gateway.post("/api/search", query="wheeze").json()["results"]
    assert found[0]["document_id"] == "note-2" and "Wheeze is better" in found[0]["content"]

    copies = ("Wheeze is better", b"Wheeze is better".hex(), "resourceType", "%PDF")
    copies += ("Wexford Lane", "Albuterol inhaler", "for eight months. His")
    assert not tables_holding(gateway, *copies)
    assert not [text for text in copies if text.lower().encode() in file_bytes(gateway)]


def test_a_changed_row_is_labelled_anew_with_no_sync(gateway, repository, sync):
    gateway.consent("mary-20b8", deny=("hiv",), purposes=("treatment",))
    assert "Asthma" in said(gateway)
    repository.change(condition("asthma-1", "HIV infection", MARY))
    repository.change(note("note-2", "Cough has gone. HIV viral load is low.", subject=MARY))
    now = said(gateway)
    assert "Cough has gone" in now
    assert not [word for word in ("HIV", "Asthma", "Wheeze") if word in now]


def test_a_deleted_or_moved_row_is_gone_with_no_sync(gateway, repository, sync):
    assert chart(gateway) is chart(gateway)
    repository.set("asthma-1", Deleted=1)
    repository.run(f"DELETE FROM {repository.table} WHERE ResourceId = 'inhaler-1'")
    repository.change(drug("ssri-1", "Sertraline 50 mg", "Patient/garcia-a1"))
    assert sorted(chart(gateway).resources) == [
        "Condition/depression-1",
        "DocumentReference/note-2",
        MARY,
    ]

    report = sync()
    assert (report.deleted, report.updated, report.added) == (2, 1, 0)
    assert "Sertraline" in said(gateway, "garcia-a1")
    assert sync().unchanged == len(EVERYONE) - 2


def test_a_deleted_patient_is_absent_with_no_sync(gateway, repository, sync):
    assert gateway.ask("What does Mary Okonkwo take?").final
    repository.set("mary-20b8", Deleted=1)
    with pytest.raises(NotFoundError):
        chart(gateway)
    assert "Albuterol" not in json.dumps(gateway.ask("What does Mary Okonkwo take?"))


def test_a_new_row_counts_at_once_and_patient_3_is_not_patient_30(gateway, tmp_path):
    repository = Repository(tmp_path).add(patient("3"), patient("30", "Ada"))
    repository.add(condition("old", "Gout", "Patient/30"))
    connect(gateway, repository)()
    assert list(chart(gateway, "3").resources) == ["Patient/3"]
    repository.add(
        condition("new", "Asthma", "Patient/3"), condition("other", "Acne", "Patient/30")
    )
    repository.add(condition("flagged", "Eczema", "Patient/3"), deleted=1)
    assert list(chart(gateway, "3").resources) == ["Condition/new", "Patient/3"]


def test_an_original_that_changed_after_labelling_does_not_leave(gateway, repository, sync):
    whole, charts = chart(gateway, "john-7f3c91"), gateway.site.stored_charts
    original = whole.documents["DocumentReference/labs-1"][0].original
    assert charts.original("default", whole, original).startswith(b"%PDF")
    repository.change(note("labs-1", "Something else", subject="Patient/john-7f3c91"))
    with pytest.raises(NotFoundError):
        charts.original("default", whole, original)


def test_an_unreadable_table_or_row_is_an_error_and_never_a_shorter_chart(
    gateway, repository, sync
):
    chart(gateway)
    repository.set("asthma-1", ResourceString="{Okonkwo")
    with pytest.raises(MedGateError, match="not FHIR"):
        chart(gateway)
    (problem,) = sync().problems
    assert problem.endswith("it is not JSON")
    with pytest.raises(MedGateError, match="not FHIR"):
        chart(gateway)
    repository.run(f"DROP TABLE {repository.table}")
    with pytest.raises(MedGateError, match="could not be read"):
        chart(gateway, "garcia-a1")


def test_of_two_rows_for_one_resource_the_later_version_counts(gateway, tmp_path):
    doses = [
        drug("w", f"Warfarin {dose} mg", meta={"versionId": at})
        for dose, at in ((10, "1"), (1, "2"))
    ]
    sync = connect(gateway, Repository(tmp_path).add(patient(), *doses))
    for _ in range(2):
        assert not sync().problems
        assert "Warfarin 1 mg" in said(gateway, "p1")


def test_a_note_about_nobody_is_not_reference_material(gateway, repository):
    loose = note("loose", "Seen today.")
    del loose["subject"]
    assert connect(gateway, repository.add(loose))().held_back == 1
    assert gateway.site.stored_charts.library("default") == []


def test_a_removed_overlay_serves_nothing(gateway, sync):
    chart(gateway)
    command(gateway, "source", "remove", "repository")
    with pytest.raises(NotFoundError):
        chart(gateway)
    with pytest.raises(InvalidInputError, match="no file can be imported"):
        gateway.load(patient("mary-20b8"), source="repository")


def test_a_sync_that_is_cut_off_leaves_no_chart_without_its_consent(gateway, tmp_path, monkeypatch):
    sync = connect(gateway, Repository(tmp_path).add(patient(), patient("p2"), opt_out("p1")))

    def cut_off(table, pages=SqlTable.pages):
        yield next(pages(table))[:2]
        raise MedGateError("The repository went away.")

    with monkeypatch.context() as patch, pytest.raises(MedGateError, match="went away"):
        patch.setattr(SqlTable, "pages", cut_off)
        sync()
    with pytest.raises(NotFoundError):
        chart(gateway, "p1")
    assert sync().added == 3 and chart(gateway, "p2")


def test_records_that_reach_no_chart_are_reported(gateway, tmp_path):
    astray = condition(subject="urn:uuid:0a1b")
    report = connect(gateway, Repository(tmp_path).add(patient(), astray, note("n", "", url="x")))()
    assert (report.held_back, report.unresolved) == (1, ["urn:uuid:0a1b"])
    assert report.unread == {"it has no body": 1}


def test_an_erased_patients_records_stay_out_however_they_name_them(gateway, tmp_path):
    numbered = patient(identifier=[{"system": "urn:mrn", "value": "8145550193"}])
    by_number = condition(subject="Patient?identifier=urn:mrn|8145550193")
    sync = connect(gateway, Repository(tmp_path).add(numbered, by_number))
    sync()
    assert "Erased 2 records" in command(gateway, "patient", "delete", "p1")
    assert sync().added == 0 and not tables_holding(gateway, "8145550193")


def test_a_wrong_table_or_column_is_named(repository):
    with pytest.raises(InvalidInputError, match="no table fhir"):
        described(repository.url, "iris", "fhir", *[None] * 5)
    with pytest.raises(InvalidInputError, match="no column body"):
        described(repository.url, "iris", None, None, "body", *[None] * 3)


@needs_data
def test_iriss_own_sample_gives_the_charts_that_its_files_do(open_gateway, tmp_path):
    folder = DATA / "fhir" / "synthea-isc-6"
    bundles = (decode(gzip.decompress(file.read_bytes())) for file in sorted(folder.glob("*.gz")))
    listed = [entry["resource"] for one in bundles for entry in one["entry"]]
    rows = {key_of(one): encode(one).decode() for one in listed}
    repository, overlay, files = Repository(tmp_path), open_gateway(), open_gateway(name="files")
    statement = f"INSERT INTO {repository.table} (ID, ResourceString) VALUES (?, ?)"
    repository.run(statement, *enumerate(rows.values()))
    report = connect(overlay, repository)()
    assert not (report.problems or report.held_back or report.unread or report.unresolved)
    import_files(files.site.database, "default", "files", [folder])

    def charts(gateway):
        stored = gateway.site.stored_charts
        found = [stored.chart("default", one) for one in stored.patient_ids("default")]
        notes = [each[0].pages for one in found for each in one.documents.values()]
        return [one.resources for one in found], notes

    resources, notes = charts(overlay)
    assert (resources, notes) == charts(files) and len(resources) == 6 and len(notes) >= 51


@sqlite_only
def test_a_file_is_neither_changed_nor_made(gateway, repository, tmp_path):
    before = repository.file.read_bytes()
    connect(gateway, repository)()
    assert chart(gateway) and repository.file.read_bytes() == before
    with pytest.raises(MedGateError, match="could not be read"):
        described(f"sqlite:///{tmp_path}/typo.db", "iris", *[None] * 6)
    assert not (tmp_path / "typo.db").exists()


@needs_postgres
def test_the_account_can_only_read_and_jsonb_keeps_its_decimals(gateway, repository):
    import psycopg

    with (
        psycopg.connect(repository.url) as reader,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        reader.execute(f"DELETE FROM {repository.table}")
    repository.add(result("k", "Creatinine", Decimal("1.50"), "mg/dL", "2025-01-02", MARY))
    to_jsonb = "ALTER ResourceString TYPE jsonb USING ResourceString::jsonb"
    repository.run(f"ALTER TABLE {repository.table} {to_jsonb}")
    connect(gateway, repository)()
    assert "1.50" in said(gateway)
