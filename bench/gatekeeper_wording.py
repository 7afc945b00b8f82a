"""How often a freely worded request brings a model every fact, through the whole gate.

python -m bench.gatekeeper_wording FHIR_FOLDER REQUESTS_FILE [--every-set] [--no-model] [--misses]
"""

import argparse
import re
from collections import Counter
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.gatekeeper_key import cases_for, missing, raw_charts, requests_in
from medgate.demo import write_clinic
from medgate.ingest.importer import import_files
from tests.gateway import Gateway
from tests.mocks.vendors import Call, MockVendor, Say

DATE_TOKEN = re.compile(r"\[DATE_\d+\]")


def open_charts(gateway, folder):
    """Imports a set. Gives its raw charts, but for those that consent closes."""
    import_files(gateway.site.database, "default", "files", [folder])
    charts = {}
    for patient_id, chart in raw_charts(folder).items():
        if not gateway.ask("allergies", "local", patient_id=patient_id).of("error"):
            charts[patient_id] = chart
    return charts


def reply_to(gateway, vendor, patient_id, query):
    """What the model is sent, and the same with only its date tokens read back."""
    tokens = []

    def repeat_dates(request):
        tokens.extend(set(DATE_TOKEN.findall(request.text)))
        return Say("|".join(["Dates", *tokens]))

    vendor.script(Call("query_gatekeeper", {"query": query}), repeat_dates)
    events = gateway.ask("Please look this up.", vendor.id, patient_id=patient_id)
    dates = dict(zip(tokens, events.final["content"].split("|")[1:], strict=True))
    sent = events.of("gatekeeper_response")[0]["content"]
    return sent, DATE_TOKEN.sub(lambda token: dates[token[0]], sent)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds a folder for each set of FHIR files")
    parser.add_argument("requests", type=Path)
    parser.add_argument("--every-set", action="store_true", help="not only Synthea's")
    parser.add_argument("--no-model", action="store_true", help="with no embedding model")
    parser.add_argument("--misses", action="store_true", help="print each wrong reply")
    options = parser.parse_args()
    asked, wrong, lengths = Counter(), Counter(), []
    with TemporaryDirectory() as scratch, MockVendor("claude") as vendor:
        folders = sorted(options.folder.glob("*/" if options.every_set else "synthea*/"))
        if options.every_set:
            write_clinic(clinic := Path(scratch) / "clinic", date.today())
            folders.append(clinic)
        homes = Path(scratch) / "homes"
        config = '[search]\nmodel = "absent"' if options.no_model else ""
        gateways = {one: Gateway(homes / one.name, vendor.environ, config) for one in folders}
        charts = {folder: open_charts(gateway, folder) for folder, gateway in gateways.items()}
        for folder, cases in cases_for(requests_in(options.requests), charts).items():
            gateway, wrong_before = gateways[folder], wrong.total()
            for patient_id, text, lines in cases:
                sent, reply = reply_to(gateway, vendor, patient_id, text)
                lengths.append(len(sent))
                asked[text] += 1
                if lost := missing(lines, reply):
                    wrong[text] += 1
                    if options.misses:
                        print(f"\nMISS {folder.name} {patient_id}: {text}\n{lost[:3]}\n{reply}\n")
            gateway.close()
            print(f"{folder.name:20}{len(cases) - wrong.total() + wrong_before:4} of {len(cases)}")
    right = asked.total() - wrong.total()
    print(f"right: {right} of {asked.total()} ({right / asked.total():.1%})")
    print(f"requests right on every chart: {len(asked) - len(wrong)} of {len(asked)}")
    print(f"characters: median {median(lengths):.0f}, longest {max(lengths)}")


if __name__ == "__main__":
    main()
