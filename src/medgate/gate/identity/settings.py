"""The `[[issuers]]` tables of config.toml: whose JWTs are believed, and how they are read."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from medgate.egress.address import base_url, is_in_the_clear
from medgate.policy.caller import Destination


def secure_url(text: str) -> str:
    # Whoever can change an issuer's keys on their way here can sign any token.
    if is_in_the_clear(base_url(text.partition("?")[0])):
        raise ValueError("must be an https:// URL")
    return text.strip()


Text = Annotated[str, Field(min_length=1)]
OneOrMore = Annotated[
    tuple[Text, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class ClaimNames(Table):
    """Where a token says each thing. An empty name means that the token has no say in it."""

    role: str = "role"
    purposes: str = "purpose"
    tenant: str = "tenant"
    destination: str = ""
    patient: str = "patient"


class Defaults(Table):
    """What holds when a token does not say."""

    role: Text | None = None
    purposes: OneOrMore | None = None
    tenant: Text | None = None
    destination: Destination = "external"
    scopes: OneOrMore | None = None


class IssuerSettings(Table):
    issuer: Text
    audience: OneOrMore
    jwks_url: Annotated[str, AfterValidator(secure_url)] | None = None
    jwks_file: Path | None = None
    fhir_base: Annotated[str, AfterValidator(base_url)] | None = None
    tenants: OneOrMore = ("default",)
    claims: ClaimNames = ClaimNames()
    defaults: Defaults = Defaults()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.jwks_url is None) == (self.jwks_file is None):
            raise ValueError("give either jwks_url or jwks_file")
        if self.defaults.tenant not in (None, *self.tenants):
            raise ValueError("defaults.tenant must be one of tenants")
        return self


def _distinct(issuers: tuple[IssuerSettings, ...]) -> tuple[IssuerSettings, ...]:
    if len({one.issuer for one in issuers}) < len(issuers):
        raise ValueError("an issuer is listed twice")
    return issuers


Issuers = Annotated[tuple[IssuerSettings, ...], AfterValidator(_distinct)]
