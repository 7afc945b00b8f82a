"""The tools, and how a call of one becomes a reply. Every method blocks."""

import logging
from collections.abc import Callable, Mapping
from inspect import cleandoc
from typing import Any, NamedTuple

import msgspec
from mcp import MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent, Tool, ToolAnnotations

from medgate import errors
from medgate.errors import MedGateError, unforeseen
from medgate.fhir.resource import encode
from medgate.gate.gate import Gate
from medgate.gate.release import Explanation, Release
from medgate.gate.searching import Searcher
from medgate.mcp import arguments, schemas, searching
from medgate.mcp.asking import ask
from medgate.mcp.call import Call, Context
from medgate.mcp.finding import find
from medgate.mcp.listing import conditions, records
from medgate.mcp.rows import Data
from medgate.mcp.summary import summary
from medgate.policy.caller import Caller

_READ_ONLY = ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_CODES = {
    errors.InvalidInputError: "invalid",
    errors.UnauthenticatedError: "unauthenticated",
    errors.RateLimitedError: "rate-limited",
    errors.DeniedError: "denied",
    errors.NotFoundError: "not-found",
}

_log = logging.getLogger(__name__)


class Offer(NamedTuple):
    title: str
    arguments: type[arguments.Arguments]
    run: Callable[[Call, Any], Release[Data]]
    reply: schemas.Schema


TOOLS = {
    "FindPatientId": Offer("Find patients", arguments.Criteria, find, schemas.PATIENTS),
    "GetPatientSummary": Offer("Patient summary", arguments.Summary, summary, schemas.SUMMARY),
    "GetPatientConditions": Offer("Conditions", arguments.Listing, conditions, schemas.PAGE),
    "GetPatientRecords": Offer("Records", arguments.ListingOfKind, records, schemas.PAGE),
    "AskGatekeeper": Offer("Ask the chart", arguments.Question, ask, schemas.ANSWER),
    "SearchNotes": Offer("Search notes", arguments.Search, searching.search, schemas.FOUND),
    "FilterByPatient": Offer("Entities", arguments.Entities, searching.entities, schemas.SUBGRAPH),
    "TraverseRelationships": Offer(
        "Follow relationships", arguments.Traversal, searching.traverse, schemas.SUBGRAPH
    ),
    "FindPath": Offer(
        "Connect two entities", arguments.Connection, searching.path, schemas.SUBGRAPH
    ),
    "GetRelatedConcepts": Offer(
        "Related concepts", arguments.Related, searching.related, schemas.SUBGRAPH
    ),
}


class Broker:
    def __init__(self, gate: Gate, searcher: Searcher) -> None:
        self._gate, self._searcher = gate, searcher

    def tools(self, caller: Caller) -> list[Tool]:
        policy = self._gate.policy_for(caller)
        return [
            Tool(
                name=name,
                title=offer.title,
                description=cleandoc(offer.arguments.__doc__ or ""),
                input_schema=schemas.input_schema(offer.arguments, policy),
                output_schema=offer.reply,
                annotations=_READ_ONLY,
            )
            for name, offer in TOOLS.items()
        ]

    def call(
        self, caller: Caller, name: str, written: Mapping[str, Any], context: Context
    ) -> CallToolResult:
        if name not in TOOLS:
            unknown = f"There is no such tool. The tools are {', '.join(TOOLS)}."
            self._gate.refuse(caller, "mcp.unknown", MCPError(INVALID_PARAMS, unknown))
        action = f"mcp.{name}"
        try:
            asked = TOOLS[name].arguments.read(written)
            caller = caller.narrowed(asked.role or None, asked.purpose or None)
            # Headers that name no configured server are refused before a tool begins.
            self._gate.id_meant(caller, "")
        except Exception as error:
            self._gate.refuse(caller, action, error)
        release = TOOLS[name].run(Call(self._gate, self._searcher, caller, action, context), asked)
        explanation = _explained(release.explanation)
        text = encode(
            {"data": release.value, "explanation": explanation, "auditId": release.audit_id}
        )
        # Only the text can keep a decimal as it was written.
        return CallToolResult(
            content=[TextContent(text=text.decode())], structured_content=msgspec.json.decode(text)
        )


def safe_message(error: Exception) -> str:
    """An unforeseen error's own message may quote a record."""
    if isinstance(error, MedGateError):
        return str(error)
    _log.error(message := unforeseen(error))
    return message


def refusal(error: Exception) -> CallToolResult:
    """It has no structured content, which some clients check against the schema of a success."""
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), "failed")
    said = {"error": code, "message": safe_message(error)}
    if isinstance(error, MedGateError) and error.audit_id:
        said["auditId"] = error.audit_id
    return CallToolResult(content=[TextContent(text=encode(said).decode())], is_error=True)


def _explained(explanation: Explanation) -> Data:
    said: Data = {
        name: getattr(explanation, name) for name in ("role", "purpose", "rules", "notice")
    }
    if explanation.deidentified:
        said["deidentified"] = True
    if explanation.withheld is not None:
        said["withheld"] = explanation.withheld
    return said
