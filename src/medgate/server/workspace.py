"""What the clinician's pages read."""

from fastapi import APIRouter

router = APIRouter()
