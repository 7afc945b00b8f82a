"""The JSON Schemas of the tools. They hold no `$ref`, which some clients cannot follow."""

from typing import Any

from medgate.mcp.arguments import Arguments
from medgate.policy.rules import Policy

Schema = dict[str, Any]


def input_schema(model: type[Arguments], policy: Policy) -> Schema:
    schema = model.model_json_schema()
    fields = schema["properties"]
    for field in fields.values():
        del field["title"]
        if field.get("default") in ("", []):
            del field["default"]
    for name, values in (("role", policy.roles), ("purpose", policy.purposes)):
        del fields[name]["maxLength"]
        fields[name] = fields.pop(name) | {"enum": list(values)}
    return {name: part for name, part in schema.items() if name not in ("title", "description")}


def _typed(kind: str, description: str = "") -> Schema:
    return {"type": kind} | ({"description": description} if description else {})


def _list(items: Schema, description: str = "") -> Schema:
    return _typed("array", description) | {"items": items}


def _object(required: str, /, **properties: Schema) -> Schema:
    return {"type": "object", "required": required.split(), "properties": properties}


def _reply(required: str, /, **data: Schema) -> Schema:
    return _object(
        "data explanation auditId",
        data=_object(
            required,
            deceased=_typed("string", "Present if the patient has died: when, or `yes`."),
            caveats=_list(_TEXT, "What must be known to read this reply rightly."),
            **data,
        ),
        explanation=_object(
            "role purpose rules notice",
            role=_TEXT,
            purpose=_TEXT,
            rules=_list(_TEXT, "The policy rules that applied."),
            notice=_TEXT,
            deidentified=_typed("boolean"),
            withheld=_typed("object", "Counts by resource type, where a rule allows them."),
        ),
        auditId=_TEXT,
    )


_TEXT, _COUNT = _typed("string"), _typed("integer")
_BUNDLE = _typed("object", "With `format: fhir`, a FHIR R4 Bundle in place of rows.")
_TABLE = {
    "total": _typed("integer", "How many released records match, shown or not."),
    # A type for each cell would cost a validating client more than the whole call does.
    "columns": _typed("array", "The name of each column."),
    "rows": _typed("array", "For each record, an array with one string for each column."),
}

PATIENTS = _reply(
    "patients",
    patients=_list(
        _object(
            "patientId",
            **dict.fromkeys(("patientId", "name", "birthDate", "gender", "mrn", "deceased"), _TEXT),
            conditions=_list(_TEXT, "Those that matched, each with its status."),
        )
    ),
)
SUMMARY = _reply(
    "patientId",
    patientId=_TEXT,
    patient=_typed("object", "The FHIR Patient, without narrative or extensions."),
    bundle=_BUNDLE,
    **dict.fromkeys(
        ("allergies", "alerts", "conditions", "medications", "latestResults"),
        _object("total", **_TABLE),
    ),
    recordCounts=_typed("object", "By the `kind` that GetPatientRecords takes."),
)
PAGE = _reply(
    "total", **_TABLE, bundle=_BUNDLE, nextCursor=_typed("string", "Present if more follow.")
)
ANSWER = _reply(
    "answer sources",
    answer=_typed("string", "Facts, each followed by the `ref` of its source in brackets."),
    sources=_list(_object("ref pdf page", ref=_COUNT, title=_TEXT, pdf=_TEXT, page=_COUNT)),
)
FOUND = _reply(
    "results",
    results=_typed("array", "The best first: each with its scores, `passage` and `metadata`."),
)
SUBGRAPH = _reply(
    "entities relationships",
    entities=_typed("array", "Each with its `entityId`, and how often it is affirmed or denied."),
    relationships=_typed("array", "Each with the sentence that states it, and its citation."),
)
