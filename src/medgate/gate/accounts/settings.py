"""The `[sign_in]` settings."""

from pydantic import BaseModel, ConfigDict


class SignInSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
