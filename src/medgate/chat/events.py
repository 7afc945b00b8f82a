"""A question, and the events that answer it. The last is a FinalResponse or a Failure."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

MAX_MESSAGE_CHARACTERS = 50_000

Phase = Literal["deidentification", "cloud_query", "gatekeeper", "rehydration"]


class Question(BaseModel):
    message: str = Field(pattern=r"\S", max_length=MAX_MESSAGE_CHARACTERS)
    model: str = Field("local", max_length=200)
    conversation_id: str | None = Field(None, max_length=200, description="To ask a follow-up.")
    patient_id: str | None = Field(None, max_length=200, description="Whom the question is about.")


class Told(BaseModel):
    # In the OpenAPI document, a field with a default is then one that is always there.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Candidate(BaseModel):
    patient_id: str
    name: str
    birth_date: str | None
    sex: str | None
    mrn: str | None


class DeidentifiedQuery(Told):
    type: Literal["deidentified_query"] = "deidentified_query"
    content: str
    token_summary: dict[str, str]
    conversation_id: str
    patient_ids: list[str]


class CloudThinking(Told):
    type: Literal["cloud_thinking"] = "cloud_thinking"
    content: str


class GatekeeperQuery(Told):
    type: Literal["gatekeeper_query"] = "gatekeeper_query"
    content: str
    turn: int


class TraversedEdge(BaseModel):
    source: str
    target: str
    type: str


class GraphTraversal(Told):
    type: Literal["graph_traversal"] = "graph_traversal"
    nodes: list[str]
    edges: list[TraversedEdge]
    turn: int


class GatekeeperResponse(Told):
    type: Literal["gatekeeper_response"] = "gatekeeper_response"
    content: str
    turn: int
    refs_added: list[str]


class WebSearchQuery(Told):
    type: Literal["web_search_query"] = "web_search_query"
    content: str
    turn: int


class WebSearchResult(Told):
    type: Literal["web_search_result"] = "web_search_result"
    content: str
    query: str
    num_results: int
    turn: int


class ResponseChunk(Told):
    type: Literal["cloud_response_chunk"] = "cloud_response_chunk"
    content: str = Field(description="As the model wrote it, with tokens.")
    restored: str = Field(description="For display. It may lag `content` by part of a token.")
    done: bool = False


class Citation(BaseModel):
    ref_id: str
    index: int
    display: str
    pdf: str
    page: int
    fact: str = Field(description="What the model was told under this reference.")
    quote: str = Field(
        description="The words to highlight on the page, apart from spacing. It may be empty."
    )


class FinalResponse(Told):
    type: Literal["final_response"] = "final_response"
    content: str
    citations: list[Citation]
    model_used: str
    gatekeeper_turns: int
    conversation_id: str
    unsupported_numbers: list[str] = Field(description="Numbers that the cited facts do not hold.")
    unresolved_tokens: list[str] = Field(
        description="Tokens and references that were never issued."
    )
    withheld_from_model: list[str] = Field(description="Drugs and allergies that it could not see.")
    warnings: list[str] = Field(description="The three lists above, and more, as sentences.")


class Failure(Told):
    type: Literal["error"] = "error"
    content: str
    phase: Phase
    candidates: list[Candidate] = Field([], description="Ask again with one as `patient_id`.")
    doubt: str | None = Field(
        None, description="If `patient_id` would settle it: `content` without that advice."
    )


Event = (
    DeidentifiedQuery
    | CloudThinking
    | GatekeeperQuery
    | GraphTraversal
    | GatekeeperResponse
    | WebSearchQuery
    | WebSearchResult
    | ResponseChunk
    | FinalResponse
    | Failure
)
EVENTS = TypeAdapter(list[Annotated[Event, Field(discriminator="type")]])
