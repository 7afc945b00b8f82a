"""Times the portal's audit search on a long log, in CPU seconds.

    python bench/portal.py [--rows 1000000] [--keep FOLDER]

The log is a valid chain, written in bulk: 500 callers and 20,000 patients over a year.
"""

import argparse
import random
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from sqlalchemy import insert

from medgate.audit.browsing import Filter
from medgate.audit.event import Event
from medgate.cli.wiring import Site
from medgate.policy.caller import Caller
from medgate.store.tables import audit_heads, audit_patients, audit_rows

START = datetime(2025, 1, 1, tzinfo=UTC)
PAGE, BATCH = 50, 20_000
SEARCHES = {
    "the newest page": Filter(),
    "one patient": Filter(patient_id="patient-77"),
    "one day, half a year back": Filter(since=START + timedelta(180), until=START + timedelta(181)),
    "one caller": Filter(subject="agent-123"),
    "refusals": Filter(kind="refusal"),
    "a caller who is in no row": Filter(subject="nobody"),
    "a result that no row has": Filter(kind="failure"),
    "the rarest kind, administration": Filter(kind="administration"),
    "an audit id that is in no row": Filter(audit_id=str(uuid.uuid4())),
}


def write_log(site, count):
    draw, key, mac = random.Random(1), site.audit.signers()[-1], ""
    for first in range(1, count + 1, BATCH):
        rows, about = [], []
        for sequence in range(first, min(first + BATCH, count + 1)):
            caller = Caller(
                "default", f"agent-{draw.randrange(500)}", "billing", ("billing",), "trusted"
            )
            event = Event.by(
                caller, "mcp.GetPatientSummary", "deny" if draw.random() < 0.01 else "filter"
            )
            event.id, event.sequence = str(uuid.UUID(int=draw.getrandbits(128))), sequence
            event.time = (START + timedelta(365 * sequence / count)).isoformat("T", "milliseconds")
            event.patients = [f"patient-{draw.randrange(20_000)}"]
            event.rules = ["billing-patient", "billing-records"]
            event.withheld = {"Observation: policy": 212, "MedicationRequest: policy": 9}
            event.fields_removed = ["Patient.address.city", "Patient.address.line"]
            entry = msgspec.json.encode(event).decode()
            mac = key.chain(mac, entry)
            place = {"tenant": "default", "sequence": sequence}
            rows.append(place | {"entry": entry, "mac": mac})
            about.append(place | {"patient_id": event.patients[0]})
        with site.database.writing() as connection:
            connection.execute(insert(audit_rows), rows)
            connection.execute(insert(audit_patients), about)
    with site.database.writing() as connection:
        connection.execute(insert(audit_heads), place | {"mac": mac})


def full_page(site, wanted):
    """As the web app does: ask until the page is full or the log ends."""
    found, before = 0, None
    while found < PAGE:
        page, _ = site.oversight.browse(site.administrator(), wanted, before, PAGE - found)
        found += len(page.events)
        if (before := page.before) is None:
            break
    return found


def timed(name, work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    print(f"{time.process_time() - started:8.3f} s  {name}: {result:,} rows")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a home to write the log in, or to reuse")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(arguments.keep or Path(folder))
        if not site.audit.head("default"):
            write_log(site, arguments.rows)
        full_page(site, Filter())
        for name, wanted in SEARCHES.items():
            timed(name, full_page, site, wanted)
        timed("verifying the log", site.oversight.verify, site.administrator())


if __name__ == "__main__":
    main()
