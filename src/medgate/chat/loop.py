"""A question from start to finish: de-identify, let the model use its tools, restore."""

import logging
from asyncio import shield, to_thread
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from medgate.chat import events
from medgate.chat.answer import ENDINGS, final_response
from medgate.chat.binding import AmbiguousPatientError
from medgate.chat.citations import Citer
from medgate.chat.consultation import Consultation, Opening
from medgate.chat.local import LocalDialogue
from medgate.chat.models import LOCAL, Dialogue, ModelError, Models, ToolCall
from medgate.chat.tools import Tools
from medgate.chat.web_search import WebSearch
from medgate.deid import OFFSET_GUIDE
from medgate.egress import Watch
from medgate.errors import MedGateError, safe_message, unforeseen
from medgate.gate.briefing import admit, identifiers_in
from medgate.gate.gate import Gate
from medgate.policy.caller import Caller
from medgate.search.engine import Engine
from medgate.store.vault import Vault

INSTRUCTIONS = Path(__file__).with_name("prompt.md").read_text("utf-8").format(offsets=OFFSET_GUIDE)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chat:
    gate: Gate
    vault: Vault
    models: Models
    search: WebSearch
    max_tool_rounds: int
    engine_for: Callable[[str], Engine | None] = lambda _tenant: None
    """A tenant's search engine. Without one, notes are searched with no vectors."""

    def check(self, clinician: Caller, question: events.Question) -> None:
        """Raise if the question cannot begin. A server calls this before it starts a stream."""
        admit(self.gate, clinician)
        self.models.get(question.model)

    async def ask(
        self, clinician: Caller, question: events.Question
    ) -> AsyncGenerator[events.Event, None]:
        """The events of one question. Exactly one is terminal, and it is the last."""
        run = _Run(self)
        told: list[events.Event] = []
        try:
            async with aclosing(run.outcome(clinician, question)) as stream:
                async for event in stream:
                    if not isinstance(event, events.ResponseChunk):
                        told.append(event)
                    if isinstance(event, events.FinalResponse | events.Failure):
                        await to_thread(run.keep, told)
                    yield event
        finally:
            # What was sent before a question was stopped must still be there to see.
            await shield(to_thread(run.keep, told))

    def warm_up(self) -> None:
        """Load the detectors and the vendors' libraries, so that no question waits for them."""
        identifiers_in(self.gate, "Dr Adams saw her on 3 May.")
        self.models.connect_all()

    async def aclose(self) -> None:
        await self.models.aclose()
        await self.search.aclose()


class _Run:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self.phase: events.Phase = "deidentification"
        self._reply = ""
        self._calls: list[ToolCall] = []
        self._unkept: list[Consultation] = []

    async def outcome(
        self, clinician: Caller, question: events.Question
    ) -> AsyncGenerator[events.Event, None]:
        try:
            async with aclosing(self._stream(clinician, question)) as stream:
                async for event in stream:
                    yield event
        except AmbiguousPatientError as error:
            candidates = [events.Candidate.model_validate(vars(one)) for one in error.candidates]
            yield events.Failure(
                content=str(error), phase=self.phase, candidates=candidates, doubt=error.doubt
            )
        except MedGateError as error:
            yield events.Failure(content=str(error), phase=self.phase)
        except Exception as error:
            _log.error(failure := unforeseen(error))
            yield events.Failure(content=failure, phase=self.phase)

    def keep(self, told: list[events.Event]) -> None:
        """Write the transcript, once. The audit log is the record, so a fault stops nothing."""
        if not self._unkept:
            return
        try:
            self._unkept.pop().keep(told)
        except Exception as error:
            _log.error(safe_message(error))

    async def _stream(
        self, clinician: Caller, question: events.Question
    ) -> AsyncGenerator[events.Event, None]:
        chat = self._chat
        consultation, opening = await to_thread(self._begin, clinician, question)
        yield events.DeidentifiedQuery(
            content=opening.text,
            token_summary=consultation.tokens.summary(opening.text),
            conversation_id=consultation.id,
            patient_ids=consultation.state.focus,
        )
        watch = consultation.briefing.watch(consultation.state.search_results)
        tools = Tools(consultation, chat.search, watch, partial(identifiers_in, chat.gate))
        dialogue = self._dialogue(consultation, opening, tools, watch)
        yield events.CloudThinking(content="Reading the question and asking for what it needs…")

        for rounds_left in range(chat.max_tool_rounds, -1, -1):
            self.phase = "cloud_query"
            async with aclosing(self._chunks(consultation, dialogue, rounds_left > 0)) as chunks:
                async for chunk in chunks:
                    yield chunk
            if not self._calls:
                break
            self.phase = "gatekeeper"
            async for event in tools.run(self._calls):
                yield event
            dialogue.answer_calls(tools.results)
        if not self._reply.strip():
            raise ModelError(
                f"The model gave no answer. {ENDINGS.get(dialogue.ending, '')}".strip()
            )

        self.phase = "rehydration"
        yield await to_thread(self._finish, consultation, opening, dialogue, tools)

    def _begin(self, clinician: Caller, question: events.Question) -> tuple[Consultation, Opening]:
        chat = self._chat
        chat.check(clinician, question)
        model = chat.models.get(question.model)
        gate, engine = chat.gate.for_one_question(), chat.engine_for(clinician.tenant)
        consultation = Consultation(gate, chat.vault, clinician, model, question, engine)
        opening = consultation.open()
        self._unkept.append(consultation)
        return consultation, opening

    def _dialogue(
        self, consultation: Consultation, opening: Opening, tools: Tools, watch: Watch
    ) -> Dialogue | LocalDialogue:
        state = consultation.state
        if state.model == LOCAL.id:
            about = [consultation.briefing.token_of[patient_id] for patient_id in state.focus]
            unnamed = [token for token in about if token not in opening.message]
            return LocalDialogue(" ".join([*unnamed, opening.message]))
        models = self._chat.models
        dialogue = models.dialogue(state.model, INSTRUCTIONS, tools.offered, watch, state.dialogue)
        for question, answer in opening.history:
            dialogue.add_exchange(question, answer)
        dialogue.ask(opening.text)
        return dialogue

    async def _chunks(
        self, consultation: Consultation, dialogue: Dialogue | LocalDialogue, allow_tools: bool
    ) -> AsyncGenerator[events.ResponseChunk, None]:
        """Stream one reply, keeping its text and its tool calls."""
        restorer = consultation.tokens.restorer(Citer(consultation.references))
        texts: list[str] = []
        self._calls = []
        async with aclosing(dialogue.reply(allow_tools)) as parts:
            async for part in parts:
                if isinstance(part, ToolCall):
                    self._calls.append(part)
                else:
                    texts.append(part)
                    yield events.ResponseChunk(content=part, restored=restorer.feed(part))
        self._reply = "".join(texts)
        is_last = not self._calls
        if (rest := restorer.close()) or (is_last and texts):
            yield events.ResponseChunk(content="", restored=rest, done=is_last)

    def _finish(
        self,
        consultation: Consultation,
        opening: Opening,
        dialogue: Dialogue | LocalDialogue,
        tools: Tools,
    ) -> events.FinalResponse:
        final = final_response(
            consultation, opening, self._reply, dialogue.ending, tools.gatekeeper_turns
        )
        consultation.state.exchanges.append(consultation.exchange(self._reply))
        consultation.state.dialogue = dialogue.save()
        consultation.save()
        return final
