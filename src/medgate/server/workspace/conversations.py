"""The caller's past conversations."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from medgate.chat.transcripts import ConversationSummary, SentRequest, Transcript
from medgate.server.services import WithCaller, WithServices

router = APIRouter(prefix="/conversations")


class Conversations(BaseModel):
    conversations: list[ConversationSummary]


class SentRequests(BaseModel):
    requests: list[SentRequest]


class DeletedConversation(BaseModel):
    id: str


@router.get("")
def conversations(
    caller: WithCaller,
    services: WithServices,
    patient_id: Annotated[str | None, Query(pattern=r"^[^\x00]+$")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 30,
) -> Conversations:
    """The last used first. One about a patient whom you can no longer see is left out."""
    found = services.workspace.transcripts.latest(caller, patient_id, limit)
    return Conversations(conversations=found)


@router.get("/{conversation_id}")
def reopen(conversation_id: str, caller: WithCaller, services: WithServices) -> Transcript:
    return services.workspace.transcripts.reopen(caller, conversation_id)


@router.get("/{conversation_id}/sent")
def sent(
    conversation_id: str, caller: WithCaller, services: WithServices, turn: int | None = None
) -> SentRequests:
    """Each request that went to a model or a web search, for all questions or for one."""
    return SentRequests(requests=services.workspace.transcripts.sent(caller, conversation_id, turn))


@router.delete("/{conversation_id}")
def delete_conversation(
    conversation_id: str, caller: WithCaller, services: WithServices
) -> DeletedConversation:
    services.workspace.transcripts.delete(caller, conversation_id)
    return DeletedConversation(id=conversation_id)
