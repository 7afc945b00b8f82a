"""The ways in which a live FHIR server fails."""

import pytest

from medgate.egress import UpstreamError
from tests import ward
from tests.mcp.agents import brokerage
from tests.mocks.fhir_server import FhirServer
from tests.mocks.loopback import Loopback
from tests.sources.servers import (
    chart,
    connect,
    opt_out,
)

JOHN, MARY = "john-7f3c91", "mary-20b8"


@pytest.mark.parametrize("fault", [403, 404, 500, "short", "html", "foreign", "malformed"])
def test_if_consents_cannot_be_read_nothing_leaves(live, server, fault):
    elsewhere = {"patient": {"reference": f"https://inner.invalid/Patient/{MARY}"}}
    bodies = {
        "short": server.bundle([]) | {"total": 1},
        "html": b"<html>Sign in</html>",
        "foreign": server.bundle([{"resource": opt_out(MARY) | elsewhere}]),
        "malformed": server.bundle([{"resource": opt_out(MARY) | {"meta": []}}]),
    }
    reply = (bodies[fault], 200) if fault in bodies else ({}, fault)
    server.fault = lambda path, _, responder: path == "Consent" and not responder.send(*reply)
    with pytest.raises(UpstreamError, match="Consents could not be read"):
        chart(live, MARY)


@pytest.mark.parametrize("features", ["everything", ""])
def test_a_server_that_ignores_parameters_mixes_no_charts(gateway, features):
    with FhirServer(*ward.EVERYONE, opt_out(JOHN), features=features) as server:
        server.ignored, server.page_size = {"patient", "link", "_id"}, 2
        hers = chart(connect(gateway, server), MARY)
    assert hers.resources.keys() == {f"{one['resourceType']}/{one['id']}" for one in ward.MARY}
    assert not hers.incomplete


def test_a_short_result_is_partial_and_one_with_no_total_is_read(live, server):
    entries = [{"resource": one} for one in ward.MARY]
    page = server.bundle(entries)
    server.fault = lambda path, _, responder: "$everything" in path and not responder.send(page)
    del page["total"]
    assert not chart(live, MARY).incomplete
    page["total"] = 120
    with brokerage(live) as broker:
        assert "partial" in broker.agent().data("GetPatientSummary", patientId=MARY)["caveats"][0]
    assert "may be incomplete" in live.ask("Which drugs?", patient_id=MARY).final["content"]


def test_without_everything_each_type_is_searched_and_a_refused_one_is_partial(live, server):
    server.fail("$everything", 403)
    whole = chart(live, MARY)
    assert len(whole.resources) == len(ward.MARY) and not whole.incomplete
    refused = (f"Patient/{MARY}/$everything", "MedicationRequest")
    server.fault = lambda path, _, responder: path in refused and not responder.send({}, 403)
    assert chart(live, MARY).incomplete


def test_a_server_that_is_down_is_an_error(gateway):
    with FhirServer(*ward.MARY) as server:
        connect(gateway, server)
    with pytest.raises(UpstreamError, match="could not be reached"):
        chart(gateway, MARY)
    assert "could not be reached" in gateway.ask("What does Mary Okonkwo take?").error["content"]


def test_retry_after_is_waited_for_unless_it_is_long(live, server):
    server.fail("$everything", 429, times=1, headers={"Retry-After": 1})
    assert chart(live, MARY).patient_id == MARY
    first, second = (one.time for one in server.requests if "$everything" in one.path)
    assert second - first >= 1
    server.fail("$everything", 503, headers={"Retry-After": 3600})
    with pytest.raises(UpstreamError, match="503"):
        chart(live, MARY)


@pytest.mark.parametrize("how", ["next", "redirect", "circle"])
def test_links_lead_neither_to_another_host_nor_round_for_ever(live, server, how):
    with Loopback(lambda request, responder: responder.send({})) as other:
        url = f"{server.base}/Patient/{MARY}/$everything" if how == "circle" else other.url
        page = server.bundle([]) | {"link": [{"relation": "next", "url": url}]}
        reply = ({}, 302, {"Location": url}) if how == "redirect" else (page,)
        server.fault = lambda path, _, responder: "$every" in path and not responder.send(*reply)
        with pytest.raises(UpstreamError, match=r"host|circle"):
            chart(live, MARY)
        assert not other.requests
