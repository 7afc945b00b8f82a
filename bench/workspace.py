"""Times the workspace's routes, on a clinic of 10,000 patients and a chart of 20,000 records.

python bench/workspace.py [HOME]    (a HOME that is given is loaded once, and kept)
"""

import json
import random
import statistics
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.testclient import TestClient

from medgate.cli.wiring import Site
from medgate.ingest.importer import import_files
from medgate.server.app import create_app

PATIENTS, RECORDS_EACH, LARGE_CHART = 10_000, 10, 20_000
SYLLABLES = ["ma", "ri", "an", "jo", "son", "ber", "li", "ka", "to", "vel", "sha", "den"]


def records(draw):
    def name():
        return "".join(draw.choices(SYLLABLES, k=draw.randint(2, 3))).title()

    def day(earliest, days):
        return (date(earliest, 1, 1) + timedelta(draw.randrange(days))).isoformat()

    for number in range(PATIENTS):
        yield {
            "resourceType": "Patient",
            "id": f"p{number}",
            "name": [{"given": [name()], "family": name()}],
            "birthDate": day(1935, 30_000),
            "identifier": [{"system": "urn:mrn", "value": str(4_000_000 + number * 37)}],
        }
        for place in range(RECORDS_EACH if number else LARGE_CHART):
            yield {
                "resourceType": "Observation",
                "id": f"p{number}-{place}",
                "status": "final",
                "subject": {"reference": f"Patient/p{number}"},
                "category": [{"coding": [{"code": "laboratory"}]}],
                "code": {"text": f"Analyte {place % 100}"},
                "effectiveDateTime": day(2010, 5000),
                "valueQuantity": {"value": draw.randrange(200), "unit": "mg/dL"},
                "referenceRange": [{"low": {"value": 20}, "high": {"value": 180}}],
            }


def main(home):
    site = Site(home, {})
    if site.gate.parts.charts.chart(site.tenant, "p1") is None:
        path = home / "clinic.ndjson"
        path.write_text("\n".join(map(json.dumps, records(random.Random(1)))))
        import_files(site.database, site.tenant, "files", [path])
        path.unlink()
    key = site.credentials.issue("key", site.physician)
    client = TestClient(create_app(site.services), headers={"Authorization": f"Bearer {key}"})
    client.get("/api/chart/banner", params={"patient_id": "p1"})

    def timed(label, method, path, **request):
        took = []
        for _ in range(6):
            began = time.process_time()
            response = client.request(method, f"/api/{path}", **request).raise_for_status()
            took.append(1000 * (time.process_time() - began))
        print(f"{label:28} {took[0]:8.0f} {statistics.median(took[1:]):8.0f}")
        return response

    print(f"{'CPU milliseconds':28} {'first':>8} {'again':>8}")
    for query in ("", "m", "mar", "mari son", "1980", "40012"):
        timed(f"search {query!r}", "POST", "patients/search", json={"query": query})
    large = {"patient_id": "p0"}
    timed("banner", "GET", "chart/banner", params=large)
    timed("timeline", "GET", "chart/timeline", params=large)
    trend_id = timed("trends", "GET", "chart/trends", params=large).json()["trends"][0]["id"]
    timed("one trend", "GET", "chart/trend", params=large | {"trend_id": trend_id})
    timed("graph", "GET", "graph", params=large)
    timed("ask", "POST", "query", json=large | {"message": "Analyte 7"})
    listed = timed("conversations", "GET", "conversations").json()["conversations"]
    timed("reopen", "GET", f"conversations/{listed[0]['id']}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if sys.argv[1:] else folder))
