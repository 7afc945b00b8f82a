import json

import pytest

from medgate.ingest.importer import import_files
from medgate.store.charts import StoredCharts
from tests.stores import open_database


class Store:
    def __init__(self, folder):
        self.folder = folder
        self.database = open_database(folder)
        self.charts = StoredCharts(self.database)
        self.imports = 0

    def load(self, files, source="files", tenant="default"):
        """Import a folder of files, each given as bytes, text or a JSON value."""
        self.imports += 1
        folder = self.folder / f"import-{self.imports}"
        folder.mkdir()
        for name, content in files.items():
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return import_files(self.database, tenant, source, [folder])

    def chart(self, patient_id="p1", tenant="default"):
        return self.charts.chart(tenant, patient_id)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    yield store
    store.database.close()
