"""One question's work inside the gate: finding its patients, looking up, and restoring names."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import msgspec

from medgate.chat.binding import Binding, bind
from medgate.chat.citations import References, quotes_for, texts_to_mask
from medgate.chat.conversation import Conversation, Exchange, Turn
from medgate.chat.events import EVENTS, Event, Question
from medgate.chat.gatekeeper import (
    Line,
    Piece,
    Reply,
    Request,
    banner,
    latest_entry,
    look_up,
    safety_list,
)
from medgate.chat.models import ModelInfo
from medgate.chat.naming import MAX_PATIENTS
from medgate.deid import Tokens
from medgate.errors import InvalidInputError
from medgate.fhir.chart import Chart
from medgate.gate.briefing import Briefing, Draft
from medgate.gate.gate import Gate
from medgate.gate.recall import Sight
from medgate.policy.caller import Caller
from medgate.search.engine import Engine
from medgate.store.vault import Vault

MAX_EXCHANGES = 100
_ANSWER_LEFT_OUT = "(This answer is left out, as the record has changed. Ask the gatekeeper again.)"


@dataclass
class Opening:
    """The question as the model gets it."""

    message: str
    outlines: list[str] = field(default_factory=list)
    """For each patient whom it is about: their token, age and sex."""
    history: list[tuple[str, str]] = field(default_factory=list)
    """Earlier questions and answers, when the model's own history cannot be sent again."""

    @property
    def text(self) -> str:
        return "\n\n".join([self.message, *self.outlines])


class Consultation:
    """Every method blocks, so a server runs them in a thread."""

    def __init__(
        self,
        gate: Gate,
        vault: Vault,
        clinician: Caller,
        model: ModelInfo,
        question: Question,
        engine: Engine | None = None,
    ) -> None:
        self._gate, self._vault, self._clinician = gate, vault, clinician
        self._model, self._engine = clinician.through(model.id, model.destination), engine
        self.question, self._asked = question, time.time()
        self.id = question.conversation_id or secrets.token_hex(16)
        self.state, self._version = Conversation(), 0
        if question.conversation_id:
            saved, self._version = vault.open(clinician, self.id)
            self.state = msgspec.msgpack.decode(saved, type=Conversation)
        if len(self.state.exchanges) >= MAX_EXCHANGES:
            raise InvalidInputError(
                f"A conversation ends at {MAX_EXCHANGES} questions: start anew."
            )
        self.tokens = Tokens.from_json(self.state.tokens)
        self._seen_by_model: dict[str, set[str]] = {}
        self.binding = self._bind_patients()
        self.state.continue_with(model.id, self.briefing.contents)
        self.references = References(self.state.references)
        self._number = self._version
        self._sight = Sight(gate, clinician)
        self._sight.add(self.state.contents)

    def open(self) -> Opening:
        earlier = self.state.exchanges if self.state.dialogue is None else []
        typed = [*earlier, self.exchange(None)]
        self.briefing.expect({exchange.question: exchange.marks for exchange in typed})
        words = [exchange.question for exchange in typed]
        outlines = []
        for position, patient_id in enumerate(self.state.focus):
            own = [] if position else words
            release = self.briefing.release("question", patient_id, partial(self._outline, own))
            draft = release.value
            words = words if position else list(draft.texts[: len(own)])
            outline = self.references.write(patient_id, [draft.local], draft.texts[len(own) :])
            outlines.append(f"{self.briefing.token_of[patient_id]} — {outline}")
        if not self.state.focus:
            words = self.briefing.release_words(words).value
        answers = [
            answer if answer and not self.briefing.leaks(answer) else _ANSWER_LEFT_OUT
            for answer in (exchange.answer for exchange in earlier)
        ]
        self.save()
        return Opening(words[-1], outlines, list(zip(words[:-1], answers, strict=True)))

    def exchange(self, answer: str | None) -> Exchange:
        return Exchange(self.question.message, self.binding.marks, answer, has_turn=True)

    def look_up(self, patient_id: str, request: Request) -> tuple[str, Reply]:
        """The gatekeeper's reply as the model gets it, and as it was before the gate."""
        quotes: dict[Piece, str] = {}

        def compose(chart: Chart, library: Sequence[Chart]) -> Draft[Reply]:
            today = date.today()
            reply = look_up(chart, library, request, today, self._engine)
            quotes.update(quotes_for(reply.lines, [chart, *library]))
            return Draft(texts_to_mask(reply.lines), reply, latest_entry(chart, today))

        draft = self.briefing.release("gatekeeper", patient_id, compose).value
        return self.references.write(
            patient_id, draft.local.lines, draft.texts, quotes
        ), draft.local

    def withheld_from_model(self) -> list[str]:
        """The current drugs and the allergies that the clinician may see and the model may not."""
        hidden = []
        for patient_id in set(self.state.focus) & self.briefing.narrowed:
            listed = self._gate.read(
                self._clinician, "withheld-from-model", patient_id, safety_list
            )
            name = self.tokens.restore(self.briefing.token_of[patient_id]).text
            seen = self._seen_by_model[patient_id]
            hidden += [f"{name}: {line}" for node, line in listed.value.items() if node not in seen]
        return list(dict.fromkeys(hidden))

    def save(self) -> None:
        self.state.tokens = self.tokens.to_json()
        saved = msgspec.msgpack.encode(self.state)
        self._version = self._vault.save(
            self._clinician, self.id, saved, self._version, self.state.contents
        )

    def keep(self, told: list[Event]) -> None:
        """Add this question to the transcript."""
        self._sight.add(self.state.contents)
        question, sent = self.question, self.briefing.sent
        turn = Turn(
            question.message,
            self.state.model,
            self._asked,
            EVENTS.dump_json(told),
            sent,
            self._sight.marks(),
        )
        self._vault.add_turn(self._clinician, self.id, self._number, msgspec.msgpack.encode(turn))

    def _outline(self, words: list[str], chart: Chart, _library: Sequence[Chart]) -> Draft[Line]:
        today = date.today()
        self._seen_by_model[str(chart.patient_id)] = set(safety_list(chart))
        line = banner(chart, today)
        return Draft([*words, *texts_to_mask([line])], line, latest_entry(chart, today))

    def _bind_patients(self) -> Binding:
        message, picked = self.question.message, self.question.patient_id
        asked = [picked] if picked else self.state.focus
        self._brief(asked)
        focus = list(dict.fromkeys(self.briefing.id_now[patient_id] for patient_id in asked))
        spans, opened = self.briefing.find(message), self.briefing.contents
        binding = bind(self._gate, self._clinician, message, spans, focus, bool(picked), opened)
        if binding.focus != focus:
            self._brief(binding.focus)
        self.state.focus = binding.focus
        return binding

    def _brief(self, focus: list[str]) -> None:
        patient_ids = list(dict.fromkeys([*focus, *self.state.contents]))
        if len(patient_ids) > MAX_PATIENTS:
            raise InvalidInputError(f"A conversation can be about {MAX_PATIENTS} patients at most.")
        self.briefing = Briefing(self._gate, self._clinician, self._model, patient_ids, self.tokens)
