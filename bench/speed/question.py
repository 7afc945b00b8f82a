"""A question in which a model asks for records three times, beside Presidio's scan of its text."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

from bench.speed.homes import forget
from bench.speed.server import serving
from bench.speed.timing import Patient, heading, milliseconds, rounded, row
from tests.mocks.vendors import Call, MockVendor, Say

PATIENTS = 15
REQUESTS = (
    "conditions and current medications",
    "abnormal results, and the creatinine trend",
    "what the notes say of breathing, swelling and chest pain",
)
ANSWER = "[PATIENT_1] has several conditions [REF_1], and the results [REF_2] call for review. " * 5


class TimedVendor(MockVendor):
    milliseconds = 0

    def respond(self, request, responder):
        """By the thread's own clock, since the gateway works on each chunk as it comes."""
        started = time.thread_time()
        super().respond(request, responder)
        self.milliseconds += (time.thread_time() - started) * 1000


def question(run):
    first, again, texts = [], [], []
    with TimedVendor("claude") as vendor, serving(run.homes["large"], **vendor.environ) as server:
        _ask(server, vendor, Patient.numbered(0))
        for _ in range(PATIENTS):
            forget(run.homes["large"], number := next(run.patients))
            first.append(_ask(server, vendor, Patient.numbered(number)))
            again.append(_ask(server, vendor, Patient.numbered(number)))
            last = vendor.requests[-1]
            [message, *_] = last.json["messages"][0]["content"]
            texts += [message["text"], *last.tool_results]
    assert len(texts) == PATIENTS * (1 + len(REQUESTS))
    heading(f"A three-round question, {sum(map(len, texts)) // PATIENTS:,} characters out", "ms")
    times = {"a chart's first": median(first), "again": median(again)}
    for name, took in times.items():
        row(f"MedGate, {name}", rounded(took))
    if run.presidio:
        scan = _presidio_seconds(run.presidio, texts) * 1000 / PATIENTS
        row("Presidio's scan", rounded(scan))
        for name, took in times.items():
            run.judge(f"A three-round question ({name}) to Presidio's scan", took / scan, 0.25)
    else:
        row("Presidio's scan", "left out: see --presidio")


def _ask(server, vendor, patient):
    vendor.script(*(Call("query_gatekeeper", {"query": one}) for one in REQUESTS))
    vendor.script(Say([f"{word} " for word in ANSWER.split()]))
    vendor.milliseconds = 0
    message = f"{patient.name} is short of breath and has swollen ankles. What should I look for?"
    return milliseconds(lambda: server.ask(message, model=vendor.id)) - vendor.milliseconds


def _presidio_seconds(python, texts):
    script = Path(__file__).parents[1] / "deid_presidio.py"
    scanned = subprocess.check_output([python, script], input=json.dumps(texts).encode())
    return json.loads(scanned)["seconds"]
