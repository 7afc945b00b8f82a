"""A site's settings: `config.toml` in the home folder. Every one is optional."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from medgate.chat.models.settings import ModelSettings
from medgate.chat.web_search import WebSearchSettings
from medgate.cli.home import home_folder
from medgate.cli.validation import validated
from medgate.deid.settings import DeidSettings
from medgate.egress.address import base_url
from medgate.errors import InvalidInputError
from medgate.extract.settings import ExtractSettings
from medgate.gate.accounts.settings import SignInSettings
from medgate.gate.identity.settings import Issuers
from medgate.search.settings import SearchSettings


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    conversation_hours: float = Field(24, gt=0)
    payload_days: float | None = Field(None, gt=0, le=36_500)
    shutdown_seconds: int = Field(25, ge=1)
    max_tool_rounds: int = Field(6, ge=1)
    break_glass_minutes: float = Field(60, gt=0)
    audit_checkpoints: Path = Path("checkpoints")
    public_url: Annotated[str, AfterValidator(base_url)] | None = None
    requests_per_minute: int = Field(60_000, ge=1)
    issuers: Issuers = ()
    models: dict[str, ModelSettings] = {}
    web_search: WebSearchSettings = WebSearchSettings()
    deid: DeidSettings = DeidSettings()
    extract: ExtractSettings = ExtractSettings()
    search: SearchSettings = SearchSettings()
    sign_in: SignInSettings = SignInSettings()


def load_settings(home: Path | None = None) -> Settings:
    path = (home or home_folder()) / "config.toml"
    if not path.exists():
        return Settings()
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InvalidInputError(f"{path} is not TOML in UTF-8: {error}") from None
    return validated(Settings, written, str(path))
