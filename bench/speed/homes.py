"""The three stores that are timed. They are built once, and each run works on copies."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from bench.speed import clinic
from medgate.cli.search_wiring import fetched_embedder, indexer
from medgate.cli.wiring import Site
from medgate.fhir.resource import encode
from medgate.ingest.importer import import_files

CLINICS = {
    "small": range(clinic.TIMED_PATIENTS),
    "large": range(10_000),
    "long": [clinic.LONG, 0],
}


class RandomVectors:
    """Scattered about a real one, so that a real query finds them as near as it finds notes."""

    def __init__(self, embedder):
        self.name = embedder.name
        self._centre = embedder(["Seen for chest pain and cough. Start metformin, check labs."])[0]

    def __call__(self, texts):
        draws = (np.random.default_rng(crc32(text.encode())) for text in texts)
        rows = [self._centre + draw.normal(0, 0.04, len(self._centre)) for draw in draws]
        return np.array([row / np.linalg.norm(row) for row in rows], np.float16)


def write_records(path, numbers):
    with path.open("wb") as file:
        for resources in (clinic.staff(), *map(clinic.chart, numbers)):
            file.writelines(encode(resource) + b"\n" for resource in resources)
    return path


def built(cache: Path, name: str) -> Path:
    """A build that was cut off goes on where it stopped, and a changed index is caught up."""
    site = Site(cache / name, {})
    if not (imported := site.home / "imported").exists():
        print(f"Building the {name} clinic in {site.home}", file=sys.stderr)
        with TemporaryDirectory() as folder:
            path = write_records(Path(folder) / "records.ndjson", CLINICS[name])
            report = import_files(site.database, site.tenant, "files", [path])
        assert not report.problems, report.problems
        imported.touch()
    worker, vectors = indexer(site, site.tenant), RandomVectors(fetched_embedder(site))
    for chart in worker.index.outdated():
        worker.extract(chart)
    for chart in worker.index.outdated(vectors.name):
        worker.embed(chart, vectors)
    site.database.close()
    return site.home


def copied(cache: Path, name: str, scratch: Path) -> Path:
    return shutil.copytree(built(cache, name), scratch / name)


def forget(home: Path, number: int | None) -> None:
    """Make the next read of one chart, or of all, a first: charts are cached by their handles."""
    change = "UPDATE patients SET handle = lower(hex(randomblob(16))) WHERE tenant = 'default'"
    with closing(sqlite3.connect(home / "medgate.db", timeout=30)) as store, store:
        if number is None:
            store.execute(change)
        else:
            assert store.execute(f"{change} AND id = ?", [clinic.id_of(number)]).rowcount == 1
