"""The commands that work through many records. Their rates are what a site is sized by."""

import sqlite3
from base64 import b64decode
from contextlib import closing
from typing import NamedTuple

from bench.speed import clinic
from bench.speed.commands import medgate
from bench.speed.timing import heading, rounded, row
from medgate.fhir.resource import encode


class Job(NamedTuple):
    name: str
    unit: str
    """What it is given: `resources` are those that are not notes."""
    patients: tuple[int, int]
    command: str


# Each works on the store that those before it have left.
JOBS = [
    Job("import", "resources", (1, 100), "import {input} --no-embed"),
    Job("import, with extraction", "notes", (1, 25), "import {input} --no-embed"),
    Job("index: embedding", "notes", (1, 25), "index"),
    Job("export, for research", "charts", (1, 100), "export --role=research --purpose=research"),
    Job("label", "resources", (1, 100), "label {input}"),
    Job("deid", "texts", (1, 100), "deid --jsonl {input}"),
    Job("extract", "texts", (1, 100), "extract --jsonl {input}"),
]
UPKEEP = ("doctor", "backup {home}-backup")


def bulk(run):
    """A rate is of the difference between the two runs, so it leaves out starting up."""
    scratch = run.homes["small"].parent
    heading("CLI", "Input", "Seconds", "Peak MB", "A CPU-second", "Bytes stored for each")
    for job in JOBS:
        homes = [scratch / "few", scratch / "many"]
        few, many = (_measured(job, *one) for one in zip(homes, job.patients, strict=True))
        count, cpu_seconds, stored = (b - a for a, b in zip(few[:3], many[:3], strict=True))
        each = rounded(stored / count) if job.command.startswith(("import", "index")) else ""
        counts = f"{few[0]:,} / {many[0]:,} {job.unit}"
        row(job.name, counts, *_cells(few[3], many[3]), rounded(count / cpu_seconds), each)
    for command in UPKEEP:
        homes = [run.homes["small"], run.homes["large"]]
        usages = (medgate(home, *_words(command, home=home)) for home in homes)
        row(command.split()[0], "100 / 10,000 patients", *_cells(*usages), "", "")


def _measured(job, home, patients):
    given, before = _input(job.unit, patients), _stored_bytes(home)
    (path := home.with_suffix(".ndjson")).write_bytes(b"\n".join(map(encode, given)))
    usage = medgate(home, *_words(job.command, input=path))
    return len(given), usage.cpu_seconds, _stored_bytes(home) - before, usage


def _input(unit, patients):
    records = [one for number in range(patients) for one in clinic.chart(number)]
    notes = [one for one in records if "content" in one]
    texts = (b64decode(one["content"][0]["attachment"]["data"]).decode() for one in notes)
    return {
        "resources": [*clinic.staff(), *(one for one in records if "content" not in one)],
        "notes": notes,
        "texts": [{"id": str(number), "text": text} for number, text in enumerate(texts)],
        "charts": [one for one in records if one["resourceType"] == "Patient"],
    }[unit]


def _words(command, **paths):
    return [word.format(**paths) for word in command.split()]


def _cells(few, many):
    return f"{rounded(few.seconds)} / {rounded(many.seconds)}", f"{few.peak} / {many.peak}"


def _stored_bytes(home):
    if not (path := home / "medgate.db").exists():
        return 0
    with closing(sqlite3.connect(path)) as store:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return store.execute(size).fetchone()[0]
