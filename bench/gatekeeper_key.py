"""The answer key for freely worded requests, worked out from the raw FHIR alone.

A key is a verb and a pattern for names, such as `last a1c`. It gives the lines that a reply must
hold, each as texts that must stand together, or none if the chart has nothing of the kind. It may
end in a span of years (`@2019-2021`), the past so many years (`@10`), or the last visit (`@visit`).
Nothing here imports MedGate.
"""

import gzip
import json
import random
import re
from collections import defaultdict
from datetime import date
from itertools import chain

DATES = "effectiveDateTime performedDateTime occurrenceDateTime onsetDateTime authoredOn"
PERIODS = "effectivePeriod performedPeriod period"
NAMES = "code medicationCodeableConcept medicationReference vaccineCode type description"
LONGEST_TREND = 8
SETS_EACH = 3


def raw_charts(folder):
    """By patient id and then by resource type, the resources as the files have them."""
    entries = []
    for path in sorted(folder.glob("*json*")):
        text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
        for line in text.splitlines() if ".ndjson" in path.name else [text]:
            parsed = json.loads(line, parse_float=str)
            is_bundle = parsed["resourceType"] == "Bundle"
            entries += parsed.get("entry", []) if is_bundle else [{"resource": parsed}]
    ids = {entry.get("fullUrl"): entry.get("resource", {}).get("id") for entry in entries}
    charts = defaultdict(lambda: defaultdict(list))
    for found in (entry["resource"] for entry in entries if "resource" in entry):
        subject = found.get("subject", found.get("patient"))
        owner = subject.get("reference", "") if isinstance(subject, dict) else ""
        owner = ids.get(owner) or owner.removeprefix("Patient/")
        owner = found.get("id") if found["resourceType"] == "Patient" else owner
        charts[owner][found["resourceType"]].append(found)
    return {owner: chart for owner, chart in charts.items() if owner and chart["Patient"]}


def called(concept):
    concept = concept[0] if isinstance(concept, list) else concept
    if not isinstance(concept, dict):
        return concept or ""
    coding = concept.get("coding", [{}])[0]
    written = concept.get("text") or concept.get("display") or coding.get("display", "")
    return written.split(" (")[0].strip()


def name(found):
    return next((called(found[field]) for field in NAMES.split() if field in found), "")


def when(found):
    written = [found.get(field) for field in DATES.split()]
    written += [found.get(field, {}).get("start") for field in PERIODS.split()]
    return next(filter(None, written), "")


def day(found):
    return when(found)[:10]


def status(found):
    return found.get("clinicalStatus", {}).get("coding", [{}])[0].get("code") or found.get("status")


def value(result):
    parts = {
        coding.get("code"): part.get("valueQuantity", {}).get("value")
        for part in result.get("component", [])
        for coding in part["code"].get("coding", [])
    }
    if parts.get("8480-6") and parts.get("8462-4"):
        return f"{parts['8480-6']}/{parts['8462-4']}"
    written = result.get("valueQuantity", {}).get("value", result.get("valueString"))
    return called(result.get("valueCodeableConcept")) if written is None else str(written)


def days_of(chart, span):
    """The first and the last day."""
    if span == "visit":
        return (max(map(day, chart["Encounter"]), default="none"),) * 2
    if "-" in span:
        return f"{span[:4]}-01-01", f"{span[5:]}-12-31"
    today = date.today()
    return (f"{today.year - int(span)}{str(today)[4:]}", str(today)) if span else ("", "9999")


def expected(chart, key):
    key, _, span = key.partition(" @")
    verb, _, pattern = key.partition(" ")
    start, end = days_of(chart, span)

    def named(kind, *statuses):
        """Newest first."""
        return [
            found
            for found in sorted(chart[kind], key=when, reverse=True)
            if re.search(pattern or ".", name(found), re.IGNORECASE)
            and start <= day(found) <= end
            and "entered-in-error" not in json.dumps(found)
            and (not statuses or status(found) in statuses)
        ]

    def latest_of_each(kind):
        dated = [found for found in named(kind, "completed") if day(found)]
        return list({name(found): [name(found), day(found)] for found in dated[::-1]}.values())

    def within(kind, field, *inner):
        found = [part for whole in named(kind) for part in whole.get(field, [])]
        for step in inner:
            found = [part[step] for part in found if step in part]
        return [[called(part)] for part in found if called(part)]

    def results():
        return [found for found in named("Observation") if value(found) and day(found)]

    def visits():
        return [
            found
            for found in sorted(chart["Encounter"], key=when, reverse=True)
            if day(found) and status(found) == "finished" and start <= day(found) <= end
            if pattern in ("", found["class"].get("code"))
        ]

    def numbers():
        written = [value(found) for found in results()]
        return [text for text in written if re.fullmatch(r"[\d.]+", text)]

    drugs = "MedicationRequest"
    answers = {
        "last": lambda: [[value(found), day(found)] for found in results()[:1]],
        "first": lambda: [[value(found), day(found)] for found in results()[1:][-1:]],
        "each": lambda: [[value(found)] for found in results()[:LONGEST_TREND] if results()[1:]],
        "max": lambda: [[max(numbers(), key=float)]] if numbers()[1:] else [],
        "min": lambda: [[min(numbers(), key=float)]] if numbers()[1:] else [],
        "flagged": lambda: [
            [value(found)]
            for found in {name(found): found for found in results()[::-1]}.values()
            if re.search('"(H|L|HH|LL|A)"', json.dumps(found.get("interpretation")))
        ],
        "active": lambda: [[name(found), "active"] for found in named(drugs, "active")],
        "stopped": lambda: [[name(found)] for found in named(drugs, "stopped", "completed")],
        "drug": lambda: [[name(found)] for found in named(drugs)],
        "started": lambda: [[name(found), day(found)] for found in named(drugs)[-1:]],
        "dose": lambda: [
            [name(found), found["dosageInstruction"][0]["text"]]
            for found in named(drugs, "active")[:1]
            if "text" in found.get("dosageInstruction", [{}])[0]
        ],
        "problems": lambda: [[name(found), "active"] for found in named("Condition", "active")],
        "resolved": lambda: [[name(found)] for found in named("Condition", "resolved")],
        "problem": lambda: [[name(found)] for found in named("Condition")],
        "onset": lambda: [[name(found), day(found)] for found in named("Condition")[-1:]],
        "done": lambda: latest_of_each("Procedure"),
        "vaccine": lambda: latest_of_each("Immunization"),
        "allergy": lambda: [[name(found)] for found in named("AllergyIntolerance")],
        "reaction": lambda: within("AllergyIntolerance", "reaction", "manifestation"),
        "relatives": lambda: [
            [called(illness["code"])]
            for relative in chart["FamilyMemberHistory"]
            for illness in relative.get("condition", [])
            if re.search(pattern, called(illness["code"]), re.IGNORECASE)
        ],
        "device": lambda: [[name(found)] for found in named("Device")],
        "order": lambda: [[name(found)] for found in named("ServiceRequest")],
        "plan": lambda: [
            [called(found["category"][-1])]
            for found in chart["CarePlan"]
            if status(found) == "active" or pattern
            if re.search(pattern, called(found["category"][-1]), re.IGNORECASE)
        ],
        "encounter": lambda: [[name(found), day(found)] for found in named("Encounter")[:1]],
        "reason": lambda: [
            [name(found), called(found["reasonReference"])]
            for found in named(drugs)[:1]
            if "reasonReference" in found and called(found["reasonReference"])
        ],
        "goal": lambda: [[name(found)] for found in named("Goal")],
        "conclusion": lambda: [
            [found["conclusion"][:30]]
            for found in named("DiagnosticReport")[:1]
            if "conclusion" in found
        ],
        "visit": lambda: [[day(found)] for found in visits()[:1]],
        "complaint": lambda: [
            [called(found["reasonCode"])] for found in visits()[:1] if "reasonCode" in found
        ],
        "cause": lambda: within("Encounter", "reasonCode"),
    }
    return answers[verb]()


def requests_in(path):
    lines = [line for line in path.read_text().splitlines() if line and line[0] != "#"]
    return [(text, keys.split("; ")) for text, keys in (line.split(" => ") for line in lines)]


def cases_for(requests, charts):
    """Each request for one patient in each of up to three sets that hold all that it asks for."""
    cases = {folder: [] for folder in charts}
    for text, keys in requests:
        chance, found = random.Random(text), []
        for folder, patients in charts.items():
            for patient_id in chance.sample(sorted(patients), len(patients)):
                if all(answers := [expected(patients[patient_id], key) for key in keys]):
                    born = patients[patient_id]["Patient"][0].get("birthDate")
                    lines = [[part for part in line if part != born] for line in chain(*answers)]
                    found.append((folder, (patient_id, text, lines)))
                    break
        for folder, case in chance.sample(found, min(SETS_EACH, len(found))):
            cases[folder].append(case)
    return cases


def missing(lines, reply):
    def holds(line, wanted):
        return re.search(rf"(?<![\w.]){re.escape(wanted)}(?!\d|\.\d)", line) or not wanted

    return [
        together
        for together in lines
        if not any(all(holds(line, wanted) for wanted in together) for line in reply.splitlines())
    ]
