"""What each tool takes. The docstring of a model is its tool's description."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from medgate.chat.gatekeeper.question import MAX_QUERY_LENGTH
from medgate.chat.gatekeeper.request import Topic
from medgate.errors import InvalidInputError
from medgate.extract.model import ENTITY_TYPES, RELATIONSHIP_TYPES
from medgate.mcp.kinds import TYPES_OF_KIND
from medgate.search.model import DEEPEST, MOST_RESULTS, Day
from medgate.search.query import LONGEST_QUERY

MOST_PER_PAGE = 1000
_FAULTS_NAMED = 5
_TOPICS = tuple(topic for topic in get_args(Topic) if topic != "references")

Words = Annotated[str, Field(max_length=500)]
Format = Annotated[
    Literal["compact", "fhir"],
    Field(description="`fhir` gives whole resources, which are many times larger."),
]
_TEXT_OR_CODE = "Words of its name, or a code (SNOMED CT, ICD, LOINC, RxNorm)."


class Arguments(BaseModel):
    # A misspelt filter that was ignored would give a wrong answer.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", str_strip_whitespace=True)

    role: Words = Field("", description="Optional. It must be the credential's own role.")
    purpose: Words = Field(
        "", description="Optional. One of the credential's purposes; by default its first."
    )

    @classmethod
    def read(cls, written: Mapping[str, Any]) -> Self:
        """Models write null or nothing for an argument that they mean to leave out."""
        given = {name: value for name, value in written.items() if value not in (None, "")}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = [
                f"{str(fault['loc'][0])[:40]}: {fault['msg']}."
                for fault in error.errors()[:_FAULTS_NAMED]
            ]
            raise InvalidInputError(" ".join(["The arguments are not valid.", *faults])) from None


class Criteria(Arguments):
    """Find patients who meet all of the criteria, and get the `patientId` that other tools take.

    Names match whole words, exactly. Namesakes are all listed: tell them apart before going on.
    Research and external credentials may search by `condition` only, and get pseudonyms.
    """

    first_name: Words = ""
    last_name: Words = ""
    birth_date: Day = Field("", description="YYYY-MM-DD.")
    identifier: Words = Field("", description="Such as a record number: `value` or `system|value`.")
    condition: Words = Field("", description=f"A diagnosis, past or present. {_TEXT_OR_CODE}")
    limit: int = Field(50, ge=1, le=MOST_PER_PAGE)


class AboutPatient(Arguments):
    patient_id: Words = Field(
        "", description="From FindPatientId. By default, the X-Patient-ID header's."
    )


class Summary(AboutPatient):
    """Get who a patient is, as far as this credential may know.

    A clinical credential also gets allergies, alerts, current conditions and medications, the
    latest result of each test, and a count of the records of each kind.
    """

    format: Format = "compact"


class Listing(AboutPatient):
    """List a patient's conditions, past and present, newest first."""

    text: Words = Field("", description=f"Only records that match. {_TEXT_OR_CODE}")
    status: Words = Field("", description="Only this status, such as `active`; or several: `a,b`.")
    since: Day = Field("", description="The first day wanted: YYYY, YYYY-MM or YYYY-MM-DD.")
    until: Day = Field("", description="The last day wanted: YYYY, YYYY-MM or YYYY-MM-DD.")
    limit: int = Field(500, ge=1, le=MOST_PER_PAGE, description="The most records on a page.")
    cursor: Words = Field("", description="The last reply's `nextCursor`, with the same filters.")
    format: Format = "compact"


class ListingOfKind(Listing):
    """List a patient's records of one kind, newest first, a page at a time.

    `result` covers laboratory results, vital signs and other observations. A `note` comes with
    its text, which `text` also searches.
    """

    kind: Literal[tuple(TYPES_OF_KIND)]  # type: ignore[valid-type]
    limit: int = Field(100, ge=1, le=MOST_PER_PAGE, description="The most records on a page.")


class Question(AboutPatient):
    """Ask about a patient's chart in plain words, and get the facts that bear on it, cited.

    It gathers related diagnoses, drugs, results and passages of notes in one short reply. No
    language model writes the reply.
    """

    query: str = Field(
        min_length=1,
        max_length=MAX_QUERY_LENGTH,
        description=(
            "Name tests, drugs, conditions or topics. It understands latest, first, trend,"
            " abnormal and periods. Example: 'A1c trend and current drugs, past 2 years'."
        ),
    )
    topics: list[Literal[_TOPICS]] = Field(  # type: ignore[valid-type]
        [], max_length=50, description="Parts of the chart to list, besides what `query` names."
    )
    page: int = Field(1, ge=1, description="For more of a long reply, repeat it with 2, 3, ...")


Names = Annotated[list[Words], Field(max_length=50)]
Depth = Annotated[int, Field(ge=1, le=DEEPEST, description="The most relationships to follow.")]
EntityId = Annotated[Words, Field(description="An `entityId` that a reply gave for this patient.")]


class Search(Arguments):
    """Search notes and reports by meaning, words and entities. Each result quotes a passage, cited.

    Notes that affirm a finding come before those that deny it. With no `patientId` it searches all
    patients whom this credential may see, and reference material, which is marked as such.
    """

    query: str = Field(min_length=1, max_length=LONGEST_QUERY)
    patient_id: Words = Field("", description="From FindPatientId, to search one chart.")
    since: Day = Field("", description="The first day wanted: YYYY, YYYY-MM or YYYY-MM-DD.")
    until: Day = Field("", description="The last day wanted: YYYY, YYYY-MM or YYYY-MM-DD.")
    types: Names = Field([], description="Only such documents, as in `discharge summary`.")
    limit: int = Field(10, ge=1, le=MOST_RESULTS)
    format: Literal["compact", "full"] = Field(
        "compact", description="`full` adds each document's text, and all of a passage's entities."
    )


class Entities(AboutPatient):
    """List the clinical entities in a patient's notes, most mentioned first, with relationships.

    They are read from text by a program, and may be wrong. One with `affirmed: 0` is only denied,
    or said of someone else.
    """

    types: Names = Field([], description=f"Any of {', '.join(ENTITY_TYPES)}.")
    min_confidence: float = Field(0, ge=0, le=1)


class Traversal(AboutPatient):
    """Follow the relationships that a patient's notes state, outwards from one entity."""

    entity_id: EntityId
    relationship_types: Names = Field([], description=f"Any of {', '.join(RELATIONSHIP_TYPES)}.")
    max_depth: Depth = 2


class Connection(AboutPatient):
    """Find the shortest chain of relationships between two entities in a patient's notes."""

    source_id: EntityId
    target_id: EntityId
    max_depth: Depth = 4


class Related(AboutPatient):
    """Find the entities in a patient's notes that some words name, resemble or are related to."""

    query: str = Field(min_length=1, max_length=LONGEST_QUERY)
    top_k: int = Field(10, ge=1, le=MOST_RESULTS)
    max_depth: Depth = 2
