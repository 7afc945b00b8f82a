"""Charts for tests, made by the real importer and store."""

import tempfile
from pathlib import Path

from medgate.fhir.resource import encode
from medgate.ingest.importer import import_files
from medgate.store.charts import StoredCharts
from tests.stores import open_database


def charts_in(path, source="files"):
    """Every patient's chart in a file or folder, then its reference material if it has any."""
    with tempfile.TemporaryDirectory() as folder:
        database = open_database(folder)
        report = import_files(database, "default", source, [Path(path)])
        assert not report.problems, report.problems
        store = StoredCharts(database)
        charts = [store.chart("default", patient_id) for patient_id in store.patient_ids("default")]
        charts += store.library("default")
        database.close()
    return charts


def chart_of(*resources):
    """The first chart that these resources make."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "records.ndjson"
        path.write_bytes(b"\n".join(map(encode, resources)))
        return charts_in(path)[0]
