"""Search of all patients, with more of them than are ever read whole."""

import json

import pytest

from medgate.cli.search_wiring import index_new
from medgate.deid import Tokens
from tests.gateway import Gateway
from tests.records import note, patient
from tests.search.library import found, search

RESEARCH = ("research", "research", "external")


def person(id, text, family="Okafor", date="2025-03-04"):
    return patient(id, "Imre", family), note(f"of-{id}", text, date, f"Patient/{id}")


@pytest.fixture(scope="module")
def hospital(tmp_path_factory, encoder):
    """The hidden come first, and match better than anyone who may be seen."""
    people = [person(f"closed{at}", "Gout.\n\nGout again.\n\nTummy.") for at in range(35)]
    people += [person(f"cut{at}", "Has schizophrenia.\n\nKnee is fine.") for at in range(35)]
    people += [person(f"plain{at}", f"Seen on day {at} with a cough.") for at in range(35)]
    people += [
        person("open", "Some gout, and a sore tummy while in the garden."),
        person("frank", "Schizophrenia is stable."),
        person("early", "A cough.", date="2001-01-01"),
        person("named", "Mr Halloran is well.", "Halloran"),
    ]
    article = note("article", "Gout is the commonest arthritis of men.")
    del article["subject"]
    gateway = Gateway(tmp_path_factory.mktemp("hospital"), config=encoder)
    gateway.load(*(one for pair in people for one in pair), article)
    index_new(gateway.site, embed=True)
    for at in range(35):
        gateway.consent(f"closed{at}", deny_all=True)
        gateway.consent(f"cut{at}", deny=("mental-health",))
    yield gateway
    gateway.close()


def test_hidden_charts_and_passages_crowd_out_no_one(hospital):
    assert found(hospital, "gout", None, scope="patients") == ["of-open"]
    assert found(hospital, "stomach", None) == ["of-open"]
    assert found(hospital, "schizophrenia", None) == ["of-frank"]


def test_the_audit_row_names_only_the_patients_released(hospital):
    found(hospital, "gout", None)
    assert (hospital.audit()[-1].action, hospital.audit()[-1].patients) == ("search", ["open"])
    assert "gout" not in repr(hospital.audit()[-1]).lower()


def test_reference_material_is_marked_and_only_in_a_search_of_everything(hospital):
    results = search(hospital, "gout", None)["results"]
    marks = {one["document_id"]: one["metadata"]["reference_material"] for one in results}
    assert marks == {"article": True, "of-open": False}
    assert found(hospital, "gout", None, scope="reference") == ["article"]
    assert found(hospital, "gout", "open") == ["of-open"]


def test_few_charts_are_read(hospital, monkeypatch):
    charts, read = hospital.site.gate.parts.charts, set()
    chart = charts.chart
    monkeypatch.setattr(charts, "chart", lambda tenant, id: read.add(id) or chart(tenant, id))
    assert len(found(hospital, "cough", None, methods=["text"])) == 10
    assert len({one for one in read if one.startswith("plain")}) <= 21


def test_a_filter_applies_before_charts_are_picked(hospital):
    assert found(hospital, "seen with a cough", None, until="2010") == ["of-early"]


def test_a_credential_for_some_patients_finds_only_theirs(hospital):
    for count in (2, 33):
        own = {f"plain{at}" for at in range(34, 34 - count, -1)}
        results = search(hospital, "cough", None, hospital.key(patients=frozenset(own)))["results"]
        assert results and {one["metadata"]["patient_id"] for one in results} <= own


def test_a_deidentified_caller_cannot_probe_for_a_name(hospital):
    assert found(hospital, "Halloran", None)[0] == "of-named"
    key = hospital.key(*RESEARCH)
    assert search(hospital, "Halloran", None, key)["results"] == []
    reply = json.dumps(search(hospital, "is well", None, key))
    assert "is well" in reply and "Halloran" not in reply and "named" not in reply
    assert hospital.post("/api/search", key, query="well", patient_id="named").status_code == 403


def test_a_role_with_no_notes_is_refused(hospital):
    key = hospital.key("scheduling", "patient-outreach")
    assert hospital.post("/api/search", key, query="gout").status_code == 403


def test_another_tenant_finds_nothing(hospital):
    assert found(hospital, "gout", None, hospital.key(tenant="elsewhere")) == []


def test_charts_that_are_not_indexed_are_read_or_else_reported(gateway):
    gateway.load(*(one for at in range(40) for one in person(f"p{at}", "A cough.")))
    assert search(gateway, "cough", None)["charts_pending"]
    index_new(gateway.site, embed=True)
    reply = search(gateway.load(*person("new", "Gout.")), "gout", None)
    assert [one["document_id"] for one in reply["results"]] == ["of-new"]
    assert not reply["charts_pending"]


def test_a_masked_name_picks_nothing_from_a_large_library(gateway):
    articles = [note(f"a{at}", f"Study {at} of gout.") for at in range(120)]
    articles.append(note("signed", "Gout is the subject of this long review by Dr Imre Halloran."))
    gateway.load(*({name: one[name] for name in one if name != "subject"} for one in articles))
    assert found(gateway, "gout Halloran", None)[0] == "signed"
    key = gateway.key(*RESEARCH)
    present, absent = (
        search(gateway, f"gout {name}", None, key, limit=100, methods=["text"])["results"]
        for name in ("Halloran", "Nkemelu")
    )
    assert present == absent and len(present) == 30


def test_a_large_library_is_deidentified_only_where_it_answers(gateway, monkeypatch):
    articles = [note(f"a{at}", f"Study {at} of coughs.") for at in range(120)]
    articles.append(note("gout", "For gout, ring 617-555-0142."))
    gateway.load(*({name: one[name] for name in one if name != "subject"} for one in articles))
    masked, mask = [], Tokens.mask
    monkeypatch.setattr(
        Tokens, "mask", lambda me, *given: masked.append(given[0]) or mask(me, *given)
    )
    key = gateway.key(*RESEARCH)
    [result] = search(gateway, "gout", None, key)["results"]
    assert result["content"].startswith("For gout") and "0142" not in result["content"]
    assert masked and not any("Study" in text for text in masked)
    assert gateway.get(f"/api/pdf/{result['passage']['pdf']}", key).status_code == 200
