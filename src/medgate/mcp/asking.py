"""`AskGatekeeper`: the gatekeeper's cited facts, from the chart as it was released."""

from collections.abc import Iterable
from datetime import date, timedelta

from medgate.chat.gatekeeper import Piece, Request, look_up
from medgate.chat.gatekeeper.periods import find_period
from medgate.fhir.chart import Chart
from medgate.gate.release import Release
from medgate.graph import Source
from medgate.mcp.arguments import Question
from medgate.mcp.call import Call, shaping_of
from medgate.mcp.kinds import TYPES_OF_KIND
from medgate.mcp.rows import Data
from medgate.policy.shape import DATES_SHIFTED

_CLINICAL = [
    name
    for kind in ("allergy", "condition", "medication", "note", "procedure", "result")
    for name in TYPES_OF_KIND[kind]
]
_LONGEST_SHIFT = timedelta(365)
_WIDENED = "Because of the shift, the period asked for was begun a year earlier."


def ask(call: Call, asked: Question) -> Release[Data]:
    def answer(chart: Chart, library: Iterable[Chart]) -> Data:
        today, query, caveats = date.today(), asked.query, []
        if DATES_SHIFTED in shaping_of(chart) and (widened := _widened(query, today)):
            query = widened
            caveats.append(_WIDENED)
        if denied := ", ".join(sorted(call.denied_kinds() - {"claim"})):
            caveats.append(f"Whatever the chart holds, this credential gets none of: {denied}.")
        request = Request(query=query, topics=asked.topics, page=asked.page)
        numbers: dict[Source, int] = {}

        def cited(piece: Piece) -> str:
            if piece.source is None:
                return piece.text
            return f"{piece.text} [{numbers.setdefault(piece.source, len(numbers) + 1)}]"

        reply = look_up(chart, library, request, today, call.searcher.engine(call.caller.tenant))
        lines = ["".join(map(cited, line)) for line in reply.lines]
        sources = [{"ref": number} | source._asdict() for source, number in numbers.items()]
        return {"caveats": caveats, "answer": "\n".join(lines), "sources": sources}

    return call.consult(asked.patient_id, answer, _CLINICAL)


def _widened(query: str, today: date) -> str | None:
    """Yesterday's result may be dated a year ago. To move today too would give the shift away."""
    period, rest = find_period(query, today)
    if period is None or period.start < date.min + _LONGEST_SHIFT:
        return None
    until = "" if period.end == date.max else f" until {period.end}"
    return f"{rest} since {period.start - _LONGEST_SHIFT}{until}"
