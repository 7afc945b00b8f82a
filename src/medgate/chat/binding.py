"""Brings patients into a conversation. Only the clinician's message or `patient_id` can."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from medgate.chat.clues import Weight
from medgate.chat.inquiry import inquiry_in
from medgate.chat.naming import Mention, Naming
from medgate.deid import Kind, Span
from medgate.deid.span import BIRTH_DATE
from medgate.errors import MedGateError
from medgate.fhir.identity import Identity
from medgate.gate.gate import Gate
from medgate.policy.caller import Caller

_KINDS: dict[str, Kind] = {"name": "PATIENT", "number": "MRN", "birth": "DATE"}


class AmbiguousPatientError(MedGateError):
    def __init__(self, doubt: str, candidates: Sequence[Identity] = ()) -> None:
        advice = "Choose, and ask again with their patient_id."
        if not candidates:
            advice = "Or give the patient_id of the patient so far to go on with them."
        super().__init__(f"{doubt} {advice}")
        self.doubt, self.candidates = doubt, candidates


@dataclass(frozen=True)
class Binding:
    focus: list[str]
    """The patients whom the question is about."""
    marks: list[Span]
    """The words that named someone. They are masked, whatever the de-identifier makes of them."""
    strangers: list[str]
    """The names and numbers that fit no patient."""


def bind(
    gate: Gate,
    clinician: Caller,
    message: str,
    spans: Sequence[Span],
    focus: list[str],
    picked: bool,
    opened: Collection[str],
) -> Binding:
    """`spans` were found with the `opened` charts. `picked`: the clinician gave the `focus`."""
    naming = Naming(message, spans, focus, picked)
    identities = gate.identify(
        clinician,
        "find-patient",
        naming.terms,
        naming.shortlist,
        inquiry=lambda: inquiry_in(message, spans),
        wider=naming.near_terms,
    ).value
    mentions = naming.mentions(identities)
    for mention in mentions:
        if mention.candidates and not mention.certain:
            raise AmbiguousPatientError(_doubt(mention), mention.candidates)

    named = list(focus) if picked else []
    named += [patient_id for mention in mentions for patient_id in mention.ids]
    # Once a chart is open, a surname or a nickname is enough to turn back to it.
    entities = {f"patient:{patient_id}": patient_id for patient_id in opened}
    named += [
        entities[span.entity]
        for span in spans
        if span.entity in entities
        and not any(one.overlaps(span.start, span.end) for one in mentions)
    ]
    strangers = [one for one in mentions if not one.candidates and one.weight > Weight.BYSTANDER]
    if strangers and focus and not named:
        raise AmbiguousPatientError(
            "This seems to be about another patient, and none fits. Check the name or number."
        )
    return Binding(
        list(dict.fromkeys(named)) or focus,
        [span for mention in mentions for span in _marks(mention)],
        [*dict.fromkeys(message[one.clues[0].start : one.clues[-1].end] for one in strangers)],
    )


def _doubt(mention: Mention) -> str:
    if mention.contradictory:
        return "The name, number and birth date do not all fit one patient."
    return "More than one patient fits." if len(mention.ids) > 1 else "No patient surely fits."


def _marks(mention: Mention) -> Iterator[Span]:
    for clue in mention.clues:
        detector = BIRTH_DATE if clue.kind == "birth" else "naming"
        if clue.kind != "name":
            yield Span(clue.start, clue.end, _KINDS[clue.kind], detector)
        elif mention.certain:
            [patient] = mention.candidates
            entity = f"patient:{patient.patient_id}"
            yield Span(clue.start, clue.end, "PATIENT", detector, entity, patient.name)
