import json

import pytest
from typer.testing import CliRunner

from medgate.cli.main import app
from medgate.errors import InvalidInputError

NOTE = "Mrs Zoë Kowalczyk, MRN 4471902, takes 5 mg\r\n"
MASKED = "Mrs [PATIENT_1], MRN [MRN_1], takes 5 mg\r\n"


@pytest.fixture
def deid(tmp_path):
    def run(*arguments, stdin=None):
        environ = {"MEDGATE_HOME": str(tmp_path / "home")}
        return CliRunner().invoke(app, ["deid", *map(str, arguments)], input=stdin, env=environ)

    return run


def test_text_standard_input_and_a_file_with_a_byte_order_mark_agree(deid, tmp_path):
    (tmp_path / "note.txt").write_bytes(NOTE.encode("utf-8-sig"))
    assert deid(tmp_path / "note.txt").stdout_bytes == MASKED.encode()
    assert deid(stdin=NOTE.encode()).stdout_bytes == MASKED.encode()
    assert deid("--text", NOTE.strip()).stdout.strip() == MASKED.strip()


def test_lines_give_spans_into_the_input_and_a_bad_one_is_named(deid):
    lines = [json.dumps({"id": "a", "text": "😀 MRN 4471902"}), "", '{"id": 2}', '{"text": ""}']
    result = deid("--jsonl", stdin="\n".join(lines))
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"id": "a", "text": "😀 MRN [MRN_1]", "spans": [{"start": 6, "end": 13, "type": "MRN"}]},
        {"id": None, "text": "", "spans": []},
    ]
    assert "line 3: Object missing required field `text`" in result.stderr
    assert result.exit_code == 1


def test_a_folder_s_copies_are_numbered_and_a_bad_file_is_skipped(deid, tmp_path):
    notes, output = tmp_path / "notes", tmp_path / "masked"
    (notes / "old").mkdir(parents=True)
    (notes / "old" / "kowalczyk.txt").write_bytes(NOTE.encode())
    (notes / "wide.txt").write_bytes("Mrs Kowalczyk, Zürich".encode("cp1252"))
    result = deid(notes, "--output", output)
    assert {path.name: path.read_bytes() for path in output.iterdir()} == {
        "00001.txt": MASKED.encode()
    }
    assert "wide.txt\tskipped: it is not UTF-8" in result.stdout
    assert result.exit_code == 1
    assert "not empty" in str(deid(notes, "--output", output).exception)


def test_the_site_s_lists_apply(deid, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "config.toml").write_text('[deid]\nplaces = ["Blue Corridor"]')
    assert deid("--text", "on the blue corridor").stdout == "on the [LOCATION_1]\n"


def test_scoring_counts_misses_and_lost_words(deid, tmp_path):
    spans = [{"start": 4, "end": 11, "type": "MRN"}, {"start": 13, "end": 18, "type": "PET"}]
    notes = [
        {"id": "a", "text": "MRN 4471902, cough", "spans": spans},
        {"id": "b", "text": "seen by Dr Achebe", "spans": []},
    ]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, notes)))
    assert json.loads(deid("--score", tmp_path / "gold.jsonl", "--misses").stdout) == {
        "identifiers": 2,
        "recall": 50,
        "other_words_masked": 25,
        "clean_texts_altered": 100,
        "recall_by_type": {"MRN": 100, "PET": 0},
        "misses": [["a", "PET", "cough"]],
        "lost_words": {"Achebe": 1},
    }
    assert "Achebe" not in deid("--score", tmp_path / "gold.jsonl").stdout


@pytest.mark.parametrize(
    "arguments", [["missing.txt"], ["."], ["--text", "a", "--jsonl"], ["--misses"]]
)
def test_a_wrong_call_is_refused(deid, arguments):
    assert isinstance(deid(*arguments).exception, InvalidInputError)
