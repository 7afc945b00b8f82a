"""What the clinician's pages read."""

from fastapi import APIRouter

from medgate.server.workspace import banner, conversations, patients, timeline, trends

router = APIRouter(prefix="/api")
for part in (patients, banner, timeline, trends, conversations):
    router.include_router(part.router)
