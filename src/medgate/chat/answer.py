"""Turns a model's last reply into what the clinician reads, with what to distrust in it."""

import re

from medgate.chat.citations import Citer
from medgate.chat.consultation import Consultation, Opening
from medgate.chat.events import FinalResponse
from medgate.chat.models import LOCAL, Ending
from medgate.chat.numbers import unsupported_numbers

_LIKE_A_CITATION = re.compile(r"\[(\d+)\]")
ENDINGS = {
    "length": "The answer was cut short at the model's length limit.",
    "filtered": "The vendor's content filter stopped the answer.",
}


def without_false_citations(reply: str) -> str:
    """Only a reference that the gatekeeper issued may look like a citation."""
    return _LIKE_A_CITATION.sub(r"(\1)", reply)


def final_response(
    consultation: Consultation, opening: Opening, reply: str, ending: Ending, gatekeeper_turns: int
) -> FinalResponse:
    model, citer = consultation.state.model, Citer(consultation.references)
    restored = consultation.tokens.restore(without_false_citations(reply), citer)
    numbers = []
    if model != LOCAL.id:
        numbers = unsupported_numbers(
            reply, consultation.references, opening.message, opening.outlines
        )
    withheld = consultation.withheld_from_model()
    listed = {
        "No patient fits, so no chart was read for": consultation.binding.strangers,
        "The cited facts do not hold these numbers": numbers,
        "The model wrote these, which stand for nothing": restored.unresolved,
        "The model was not allowed to see": withheld,
    }
    warnings = [f"{lead}: {'; '.join(items)}." for lead, items in listed.items() if items]
    return FinalResponse(
        content=restored.text,
        citations=citer.citations(consultation.tokens),
        model_used=model,
        gatekeeper_turns=gatekeeper_turns,
        conversation_id=consultation.id,
        unsupported_numbers=numbers,
        unresolved_tokens=restored.unresolved,
        withheld_from_model=withheld,
        warnings=warnings + ([ENDINGS[ending]] if ending in ENDINGS else []),
    )
