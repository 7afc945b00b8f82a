"""Runs a model's tool calls. Which charts they reach is fixed here, whatever the model writes."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Callable, Collection

from pydantic import ValidationError

from medgate.chat import events
from medgate.chat.consultation import Consultation
from medgate.chat.gatekeeper import Request
from medgate.chat.gatekeeper.other_names import names_no_one
from medgate.chat.local import GATEKEEPER
from medgate.chat.models import Tool, ToolCall
from medgate.chat.web_search import WebSearch
from medgate.deid import Span
from medgate.deid.notation import TOKEN_SHAPED, defuse, mentions_in
from medgate.deid.vocabulary import look_up
from medgate.egress import Watch
from medgate.fhir.identity import name_words

WEB_SEARCH = "web_search"
MAX_CALLS_PER_ROUND = 8

_NO_CHART = (
    "No patient is open. Only the clinician can open one, by giving a full name, an MRN or a "
    "birth date that a patient here has."
)
_MATCHES_NOTHING = "qqzzqq"
_BY_DATE = (
    'A calendar date finds nothing. Use a date\'s token, or a period such as "past 6 months".'
)
_BY_NAME = "Charts are never looked up by name. Use the patient's token."
_GATEKEEPER_TOOL = Tool(GATEKEEPER, str(Request.__doc__), Request.model_json_schema())
_WEB_SEARCH_TOOL = Tool(
    WEB_SEARCH,
    "Search Wikipedia and PubMed for general medical knowledge. Never describe the patient.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)


class Tools:
    """The tools of one question. `results` collects what each call is answered with."""

    def __init__(
        self,
        consultation: Consultation,
        search: WebSearch,
        watch: Watch,
        identifiers_in: Callable[[str], list[Span]],
    ) -> None:
        self._consultation, self._search, self._watch = consultation, search, watch
        self._identifiers_in = identifiers_in
        self.offered = [_GATEKEEPER_TOOL] + [_WEB_SEARCH_TOOL] * search.settings.enabled
        self.results: dict[str, str] = {}
        self.gatekeeper_turns = self._searches = 0

    @property
    def _turn(self) -> int:
        return self.gatekeeper_turns + self._searches

    async def run(self, calls: list[ToolCall]) -> AsyncIterator[events.Event]:
        self.results = {call.id: "Too many calls at once: ask again." for call in calls}
        for call in calls[:MAX_CALLS_PER_ROUND]:
            if call.name not in {tool.name for tool in self.offered}:
                self.results[call.id] = "There is no such tool."
                continue
            tool = self._gatekeeper if call.name == GATEKEEPER else self._web_search
            async for event in tool(call):
                yield event

    async def _gatekeeper(self, call: ToolCall) -> AsyncIterator[events.Event]:
        try:
            request = Request.model_validate(call.arguments)
        except ValidationError:
            self.results[call.id] = "The arguments do not fit the schema. Give `query` as text."
            return
        self.gatekeeper_turns += 1
        turn, references = self._turn, self._consultation.references
        yield events.GatekeeperQuery(content=request.query, turn=turn)
        first_new = len(references) + 1
        content, traversal = await to_thread(self._look_up, request, turn)
        yield traversal
        added = [f"REF_{number}" for number in range(first_new, len(references) + 1)]
        self.results[call.id] = content
        yield events.GatekeeperResponse(content=content, turn=turn, refs_added=added)

    def _look_up(self, request: Request, turn: int) -> tuple[str, events.GraphTraversal]:
        consultation = self._consultation
        patient_ids, parts = self._patients_meant(request.query)
        # A name or date that the model has guessed must find no more than a wrong guess does.
        spans = consultation.briefing.find(request.query)
        guesses = [
            span
            for span in spans
            if span.entity or span.kind == "DATE" or _could_be_a_guess(request.query, span)
        ]
        parts += [_BY_DATE] * any(span.kind == "DATE" for span in guesses)
        query = consultation.tokens.reveal(_replaced(request.query, guesses, _MATCHES_NOTHING))
        revealed = request.model_copy(update={"query": query})
        traversal = events.GraphTraversal(nodes=[], edges=[], turn=turn)
        for patient_id in patient_ids:
            text, reply = consultation.look_up(patient_id, revealed)
            parts.append(f"Chart of {consultation.briefing.token_of[patient_id]}\n{text}")
            traversal.nodes += [
                node for node in reply.traversal.nodes if node not in traversal.nodes
            ]
            traversal.edges += [
                events.TraversedEdge(source=edge.source, target=edge.target, type=edge.type)
                for edge in reply.traversal.edges
            ]
        return "\n\n".join(parts), traversal

    def _patients_meant(self, query: str) -> tuple[list[str], list[str]]:
        """The open charts that a request is about, and what to say of those that are not open."""
        consultation = self._consultation
        if not consultation.state.contents:
            return [], [_NO_CHART]
        written = [one for found in TOKEN_SHAPED.finditer(query) for one in mentions_in(found[0])]
        tokens = dict.fromkeys(str(one) for one in written if one.kind == "PATIENT")
        meant = {token: consultation.tokens.patient_of(token) for token in tokens}
        is_open = consultation.state.contents.__contains__
        notices = [f"No chart is open for {token}." for token in meant if not is_open(meant[token])]
        if meant:
            return [str(one) for one in dict.fromkeys(meant.values()) if is_open(one)], notices
        people = (span for span in self._identifiers_in(query) if span.kind == "PATIENT")
        if any(_is_a_name(query[span.start : span.end]) for span in people):
            return [], [_BY_NAME]
        return consultation.state.focus, []

    async def _web_search(self, call: ToolCall) -> AsyncIterator[events.Event]:
        if self._searches >= self._search.settings.max_per_question:
            self.results[call.id] = "Web search limit reached for this question."
            return
        self._searches += 1
        turn, query = self._turn, str(call.arguments.get("query", ""))
        yield events.WebSearchQuery(content=query, turn=turn)
        # Every name goes, the patient's or not, so that a model cannot test its guesses.
        general = _replaced(query, await to_thread(self._identifiers_in, query), " ")
        found = await self._search.search(general, self._watch)
        content = self.results[call.id] = defuse(found.text)
        self._consultation.state.search_results.add(content)
        yield events.WebSearchResult(
            content=content, query=query, num_results=found.count, turn=turn
        )


def _is_a_name(masked_text: str) -> bool:
    """The de-identifier also masks a lone word that it does not know, such as "atorva"."""
    words = name_words(masked_text)
    if masked_text.islower() and _is_prose(words):
        return False
    return len(words) > 1 or any(look_up(word).is_name for word in words)


def _is_prose(words: Collection[str]) -> bool:
    """As "catch corona" is, and "mark brown" is not."""
    return all(look_up(word).is_word for word in words) and any(map(names_no_one, words))


def _could_be_a_guess(query: str, span: Span) -> bool:
    """The gatekeeper itself passes over a lone word that could be a name."""
    written = query[span.start : span.end]
    return " " in written and (span.kind != "PATIENT" or _is_a_name(written))


def _replaced(text: str, spans: list[Span], replacement: str) -> str:
    for span in reversed(spans):
        text = text[: span.start] + replacement + text[span.end :]
    return text
