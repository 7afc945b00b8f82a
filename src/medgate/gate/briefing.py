"""What one model may be told about the patients of one conversation."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from hashlib import blake2b
from typing import Generic, TypeVar

from medgate.audit.event import Event
from medgate.deid import Calendar, Known, Span, Tokens
from medgate.egress import Outgoing, Watch
from medgate.errors import DeniedError, NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.dates import years_between
from medgate.fhir.derived import per_chart
from medgate.fhir.identity import Identity
from medgate.fhir.resource import encode
from medgate.gate.gate import Gate
from medgate.gate.passage import Passage, Permitted
from medgate.gate.release import Release
from medgate.gate.shaping import calendar_for
from medgate.policy.caller import Caller

Value = TypeVar("Value")

_NEEDS_IDENTITY = "Answers name the patient, so asking needs a credential that may see names."


@dataclass(frozen=True)
class Draft(Generic[Value]):
    texts: Sequence[str]
    """For the model. In a release they are de-identified."""
    local: Value
    """What stays here, for the clinician."""
    latest: datetime | None = None
    """The entry that dates are counted from."""


def admit(gate: Gate, clinician: Caller) -> None:
    """Refuse a caller who may not hold a conversation at all."""
    with Passage(gate.parts, clinician, "ask") as passage:
        passage.decide(["Patient"])
        if clinician.destination == "external" or not passage.may_identify:
            raise DeniedError(_NEEDS_IDENTITY)


class Briefing:
    def __init__(
        self,
        gate: Gate,
        clinician: Caller,
        model: Caller,
        patient_ids: Sequence[str],
        tokens: Tokens,
    ) -> None:
        self._parts, self._clinician, self._model = gate.parts, clinician, model
        self._tokens = tokens
        self.sent: list[int] = []
        """The audit rows of the requests that were sent, or blocked."""
        self._typed: Mapping[str, Sequence[Span]] = {}
        with Passage(self._parts, model, "ask") as passage:
            charts = [self._open(passage, patient_id) for patient_id in patient_ids]
        self.id_now = {
            asked: str(permitted.whole.patient_id)
            for asked, permitted in zip(patient_ids, charts, strict=True)
        }
        """An id leads to the record that it was merged into, if it was."""
        opened = dict(zip(self.id_now.values(), charts, strict=True))
        known = [Known.of(permitted.whole) for permitted in opened.values()]
        self._deidentifier = self._parts.shaper.deidentifier_for(known)
        self.contents = {one: _digest(permitted.chart) for one, permitted in opened.items()}
        """For each patient, a digest of all that the model may have."""
        self.narrowed = {
            one for one, permitted in opened.items() if permitted.chart is not permitted.whole
        }
        """The patients of whose charts the model may not have everything."""
        self.token_of = {
            one: tokens.for_patient(one, Identity.of(one, permitted.chart.patient or {}).name)
            for one, permitted in opened.items()
        }

    def expect(self, typed: Mapping[str, Sequence[Span]]) -> None:
        """Take note of the clinician's own texts, each with the spans that named its patients."""
        self._typed = typed

    def release(
        self,
        action: str,
        patient_id: str,
        compose: Callable[[Chart, Sequence[Chart]], Draft[Value]],
    ) -> Release[Draft[Value]]:
        """What `compose` makes of a chart and the reference material, under today's consents."""
        with Passage(self._parts, self._model, action) as passage:
            permitted = self._open(passage, patient_id)
            library = self._parts.charts.library(self._model.tenant)
            draft = compose(permitted.chart, [passage.withhold(chart).chart for chart in library])
            calendar = calendar_for(permitted.whole, permitted.permit, draft.latest)
            return passage.release(replace(draft, texts=self._masked(draft.texts, calendar)))

    def release_words(self, texts: Sequence[str]) -> Release[list[str]]:
        """The clinician's own words, in a conversation about no patient."""
        with Passage(self._parts, self._model, "question") as passage:
            passage.decide()
            return passage.release(self._masked(texts, None))

    def find(self, text: str) -> list[Span]:
        """The identifiers in a text, with the help of this conversation's charts."""
        return self._deidentifier.find(text)

    def leaks(self, text: str) -> bool:
        return bool(self._deidentifier.leaks(text))

    def watch(self, public: Container[str]) -> Watch:
        """`public` texts came from the web. To stop one would tell the model whom it names."""
        return Watch(lambda text: text not in public and self.leaks(text), self._record)

    def _open(self, passage: Passage, patient_id: str) -> Permitted:
        """A model acts for the clinician, so it gets at most what the clinician does."""
        with Passage(self._parts, self._clinician, "ask") as own:
            own.decide()
            theirs = own.withhold(own.read(patient_id))
            if theirs.permit.needs_shaping:
                raise DeniedError(_NEEDS_IDENTITY)
        passage.decide()
        try:
            return passage.withhold(theirs.whole, at_most=theirs.permit)
        except NotFoundError:
            raise DeniedError(
                "Policy or the patient's consent keeps this record from that model. "
                "Ask the local model instead."
            ) from None

    def _masked(self, texts: Sequence[str], calendar: Calendar | None) -> list[str]:
        find, mask = self._deidentifier.find, self._tokens.mask
        masked = {
            text: mask(text, [*self._marks(text, calendar), *find(text)], calendar)
            for text in dict.fromkeys(texts)
        }
        return [masked[text] for text in texts]

    def _marks(self, text: str, calendar: Calendar | None) -> list[Span]:
        marks = list(self._typed.get(text, ()))
        if text in self._typed and calendar and calendar.born and calendar.is_over_89:
            # No pattern can tell "he is 95" from "his pulse is 95", but the record can.
            age = years_between(calendar.born, calendar.died or date.today())
            stated = re.finditer(rf"(?<![\w./]){age}\b(?![./]\d| ?(?:%|kg|mg|bpm))", text)
            marks += [Span(*found.span(), "AGE", "record") for found in stated]
        return marks

    def _record(self, outgoing: Outgoing) -> None:
        event = Event.by(self._model, "send", "deny" if outgoing.blocked else "allow")
        event.patients, event.host = list(self.contents), outgoing.host
        self._parts.audit.record(event, outgoing.body)
        self.sent.append(event.sequence)


def identifiers_in(gate: Gate, text: str) -> list[Span]:
    """What looks like an identifier with no record to help, so it tells nothing of any record."""
    return gate.parts.shaper.deidentifier_for([]).find(text)


@per_chart
def _digest(chart: Chart) -> str:
    pages = [document.pages for documents in chart.documents.values() for document in documents]
    return blake2b(encode([dict(chart.resources), pages]), digest_size=16).hexdigest()
