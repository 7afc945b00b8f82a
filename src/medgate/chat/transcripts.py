"""A clinician's past conversations. Each reading goes through the gate again."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import msgspec
from pydantic import BaseModel, Field

from medgate.audit.event import Event as AuditEvent
from medgate.chat.answer import without_false_citations
from medgate.chat.citations import Citer, References
from medgate.chat.conversation import Conversation, Turn
from medgate.chat.events import EVENTS, Candidate, Event, FinalResponse
from medgate.deid import Tokens
from medgate.errors import DeniedError, NotFoundError
from medgate.fhir.chart import Chart
from medgate.fhir.identity import Identity
from medgate.gate.briefing import Briefing
from medgate.gate.recall import Charts, Recall, still_holds
from medgate.policy.caller import Caller
from medgate.store.vault import ABSENT, Vault

MAX_TITLE = 120


class ConversationSummary(BaseModel):
    id: str
    title: str = Field(description="The beginning of its first question.")
    patients: list[Candidate]
    model: str
    questions: int = Field(description="How many were answered.")
    updated: float = Field(description="In seconds since 1970, like every time here.")
    expires: float


class PastQuestion(BaseModel):
    number: int | None = Field(description="To ask what was sent. Null if that was not kept.")
    question: str
    model: str
    asked: float | None
    withheld: bool = Field(
        description="A record that it could rest on has since been withheld, changed or deleted."
    )
    events: list[Annotated[Event, Field(discriminator="type")]] = Field(
        description="As streamed, without chunks. A stopped question has no final event."
    )


class Transcript(BaseModel):
    id: str
    patients: list[Candidate]
    focus: list[str] = Field(description="Whom a follow-up is about, unless it names others.")
    model: str
    turns: list[PastQuestion]


class SentRequest(BaseModel):
    turn: int = Field(description="The `number` of its question.")
    audit_id: str
    time: str
    host: str
    blocked: bool = Field(description="The egress check stopped it, so none of it left.")
    size: int = Field(description="In bytes.")
    body: str = Field(description="Exactly as sent. For a web search, the query string.")


@dataclass(frozen=True)
class Transcripts:
    recall: Recall
    vault: Vault

    def latest(
        self, caller: Caller, patient_id: str | None, most: int
    ) -> list[ConversationSummary]:
        def compose(charts_of: Charts) -> Iterator[ConversationSummary]:
            for kept in self.vault.latest(caller, patient_id, most):
                state = msgspec.msgpack.decode(kept.state, type=Conversation)
                asked = [
                    one.question for one in state.exchanges or self._turns(caller, kept.id).values()
                ]
                if asked and (charts := charts_of(state.contents)) is not None:
                    yield ConversationSummary(
                        id=kept.id,
                        title=" ".join(asked[0].split())[:MAX_TITLE],
                        patients=_patients(charts),
                        model=state.model,
                        questions=len(state.exchanges),
                        updated=kept.expires - self.vault.lifetime_seconds,
                        expires=kept.expires,
                    )

        return self.recall.release(
            caller, "conversation-list", lambda of: [*compose(of)], brief=True
        ).value

    def reopen(self, caller: Caller, conversation_id: str) -> Transcript:
        def compose(charts_of: Charts) -> Transcript:
            state, charts = self._opened(caller, conversation_id, charts_of)
            turns = list(self._without_turns(caller, conversation_id, state))
            for number, turn in self._turns(caller, conversation_id).items():
                stands = _stands(turn, charts)
                turns.append(
                    PastQuestion(
                        number=number,
                        question=turn.question,
                        model=turn.model,
                        asked=turn.asked,
                        withheld=not stands,
                        events=EVENTS.validate_json(turn.events) if stands else [],
                    )
                )
            return Transcript(
                id=conversation_id,
                patients=_patients(charts),
                focus=state.focus,
                model=state.model,
                turns=turns,
            )

        return self.recall.release(caller, "conversation", compose).value

    def sent(self, caller: Caller, conversation_id: str, only: int | None) -> list[SentRequest]:
        def compose(charts_of: Charts) -> list[SentRequest]:
            _, charts = self._opened(caller, conversation_id, charts_of)
            return [
                _request(number, *found)
                for number, turn in self._turns(caller, conversation_id).items()
                if only in (None, number) and _stands(turn, charts)
                for sequence in turn.sent
                if (found := self.recall.sent(caller, sequence))
            ]

        return self.recall.release(caller, "conversation-sent", compose).value

    def delete(self, caller: Caller, conversation_id: str) -> None:
        """The audit log keeps its rows, and what was sent."""
        self.vault.open(caller, conversation_id)
        self.recall.log.record(AuditEvent.by(caller, "session.conversation-delete"))
        self.vault.delete(caller, conversation_id)

    def _opened(
        self, caller: Caller, conversation_id: str, charts_of: Charts
    ) -> tuple[Conversation, dict[str, Chart]]:
        saved, _ = self.vault.open(caller, conversation_id)
        state = msgspec.msgpack.decode(saved, type=Conversation)
        if (charts := charts_of(state.contents)) is None:
            raise NotFoundError(ABSENT)
        return state, charts

    def _turns(self, caller: Caller, conversation_id: str) -> dict[int, Turn]:
        return {
            number: msgspec.msgpack.decode(saved, type=Turn)
            for number, saved in self.vault.turns(caller, conversation_id).items()
        }

    def _without_turns(
        self, caller: Caller, conversation_id: str, state: Conversation
    ) -> Iterator[PastQuestion]:
        """The first release kept only each question and its answer."""
        exchanges = [exchange for exchange in state.exchanges if not exchange.has_turn]
        stands = exchanges and self._is_unchanged(caller, state)
        for exchange in exchanges:
            answer = exchange.answer if stands else None
            yield PastQuestion(
                number=None,
                question=exchange.question,
                model=state.model,
                asked=None,
                withheld=answer is None,
                events=[] if answer is None else [_restored(conversation_id, state, answer)],
            )

    def _is_unchanged(self, caller: Caller, state: Conversation) -> bool:
        """Whether its model could today have just what it had then."""
        for model in (
            caller.through(state.model, "external"),
            caller.through(state.model, "trusted"),
        ):
            with suppress(DeniedError):
                today = Briefing(self.recall.gate, caller, model, [*state.contents], Tokens())
                if today.contents == state.contents:
                    return True
        return False


def _stands(turn: Turn, charts: Mapping[str, Chart]) -> bool:
    return all(one in charts and still_holds(charts[one], seen) for one, seen in turn.seen.items())


def _patients(charts: Mapping[str, Chart]) -> list[Candidate]:
    people = (Identity.of(str(chart.patient_id), chart.patient or {}) for chart in charts.values())
    return [Candidate.model_validate(vars(person)) for person in people]


def _restored(conversation_id: str, state: Conversation, answer: str) -> FinalResponse:
    tokens, citer = Tokens.from_json(state.tokens), Citer(References(state.references))
    restored = tokens.restore(without_false_citations(answer), citer)
    return FinalResponse(
        content=restored.text,
        citations=citer.citations(tokens),
        model_used=state.model,
        gatekeeper_turns=0,
        conversation_id=conversation_id,
        unsupported_numbers=[],
        unresolved_tokens=restored.unresolved,
        withheld_from_model=[],
        warnings=["The warnings that first came with this answer were not kept."],
    )


def _request(turn: int, event: AuditEvent, body: bytes) -> SentRequest:
    return SentRequest(
        turn=turn,
        audit_id=event.id,
        time=event.time,
        host=event.host or "",
        blocked=event.outcome == "deny",
        size=len(body),
        body=body.decode(errors="backslashreplace"),
    )
