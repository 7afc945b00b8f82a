"""Decides what a question calls for: which things to find, and which topics to give whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, NamedTuple

from medgate.chat.gatekeeper.changes import visit_days
from medgate.chat.gatekeeper.entries import index_of
from medgate.chat.gatekeeper.periods import Period
from medgate.chat.gatekeeper.question import Clause, Question, Subject, is_weak
from medgate.chat.gatekeeper.rows import Want
from medgate.chat.gatekeeper.subjects import Evidence, evidence_for, findable_parts, respelled
from medgate.chat.gatekeeper.vocabulary import Concept, vocabulary
from medgate.fhir.chart import Chart
from medgate.graph.terms import STOP_WORDS, WORD, terms

# Short lists, where a near miss matters: a penicillin allergy bears on any beta-lactam.
_ALWAYS_WHOLE = ("allergies", "family_history", "devices", "references", "demographics")
# "Labs for lupus" may want any lab, though none is recorded as being for lupus.
_WHOLE_IF_UNMATCHED = ("medications", "labs", "vitals", "immunizations")
# "A summary for a referral" is of the patient, and "a summary of labs" is not.
_WITH_AN_OVERVIEW = {"overview", "orders", "appointments", "demographics"}
# Topics in which a listed name leaves no doubt about what is meant.
_EXACT = ("labs", "vitals", "medications", "immunizations", "visits")


Outcome = Literal["lost", "partly", "phrasing", "found", "absent"]


class Doubt(NamedTuple):
    """Words that the chart may have another name for."""

    clause: Clause
    want: Want
    outcome: Outcome
    """Whether none of them was understood, only some, all but everyday ones, or all; or all were,
    and the chart has no such entry."""


@dataclass
class Plan:
    topics: dict[str, Want] = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)
    unmatched: list[Subject] = field(default_factory=list)
    """Words that nothing in the chart holds, or none holds together."""
    notes_asked_for: bool = False
    doubts: list[Doubt] = field(default_factory=list)
    is_adrift: bool = False
    """No word led to an entry or a topic."""


def plan_for(chart: Chart, question: Question, listed: Sequence[str], today: date) -> Plan:
    """`listed` are the topics that the request gave as an argument."""
    modes = frozenset(mode for clause in question.clauses for mode in clause.modes)
    usual = Want(modes, question.period, question.how_many)
    if question.since_last_visit and (days := visit_days(chart, today)):
        usual = replace(usual, period=Period(date.fromisoformat(days[0][0].fact.date)))
    is_overview = _is_overview(question.clauses, modes)
    plan = Plan(notes_asked_for="notes" in listed)
    for clause in question.clauses:
        want = replace(usual, modes=frozenset(clause.modes))
        if is_overview and clause.subjects:
            # "Headaches for the past month" dates the complaint, and bounds nothing.
            want = Want()
        elif "changes" in clause.topics and clause.subjects:
            want = replace(want, modes=want.modes | {"trend"}, period=question.period)
        _add_clause(chart, plan, clause, want, ["notes"] if "notes" in listed else [])
    for topic in listed:
        if not _is_narrowed(topic, plan.evidence, by_any=False):
            plan.topics.setdefault(topic, usual)
    if is_overview:
        plan.topics["overview"] = usual
    if "care_team" in plan.topics and plan.topics["care_team"].any("latest"):
        plan.topics.setdefault("visits", plan.topics["care_team"])
    if plan.topics.keys() == {"visits"} and "trend" in modes and not plan.evidence:
        plan.topics["changes"] = usual  # "How does she compare with the visit before?"
    if "references" in plan.topics:
        plan.doubts = []  # Its findings describe a case, and need not be on record.
    _fall_back(chart, plan, question, usual, is_overview)
    return plan


def _fall_back(
    chart: Chart, plan: Plan, question: Question, usual: Want, is_overview: bool
) -> None:
    """For a request that names nothing, or nothing that is known."""
    if not (plan.evidence or plan.unmatched or plan.topics.keys() - {"overview"}):
        plan.topics = dict.fromkeys(_topics_by_default(usual, is_overview), usual)
        if not is_overview:
            plan.evidence = _behind_phrasing(chart, set(terms(question.text)), usual)
            plan.doubts.append(Doubt(Clause(words=WORD.findall(question.text)), usual, "phrasing"))
    elif not any(found.main for found in plan.evidence) and not plan.topics:
        is_unplaced = all(map(_is_lost, plan.evidence))
        if is_unplaced and question.since_last_visit:
            plan.topics = {"changes": usual}
            return
        plan.is_adrift = is_unplaced
        plan.doubts = [
            doubt._replace(outcome="lost") if doubt.outcome == "phrasing" or is_unplaced else doubt
            for doubt in plan.doubts
        ]


def _is_lost(found: Evidence) -> bool:
    return not (found.main or found.known.label)


def _behind_phrasing(chart: Chart, words: set[str], want: Want) -> list[Evidence]:
    """Where no word seemed to name anything: "her back" and "is she falling" may still do so."""
    index = index_of(chart)
    named = {word for entry in index.of("problems", "procedures") for word in entry.about.split()}
    meant = sorted(words & named - STOP_WORDS - vocabulary().only_phrasing - index.identifying)
    return [evidence_for(chart, (Concept(found_as=[f" {word} "]),), [], want) for word in meant]


def _is_overview(clauses: Sequence[Clause], modes: frozenset[str]) -> bool:
    """ "Tell me about him" and a complaint are. "Tell me about his A1c" is not."""
    topics = {topic for clause in clauses for topic in clause.topics}
    return (
        "safety" in modes
        or (topics == {"references"} and not any(clause.subjects for clause in clauses))
        or ("complaint" in modes and topics <= {"overview", "references"})
        or any(
            any(part.is_symptom for subject in clause.subjects for part in subject)
            or (not clause.subjects and set(clause.topics) <= _WITH_AN_OVERVIEW)
            for clause in clauses
            if "overview" in clause.topics
        )
    )


def _topics_by_default(want: Want, is_overview: bool) -> list[str]:
    if want.period and not want.any("abnormal", "complaint"):
        return ["changes"]
    if want.any("stopped") and not is_overview:
        return ["medications", "problems"]
    return ["labs", "vitals"] if want.any("abnormal") and not is_overview else ["overview"]


def _add_clause(chart: Chart, plan: Plan, clause: Clause, want: Want, also: list[str]) -> None:
    found, topics, strays = [], clause.topics + also, list[Concept]()
    is_anchored = any(part.topic for subject in clause.subjects for part in subject)
    for written in clause.subjects:
        subject = tuple(respelled(index_of(chart), part) for part in written)
        parts = findable_parts(chart, subject)
        evidence = [evidence_for(chart, part, topics, want) for part in parts]
        strays += written if parts != [subject] or _is_lost(evidence[0]) else ()
        # Beside a known term, a stray word that no entry holds is most likely just phrasing.
        if is_anchored and "notes" not in topics and not any(part.topic for part in subject):
            found += [each for each in evidence if each.main]
            continue
        found += evidence
        if parts != [subject] and (len(subject) > 1 or not parts):
            plan.unmatched.append(subject)
    plan.evidence += [replace(each, words=clause.words) for each in found]
    if outcome := _outcome(clause, found, strays):
        plan.doubts.append(Doubt(clause, want, outcome))
    plan.notes_asked_for |= "notes" in clause.topics and bool(clause.subjects)
    for topic in clause.topics:
        is_spent = topic == "overview" or (topic in ("notes", "changes") and clause.subjects)
        if not is_spent and not _is_narrowed(topic, found, by_any=topic not in _WHOLE_IF_UNMATCHED):
            earlier = plan.topics.get(topic, want)
            plan.topics[topic] = replace(want, modes=want.modes | earlier.modes)


def _outcome(
    clause: Clause, found: Sequence[Evidence], strays: Sequence[Concept]
) -> Outcome | None:
    """None if there is no doubt of what the clause means."""
    if strays:
        is_placed = any(each.main and each.known.topic for each in found) or clause.topics
        if all(part.is_plain or part.topic or is_weak(part) for part in strays):
            return "phrasing"
        return "partly" if is_placed else "lost"
    if clause.topics and any(
        each.lacking and each.known.topic not in clause.topics for each in found
    ):
        return "partly"  # As in "glucose intolerance", which is neither a test nor an allergy.
    if any(each.known.topic not in _EXACT for each in found) and "notes" not in clause.topics:
        if all(each.known.label and not each.main for each in found):
            return "absent"
        return "found" if any(each.known.topic for each in found) else "partly"
    # One system's order is another's procedure, or the answer on a form.
    is_elsewhere = {"orders", "devices", "reports", "appointments", "care_plans"} & {*clause.topics}
    return "phrasing" if is_elsewhere and not found else None


def _is_narrowed(topic: str, found: Sequence[Evidence], by_any: bool) -> bool:
    """Whether the subjects stand for the topic, so that the rest of it is not wanted."""
    return topic not in _ALWAYS_WHOLE and any(
        (by_any and evidence.known.topic)
        or topic in ("notes", evidence.known.topic)
        or any(entry.topic == topic for entry in evidence.main)
        for evidence in found
        if topic == "notes" or not all(part.is_plain for part in evidence.subject)
    )
