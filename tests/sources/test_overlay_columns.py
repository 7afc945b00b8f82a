"""Repositories that are not laid out as IRIS is."""

from contextlib import closing
from uuid import UUID

import pytest

from medgate.errors import MedGateError
from medgate.fhir.resource import encode
from medgate.sources.sql_table import Layout, SqlTable
from tests.records import condition, patient
from tests.repository import Repository
from tests.sources.servers import chart, command, sync
from tests.stores import SERVER

RECORDS = [patient(), condition(), condition("c2", "Gout")]


def repository_of(folder, columns, *rows):
    """Its table has the columns `id`, `body`, and those given."""
    repository = Repository(folder, f"id {columns}, body TEXT")
    marks = ", ".join("?" * len(rows[0]))
    repository.run(f"INSERT INTO {repository.table} VALUES ({marks}, ?)", *_with_bodies(rows))
    return repository


def _with_bodies(rows):
    return [(*row, encode(one).decode()) for row, one in zip(rows, RECORDS, strict=False)]


def add(gateway, repository, *options, key="id", resource="body"):
    layout = ("--table=HSFHIR_X0001_R.Rsrc", "--key-column", key, "--resource-column", resource)
    command(gateway, "source", "add", "ehr", "--sql", repository.url, *layout, *options)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("TEXT PRIMARY KEY", ["b", "B", "a b"]),
        ("CHAR(4)", ["10", "9", "09"]),
        ("UUID", [str(UUID(int=number << 100 | 15)) for number in (3, 1, 2)]),
        ("NUMERIC(20)", [2**40, 2, 1]),
        ("BIGINT" if SERVER else "", [2**40, 2, 1]),
    ],
)
def test_a_key_may_be_text_a_uuid_or_a_number(gateway, tmp_path, monkeypatch, kind, keys):
    monkeypatch.setattr("medgate.sources.sql_table._ROWS_PER_PAGE", 1)
    repository = repository_of(tmp_path, kind, *zip(keys))
    add(gateway, repository)
    assert sync(gateway)["added"] == len(chart(gateway, "p1").resources) == 3
    repository.run(f"DELETE FROM {repository.table} WHERE id = ?", [keys[2]])
    assert len(chart(gateway, "p1").resources) == 2 and sync(gateway)["deleted"] == 1


@pytest.mark.parametrize(
    ("kind", "kept", "deleted"),
    [
        ("BOOLEAN", False, True),
        ("CHAR(1)", "N", "Y"),
        ("TEXT", "false", "TRUE"),
        ("TIMESTAMP", None, "2025-01-02 03:04:05"),
    ],
)
def test_a_deletion_may_be_marked_in_any_usual_way(tmp_path, kind, kept, deleted):
    repository = repository_of(
        tmp_path, f"INTEGER, gone {kind}", (1, kept), (2, deleted), (3, None)
    )
    layout = Layout("HSFHIR_X0001_R.Rsrc", "id", "body", "gone")
    with closing(SqlTable(repository.url, layout)) as table:
        assert [row.locator for page in table.pages() for row in page] == ["1", "3"]


def test_a_patient_column_need_not_be_text(tmp_path):
    repository = repository_of(tmp_path, "INTEGER, who INTEGER", (1, 7), (2, 7), (3, 8))
    layout = Layout("HSFHIR_X0001_R.Rsrc", "id", "body", patient="who")
    with closing(SqlTable(repository.url, layout)) as table:
        assert [row.locator for row in table.added("1", ["7"])] == ["2"]


@pytest.mark.parametrize("third", ["2", None])
def test_a_key_that_is_not_unique_is_refused_and_loses_no_record(gateway, tmp_path, third):
    repository = repository_of(tmp_path, "TEXT", ["1"], ["2"], ["3"])
    add(gateway, repository)
    repository.run(f"UPDATE {repository.table} SET id = ? WHERE id = '3'", [third])
    for attempt in (sync, lambda gateway: add(gateway, repository, "--replace")):
        with pytest.raises(MedGateError, match="id is empty or the same in some rows"):
            attempt(gateway)


def test_the_key_can_be_changed_and_a_wrong_column_is_refused(gateway, tmp_path):
    rows = ("a", 1), ("b", 2), ("c", 3)
    repository = repository_of(tmp_path, "TEXT, number INTEGER", *rows)
    with pytest.raises(MedGateError, match="number holds no FHIR JSON"):
        add(gateway, repository, resource="number")
    add(gateway, repository, "--patient-column=body")
    sync(gateway)
    add(gateway, repository, "--patient-column=body", "--replace", key="number")
    sync(gateway)
    assert len(chart(gateway, "p1").resources) == 3


def test_no_part_of_a_password_is_taken_for_a_host(gateway):
    url = "postgresql://reader:hunter@2@127.0.0.1/fhir"
    with pytest.raises(MedGateError, match=r"^Give a password that holds an @ with --secret-file"):
        command(gateway, "source", "add", "ehr", "--sql", url, "--preset=iris")
