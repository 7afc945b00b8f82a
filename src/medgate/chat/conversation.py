"""What a conversation remembers between questions. It is kept only in the vault."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from medgate.deid import Span
from medgate.graph import Source


class Reference(msgspec.Struct, frozen=True, array_like=True):
    """What a `[REF_n]` stands for."""

    patient_id: str
    source: Source
    fact: str
    """As the model was told it."""
    quote: str = ""
    """As its page words it. It never goes to a model."""


class Exchange(msgspec.Struct):
    question: str
    """As it was typed, so that it can be de-identified again when more is known."""
    marks: list[Span]
    """Where it names patients."""
    answer: str | None
    """As the model wrote it. None once what it rests on may no longer be released."""
    has_turn: bool = False
    """Whether it is in the transcript, which the first release did not keep."""


class Turn(msgspec.Struct):
    """One question as the clinician saw it go, however it ended."""

    question: str
    model: str
    asked: float
    events: bytes
    """A JSON list."""
    sent: list[int]
    """The audit rows of its outgoing requests."""
    seen: dict[str, bytes]
    """For each patient, the marks of what the clinician could have of their chart."""


class Conversation(msgspec.Struct):
    tokens: bytes = b"[]"
    focus: list[str] = []
    """The patients whom a question is about unless it names others."""
    contents: dict[str, str] = {}
    """Every patient so far, with a digest of what the model could have of their chart."""
    references: list[Reference | None] = []
    exchanges: list[Exchange] = []
    search_results: set[str] = set()
    model: str = ""
    dialogue: bytes | None = None
    """The history in the model's own form, while it may be sent again as it is."""

    def continue_with(self, model: str, contents: Mapping[str, str]) -> None:
        """Forget whatever was told under another consent, policy or version of a chart."""
        changed = {one for one, digest in self.contents.items() if contents.get(one) != digest}
        if changed:
            self.exchanges = [replace(exchange, answer=None) for exchange in self.exchanges]
            self.references = [
                None if reference is None or reference.patient_id in changed else reference
                for reference in self.references
            ]
        if model != self.model or contents != self.contents:
            self.dialogue = None
        self.model, self.contents = model, dict(contents)
