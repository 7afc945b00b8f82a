"""Connecting a gateway to a FHIR server, by the real commands, run in this process."""

import base64
import json
from functools import cache
from unittest import mock

from typer.main import get_command
from typer.testing import CliRunner

from medgate.cli.main import app
from medgate.errors import MedGateError
from tests.records import about, note

# The runner would build every command anew for each call.
_built = cache(get_command)


def command(gateway, *arguments, stdin=None):
    """Its output. A refusal is raised with all that was said on stderr."""
    with (
        mock.patch("medgate.cli.wiring.Site", lambda: gateway.site),
        mock.patch("typer.testing._get_command", _built),
    ):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin)
    if isinstance(result.exception, MedGateError):
        raise MedGateError(f"{result.stderr}{result.exception}")
    if result.exception:
        raise result.exception
    return result.stdout


def connect(gateway, server, *options, name="ehr", stdin=None):
    command(gateway, "source", "add", name, "--fhir", server.base, *options, stdin=stdin)
    return gateway


def sync(gateway, *options):
    """The report. Indexing, which is slow and has tests of its own, is left for search to do."""
    with mock.patch("medgate.cli.search_wiring.index_new"):
        return json.loads(command(gateway, "sync", "--json", *options))


def status(gateway):
    return json.loads(command(gateway, "source", "list"))


def chart(gateway, patient_id, caller=None):
    site = gateway.site
    return site.gate.read(caller or site.physician, "test", patient_id, lambda one: one).value


def billing(gateway):
    return gateway.site.administrator("billing", "billing")


def opt_out(patient_id, id="consent-1"):
    """A FHIR Consent that closes the whole chart."""
    scope = {
        "system": "http://terminology.hl7.org/CodeSystem/consentscope",
        "code": "patient-privacy",
    }
    return {
        "resourceType": "Consent",
        "id": id,
        "status": "active",
        "scope": {"coding": [scope]},
        "patient": {"reference": f"Patient/{patient_id}"},
        "provision": {"type": "deny"},
    }


def note_in_binary(id, text, subject="Patient/p1", base=""):
    data = base64.b64encode(text.encode()).decode()
    binary = {
        "resourceType": "Binary",
        "id": f"{id}-body",
        "contentType": "text/plain",
        "data": data,
    }
    content = [{"attachment": {"contentType": "text/plain", "url": f"{base}Binary/{id}-body"}}]
    return [note(id, "", subject=subject) | {"content": content}, binary]


def prescription(id, text, subject="Patient/p1"):
    """A request, and the Medication that it only refers to."""
    drug = {"resourceType": "Medication", "id": f"{id}-drug", "code": {"text": text}}
    refers = {"status": "active", "medicationReference": {"reference": f"Medication/{id}-drug"}}
    return [about("MedicationRequest", id, subject, intent="order", **refers), drug]
