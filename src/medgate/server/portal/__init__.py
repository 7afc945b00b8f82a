"""The compliance portal's API."""

from fastapi import APIRouter

router = APIRouter()
