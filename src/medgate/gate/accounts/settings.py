"""The `[sign_in]` settings."""

from typing import Annotated

from pydantic import AfterValidator, Field

from medgate.egress.address import base_url
from medgate.gate.identity.settings import ClaimNames, OneOrMore, Table, Text, secure_url


class SignInDefaults(Table):
    """What holds when an ID token does not say."""

    role: Text | None = None
    purposes: OneOrMore | None = None
    tenant: Text | None = None


class ProviderSettings(Table):
    """An OpenID Connect provider."""

    issuer: Annotated[str, AfterValidator(secure_url)]
    client_id: Text
    name: Text = "single sign-on"
    scopes: OneOrMore = ("profile",)
    fhir_base: Annotated[str, AfterValidator(base_url)] | None = None
    tenants: OneOrMore = ("default",)
    claims: ClaimNames = ClaimNames()
    defaults: SignInDefaults = SignInDefaults()


class SignInSettings(Table):
    idle_minutes: float = Field(15, gt=0)
    session_hours: float = Field(8, gt=0)
    hosts: tuple[Text, ...] = ()
    oidc: ProviderSettings | None = None
