"""The `[search]` settings."""

from pydantic import BaseModel, ConfigDict, Field


class SearchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field("Xenova/all-MiniLM-L6-v2", min_length=1)
    """A name on the Hugging Face hub, or a folder."""
