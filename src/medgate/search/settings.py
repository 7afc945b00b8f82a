"""The `[search]` settings."""

from pydantic import BaseModel, ConfigDict


class SearchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
