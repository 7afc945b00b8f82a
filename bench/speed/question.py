"""A question in which a model asks for records three times, beside Presidio's scan of its text."""

import json
import subprocess
import time
from pathlib import Path
from statistics import mean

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
    first, again, sent = [], [], []
    with TimedVendor("claude") as vendor, serving(run.homes["large"], **vendor.environ) as server:
        _ask(server, vendor, Patient.numbered(0))
        for _ in range(PATIENTS):
            forget(run.homes["large"], number := next(run.patients))
            first.append(_ask(server, vendor, Patient.numbered(number)))
            again.append(_ask(server, vendor, Patient.numbered(number)))
            sent.append([_texts(request) for request in vendor.requests[-1 - len(REQUESTS) :]])
    heading("A three-round question", "Characters", "ms", "MedGate's share, first / again")
    row("MedGate, first / again", "", f"{rounded(mean(first))} / {rounded(mean(again))}", "")
    if not run.presidio:
        row("Presidio is left out: see --presidio", "", "", "")
        return
    scans = {
        "each request's messages": [text for one in sent for texts in one for text in texts],
        "each message once": [text for one in sent for text in one[-1]],
    }
    for name, texts in scans.items():
        scan = _presidio_seconds(run.presidio, texts) * 1000 / PATIENTS
        shares = f"{mean(first) / scan:.2f} / {mean(again) / scan:.2f}"
        row(f"Presidio, {name}", f"{sum(map(len, texts)) // PATIENTS:,}", rounded(scan), shares)
        run.judge(f"A first question to Presidio's scan of {name}", mean(first) / scan, 0.25)


def _texts(request):
    """The question and the records. The fixed instructions and the tools' schemas are left out."""
    [message] = request.json["messages"][0]["content"]
    return [message["text"], *request.tool_results]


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
