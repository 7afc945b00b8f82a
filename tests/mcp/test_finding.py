import pytest

from tests.mcp.agents import EXTERNAL, RESEARCH, SCHEDULING
from tests.records import condition, patient

SNOMED, ICD = "http://snomed.info/sct", "http://hl7.org/fhir/sid/icd-10-cm"


def coded(id, text, subject, system, code, verification="confirmed"):
    return condition(id, text, f"Patient/{subject}") | {
        "code": {"text": text, "coding": [{"system": system, "code": code}]},
        "verificationStatus": {"coding": [{"code": verification}]},
    }


RECORDS = [
    patient("reversed", "Smith", "John", "1980-01-01"),
    patient("hidden", "Maria", "Garcia", "1999-09-09"),
    patient("quiet", "Una", "Quill"),
    coded("c1", "Type 2 diabetes", "reversed", ICD, "E11.9"),
    coded("c2", "Type 2 diabetes", "garcia-a1", ICD, "E11.9", "refuted"),
    coded("c3", "Type 2 diabetes", "garcia-b2", ICD, "E11.9", "entered-in-error"),
    coded("c4", "Prediabetes", "quiet", ICD, "R73.03"),
    coded("c5", "Schizophrenia", "quiet", SNOMED, "58214004"),
    patient("by-number", "Ola", "Nwosu") | {"identifier": [{"system": "urn:n", "value": "71"}]},
    patient("by-uuid", "Ida", "Berg"),
    patient("by-address", "Eli", "Roth"),
    patient("survivor", "Tam", "Vo"),
    patient("merged", "Tam", "Vo")
    | {"link": [{"type": "replaced-by", "other": {"reference": "Patient/survivor"}}]},
    condition("g1", "Scurvy", "Patient?identifier=urn:n|71"),
    condition("g2", "Scurvy", "urn:uuid:by-uuid"),
    condition("g3", "Scurvy", "https://fhir.example.org/Patient/by-address"),
    condition("g4", "Scurvy", "Patient/merged"),
    *(patient(f"lee-{number}", "Kim", "Lee", f"{1700 + number}-01-01") for number in range(230)),
]


@pytest.fixture(scope="module", autouse=True)
def consents(broker):
    broker.gateway.consent("hidden", deny_all=True)
    broker.gateway.consent("quiet", deny=("mental-health",), purposes=("research",))


@pytest.mark.parametrize(
    ("criteria", "found"),
    [
        ({"firstName": "john", "lastName": "SMITH"}, ["john-7f3c91"]),
        ({"lastName": "John"}, ["reversed"]),
        ({"lastName": "Smyth"}, []),
        ({"lastName": "Smit"}, []),
        ({"firstName": "Maria", "lastName": "Garcia"}, ["garcia-a1", "garcia-b2"]),
        ({"lastName": "García", "birthDate": "1958-03-04"}, ["garcia-a1"]),
        ({"lastName": "Garcia", "condition": "migraines"}, ["garcia-b2"]),
        ({"lastName": "Garcia", "identifier": "8145550193"}, []),
        ({"identifier": "55120", "firstName": None, "birthDate": ""}, ["mary-20b8"]),
        ({"identifier": "urn:mrn|700111"}, ["garcia-a1"]),
        ({"identifier": "urn:ssn|700111"}, []),
        ({"lastName": "Lee", "birthDate": "1799-01-01"}, ["lee-99"]),
        ({"condition": "diabetes"}, ["reversed"]),
        ({"condition": "E11"}, ["reversed"]),
        ({"condition": f"{SNOMED}|58214004"}, ["quiet"]),
        ({"condition": "5821400"}, []),
        ({"condition": "depression"}, ["mary-20b8"]),
        ({"condition": "?"}, []),
    ],
)
def test_patients_meet_every_criterion_exactly(doctor, criteria, found):
    assert doctor.find(**criteria) == found
    assert sorted(doctor.row.patients) == found


@pytest.mark.parametrize("criteria", [{"lastName": "Lee"}, {"condition": "gout"}])
def test_a_full_list_says_that_there_may_be_more(doctor, criteria):
    data = doctor.data("FindPatientId", limit=1, **criteria)
    assert len(data["patients"]) == len(doctor.row.patients) == 1
    assert "More patients may match" in data["caveats"][0]
    assert "caveats" not in doctor.data("FindPatientId", lastName="Garcia")


@pytest.mark.parametrize("criteria", [{}, {"lastName": "700111"}, {"birthDate": "1990-02-30"}])
def test_a_search_needs_a_sound_criterion(doctor, criteria):
    assert doctor.refusal("FindPatientId", **criteria)["error"] == "invalid"


@pytest.mark.parametrize("holder", [RESEARCH, EXTERNAL])
def test_deidentified_callers_chain_pseudonyms_and_cannot_use_identity(broker, holder):
    agent, another = broker.agent(**holder), broker.agent(**holder)
    [pseudonym] = agent.find(condition="gout")
    assert "garcia" not in agent.text.lower() and "1958-03" not in agent.text
    assert agent.data("GetPatientSummary", patientId=pseudonym)["patientId"] == pseudonym
    for criteria in ({"lastName": "Garcia"}, {"birthDate": "1958-03-04", "condition": "gout"}):
        assert agent.refusal("FindPatientId", **criteria)["error"] == "denied"
    assert agent.refusal("GetPatientSummary", patientId="garcia-a1")["error"] == "denied"
    assert another.refusal("GetPatientSummary", patientId=pseudonym)["error"] == "denied"


def test_a_condition_finds_its_patient_however_it_names_them_and_reads_few_charts(broker, doctor):
    assert doctor.find(condition="scurvy") == ["by-address", "by-number", "by-uuid", "survivor"]
    charts = broker.gateway.site.stored_charts
    screened = charts.patient_ids("default", lambda found: found["id"] == "g2")
    assert list(screened) == ["by-uuid", "survivor"]


def test_a_restricted_code_finds_what_an_absent_one_does(broker):
    research = broker.agent(**RESEARCH)
    assert len(research.find(condition="prediabetes")) == 1
    replies = [
        research.reply("FindPatientId", condition=wanted) | {"auditId": ""}
        for wanted in ("58214004", "schizophrenia", "73211009")
    ]
    assert replies[0] == replies[1] == replies[2]
    assert replies[0]["data"] == {"patients": []}


def test_what_a_caller_may_not_see_finds_no_one(broker):
    scheduler = broker.agent(**SCHEDULING)
    found = scheduler.data("FindPatientId", lastName="Okonkwo")["patients"]
    assert found == [{"patientId": "mary-20b8", "name": "Mary Okonkwo"}]
    assert scheduler.find(lastName="Okonkwo", birthDate="1970-02-11") == []
    refusal = scheduler.refusal("FindPatientId", lastName="Okonkwo", condition="asthma")
    assert refusal["error"] == "denied"


def test_the_patient_header_narrows_a_search_and_identifies_no_one_to_research(broker):
    header = {"X-Patient-ID": "garcia-b2"}
    doctor, research = broker.agent(headers=header), broker.agent(headers=header, **RESEARCH)
    assert doctor.find(lastName="Garcia") == doctor.find(condition="migraine") == ["garcia-b2"]
    assert doctor.find(condition="gout") == []
    assert research.refusal("FindPatientId", condition="migraine")["error"] == "denied"
