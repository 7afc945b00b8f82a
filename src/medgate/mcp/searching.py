"""`SearchNotes`, and the tools that walk a chart's entity graph."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from pydantic import alias_generators

from medgate.fhir.chart import Chart
from medgate.gate.release import Release
from medgate.mcp import arguments
from medgate.mcp.call import Call
from medgate.mcp.rows import Data
from medgate.search.engine import Engine
from medgate.search.model import NO_WORDS, Filters, Results, Subgraph
from medgate.search.passages import DOCUMENT_TYPES

_camel = cache(alias_generators.to_camel)

_PENDING = "Some records are not fully indexed yet, so the ranking may change."
_UNREAD = "The text of some attachments could not be read, and was not searched."
_TRUNCATED = "There are more entities or relationships than are listed."
_SHAPED = "Dates may be shifted or cut to the year. A search of one patient says which."


def search(call: Call, asked: arguments.Search) -> Release[Data]:
    filters = Filters(since=asked.since or None, until=asked.until or None, types=asked.types)
    if asked.patient_id or call.context.patient_id:
        engine, filters = _engine(call), filters.checked()
        return call.read(
            asked.patient_id,
            lambda chart: _found(engine.search([chart], asked.query, asked.limit, filters), asked),
            DOCUMENT_TYPES,
        )
    release = call.searcher.search(
        call.caller, asked.query, None, asked.limit, filters, action=call.action
    )
    data = _found(release.value, asked)
    caveats = data.pop("caveats") + [_SHAPED] * release.explanation.deidentified
    told = {"caveats": caveats} if caveats else {}
    return Release(told | data, release.explanation, release.audit_id)


def entities(call: Call, asked: arguments.Entities) -> Release[Data]:
    graph = _engine(call).graph
    return _walk(call, asked, lambda chart: graph(chart).whole(asked.types, asked.min_confidence))


def traverse(call: Call, asked: arguments.Traversal) -> Release[Data]:
    graph, given = _engine(call).graph, (asked.entity_id, asked.relationship_types, asked.max_depth)
    return _walk(call, asked, lambda chart: graph(chart).traverse(*given))


def path(call: Call, asked: arguments.Connection) -> Release[Data]:
    graph, given = _engine(call).graph, (asked.source_id, asked.target_id, asked.max_depth)
    return _walk(call, asked, lambda chart: graph(chart).path(*given))


def related(call: Call, asked: arguments.Related) -> Release[Data]:
    engine, given = _engine(call), (asked.query, asked.top_k, asked.max_depth)
    return _walk(call, asked, lambda chart: engine.related(chart, *given))


def _engine(call: Call) -> Engine:
    return call.searcher.engine(call.caller.tenant)


def _walk(
    call: Call, asked: arguments.AboutPatient, walk: Callable[[Chart], Subgraph]
) -> Release[Data]:
    def view(chart: Chart) -> Data:
        data: Data = _in_camel_case(walk(chart))
        return {"caveats": [_TRUNCATED] * data.pop("truncated")} | data

    return call.read(asked.patient_id, view, DOCUMENT_TYPES)


def _found(found: Results, asked: arguments.Search) -> Data:
    results = _in_camel_case(found.results)
    for result in results if asked.format == "compact" else ():
        named = {one["entityId"] for one in result["entities"] if one["matched"]}
        result["entities"] = [one for one in result["entities"] if one["matched"]]
        result["relationships"] = [
            {name: link[name] for name in ("source", "type", "target", "confidence")}
            for link in result["relationships"]
            if named >= {link["sourceId"], link["targetId"]}
        ]
        del result["content"], result["contentTruncated"]
    is_pending = found.vectors_pending or found.charts_pending
    caveats = {_PENDING: is_pending, _UNREAD: found.unread, NO_WORDS: found.is_by_meaning_alone}
    return {"caveats": [one for one, holds in caveats.items() if holds], "results": results}


def _in_camel_case(value: Any) -> Any:
    if is_dataclass(value):
        return {_camel(one.name): _in_camel_case(getattr(value, one.name)) for one in fields(value)}
    return list(map(_in_camel_case, value)) if isinstance(value, list) else value
