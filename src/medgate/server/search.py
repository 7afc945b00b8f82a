"""The REST API of search."""

from fastapi import APIRouter

router = APIRouter()
