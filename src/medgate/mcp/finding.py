"""`FindPatientId`: by who the patient is, by a condition, or by both."""

from collections.abc import Callable, Sequence

from medgate.errors import InvalidInputError
from medgate.fhir.chart import Chart
from medgate.fhir.facts import Fact
from medgate.fhir.identity import (
    Identity,
    birth_term,
    identifier_term,
    name_term,
    name_words,
    whole_name_term,
)
from medgate.fhir.resource import Resource
from medgate.fhir.wording import said, select, strings
from medgate.gate.gate import MOST_LIVE_CHARTS, Inquiry, Screen
from medgate.gate.release import Release
from medgate.mcp.arguments import Criteria
from medgate.mcp.call import Call
from medgate.mcp.kinds import records_of
from medgate.mcp.matching import matcher
from medgate.mcp.rows import Data, status_of

MOST_NAMESAKES = 100

_MORE = "More patients may match. Add a criterion, or raise `limit`."
_LIVE = (
    f"Of a live FHIR server's patients, at most {MOST_LIVE_CHARTS} were looked at, whom its own "
    "search found by these words or this code. More may match."
)
_Describe = Callable[[Chart], Data | None]


def find(call: Call, asked: Criteria) -> Release[Data]:
    by_identity = asked.first_name or asked.last_name or asked.birth_date or asked.identifier
    if not by_identity and not asked.condition:
        criteria = "firstName, lastName, birthDate, identifier or condition"
        call.refuse(InvalidInputError(f"Give at least one of {criteria}."))
    if any(name and not name_words(name) for name in (asked.first_name, asked.last_name)):
        call.refuse(InvalidInputError("A name needs letters. A record number is an `identifier`."))
    describe = _describer(asked, call.caller.covers("Patient"))
    if by_identity:
        return _by_identity(call, asked, describe)
    if call.context.patient_id:
        # Read as any chart is: a real id must not tell research whose condition this is.
        return call.read("", lambda chart: _found([describe(chart)], False), ["Condition"], True)
    gate, caller = call.gate, call.caller
    release = gate.select(
        caller,
        call.action,
        describe,
        asked.limit,
        ["Condition"],
        asked.condition,
        _screen(asked.condition),
    )
    data = _found(release.value, len(release.value) == asked.limit)
    if gate.leaves_out_live(caller):
        data["caveats"] = [*data.get("caveats", ()), _LIVE]
    return Release(data, release.explanation, release.audit_id)


def _by_identity(call: Call, asked: Criteria, describe: _Describe) -> Release[Data]:
    first, last = name_words(asked.first_name), name_words(asked.last_name)
    required = {name_term(word) for word in (*first, *last) if len(word) > 1}
    required |= {birth_term(asked.birth_date)} if asked.birth_date else set()
    required |= (
        {identifier_term(asked.identifier.rpartition("|")[2])} if asked.identifier else set()
    )
    bound = call.id_meant(call.context.patient_id.removeprefix("Patient/"))
    most = min(asked.limit, MOST_NAMESAKES)
    # The index gives only so many patients who fit, so the rarest terms are asked for too.
    terms = {whole_name_term([*first, *last]), identifier_term(bound)}
    examined: list[Data | None] = []

    def shortlist(identities: Sequence[Identity]) -> list[Identity]:
        likely = (one for one in identities if required <= one.terms)
        return [one for one in likely if bound in ("", one.patient_id)][:most]

    def meets_criteria(chart: Chart) -> bool:
        examined.append(describe(chart) if _is_the_person(chart.patient or {}, asked) else None)
        return examined[-1] is not None

    needs = ["Condition"] if asked.condition else []
    release = call.gate.identify(
        call.caller,
        call.action,
        terms,
        shortlist,
        meets_criteria,
        needs,
        lambda: _inquiry(asked),
        all_of=required,
    )
    return Release(_found(examined, len(examined) == most), release.explanation, release.audit_id)


def _inquiry(asked: Criteria) -> Inquiry:
    words = (*asked.first_name.split()[:1], *asked.last_name.split()[:1])
    numbers, born = (tuple(filter(None, [one])) for one in (asked.identifier, asked.birth_date))
    return Inquiry((words,) if words else (), numbers, born, is_one_person=True)


def _is_the_person(patient: Resource, asked: Criteria) -> bool:
    """The index does not tell a first name from a last, nor one system's number from another's."""
    first, last = (set(name_words(name)) for name in (asked.first_name, asked.last_name))
    system, _, value = asked.identifier.rpartition("|")
    numbers = {
        (said(number, "system"), identifier_term(said(number, "value")))
        for number in select(patient, "identifier")
    }
    if system and (system, identifier_term(value)) not in numbers:
        return False
    return not (first or last) or any(
        first <= _words_of(name, "given") and last <= _words_of(name, "family")
        for name in select(patient, "name")
    )


def _words_of(name: Resource, part: str) -> set[str]:
    has_parts = "given" in name or "family" in name
    return set(name_words(" ".join(strings(name, part if has_parts else "text"))))


def _screen(condition: str) -> Screen:
    """By every name that a Condition can have, whichever parts of its code a caller may see."""
    matches = matcher(condition)

    def may_match(resource: Resource) -> bool:
        codes = strings(resource, "code.coding.code")
        names = [said(resource, "code"), *strings(resource, "code.coding.display")]
        names += [*(f"code {code}" for code in codes), "Unnamed or unreadable condition"]
        return matches(Fact("", "condition", "", codes=tuple(codes)), names)

    return may_match


def _describer(asked: Criteria, with_demographics: bool) -> _Describe:
    matches = matcher(asked.condition) if asked.condition else None

    def describe(chart: Chart) -> Data | None:
        conditions = matches and [
            f"{fact.name} ({status_of(fact) or 'status not recorded'})"
            for fact in records_of(chart, "condition")
            if status_of(fact) != "refuted" and matches(fact, ())
        ]
        if matches and not conditions:
            return None
        patient = (chart.patient or {}) if with_demographics else {}
        identity = Identity.of(str(chart.patient_id), patient)
        died = said(patient, "deceased[x]")
        described = {
            "patientId": identity.patient_id,
            "name": identity.name if "name" in patient else None,
            "birthDate": identity.birth_date,
            "gender": identity.sex,
            "mrn": identity.mrn,
            "deceased": None if died == "no" else died,
            "conditions": sorted(set(conditions or ())),
        }
        return {name: value for name, value in described.items() if value}

    return describe


def _found(described: Sequence[Data | None], is_full: bool) -> Data:
    """In the order of the ids shown: the store's order would tell of the real ones."""
    patients = sorted(filter(None, described), key=lambda patient: patient["patientId"])
    return {"patients": patients} | ({"caveats": [_MORE]} if is_full else {})
