"""Sign-in at an OpenID Connect provider: the authorization code flow, with PKCE."""

from __future__ import annotations

import secrets
import time
from base64 import b64encode, urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus, urlencode

import msgspec

from medgate.errors import DeniedError, MedGateError, UnauthenticatedError
from medgate.gate.accounts.settings import ProviderSettings
from medgate.gate.accounts.users import MAX_FULL_NAME, usual_purposes
from medgate.gate.identity.claims import Claims, caller_of
from medgate.gate.identity.settings import Defaults, IssuerSettings, secure_url
from medgate.policy.caller import Caller
from medgate.policy.repositories import PolicyRepository
from medgate.store.keyring import Keyring, SealError

if TYPE_CHECKING:
    from medgate.gate.identity.tokens import Tokens

PENDING_SECONDS = 600
_DISCOVERY_SECONDS = 3600
_TIMEOUT_SECONDS = 10
_SEAL = "pending sign-in"
_STALE = "This sign-in was not begun in this browser, or it took too long. Begin again."


class _Metadata(msgspec.Struct):
    """OpenID Connect Discovery 1.0, section 3."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class _Pending(msgspec.Struct):
    """Sealed, and kept by the browser, so that any node can finish what another began."""

    state: str
    nonce: str
    verifier: str
    expires: float


class Provider:
    def __init__(
        self,
        settings: ProviderSettings,
        client_secret: str | None,
        keyring: Keyring,
        policies: PolicyRepository,
    ) -> None:
        self.settings, self._secret = settings, client_secret
        self._keyring, self._policies = keyring, policies
        self._found: tuple[_Metadata, Tokens] | None = None
        self._fresh_until = 0.0

    def begin(self, return_to: str) -> tuple[str, str]:
        """Where to send the browser, and what it must bring back."""
        endpoint = self._discovered()[0].authorization_endpoint
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        query = {
            "response_type": "code",
            "client_id": self.settings.client_id,
            "redirect_uri": return_to,
            "scope": " ".join(dict.fromkeys(["openid", *self.settings.scopes])),
            "state": state,
            "nonce": nonce,
            "code_challenge": _base64url(sha256(verifier.encode()).digest()),
            "code_challenge_method": "S256",
        }
        pending = _Pending(state, nonce, verifier, time.time() + PENDING_SECONDS)
        sealed = self._keyring.seal(msgspec.msgpack.encode(pending), _SEAL)
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}", _base64url(sealed)

    def finish(self, sealed: str, reply: Mapping[str, str], return_to: str) -> tuple[Caller, str]:
        """Who signed in, and their name. Raises DeniedError if they have no role here."""
        pending = self._opened(sealed, reply.get("state", ""))
        # RFC 9207: a reply that names its issuer must name ours.
        if "code" not in reply or reply.get("iss", self.settings.issuer) != self.settings.issuer:
            raise UnauthenticatedError("The identity provider did not sign you in.")
        metadata, tokens = self._discovered()
        form = {
            "grant_type": "authorization_code",
            "code": reply["code"],
            "redirect_uri": return_to,
            "code_verifier": pending.verifier,
        }
        claims, issuer = tokens.verified(self._id_token(metadata, form))
        client = self.settings.client_id
        # OpenID Connect Core 1.0, section 3.1.3.7.
        party = claims.get("azp", client if claims["aud"] in (client, [client]) else None)
        if claims.get("nonce") != pending.nonce or party != client:
            raise UnauthenticatedError("The ID token was issued for another sign-in.")
        try:
            # With the client always in it, a person has one subject whether or not `azp` is sent.
            caller = caller_of({**claims, "azp": client}, issuer, self._names_of, self._purposes)
        except UnauthenticatedError as error:
            raise DeniedError(str(error)) from None
        return caller, _name_in(claims)

    def _opened(self, sealed: str, state: str) -> _Pending:
        try:
            packed = self._keyring.unseal(urlsafe_b64decode(sealed + "=="), _SEAL)
        except (SealError, ValueError):
            raise UnauthenticatedError(_STALE) from None
        pending = msgspec.msgpack.decode(packed, type=_Pending)
        is_same = state.isascii() and secrets.compare_digest(state, pending.state)
        if not is_same or pending.expires < time.time():
            raise UnauthenticatedError(_STALE)
        return pending

    def _id_token(self, metadata: _Metadata, form: dict[str, str]) -> str:
        client, headers = self.settings.client_id, {}
        if not self._secret:
            form |= {"client_id": client}
        elif "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            # RFC 6749, section 2.3.1: both parts are form-encoded first.
            pair = f"{quote_plus(client)}:{quote_plus(self._secret)}"
            headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        else:
            form |= {"client_id": client, "client_secret": self._secret}
        reply = _ask("token endpoint", metadata.token_endpoint, headers, form)
        if not isinstance(token := reply.get("id_token"), str):
            raise MedGateError("The identity provider sent no ID token.")
        return token

    def _discovered(self) -> tuple[_Metadata, Tokens]:
        from medgate.gate.identity.tokens import Tokens

        if self._found and time.monotonic() < self._fresh_until:
            return self._found
        settings = self.settings
        address = settings.issuer.rstrip("/") + "/.well-known/openid-configuration"
        try:
            metadata = msgspec.convert(_ask("discovery document", address, {}), _Metadata)
            for url in (metadata.authorization_endpoint, metadata.token_endpoint):
                secure_url(url)
            secure_url(metadata.jwks_uri)
        except ValueError:
            raise MedGateError("The identity provider must list https:// endpoints.") from None
        if metadata.issuer != settings.issuer:
            raise MedGateError("The identity provider's issuer is not exactly sign_in.oidc.issuer.")
        # The person reads in MedGate's own pages, so policy alone says what they may see.
        usual = Defaults(
            **settings.defaults.model_dump(), destination="trusted", scopes=("user/*.rs",)
        )
        issuer = IssuerSettings.model_construct(
            issuer=settings.issuer,
            audience=(settings.client_id,),
            jwks_url=metadata.jwks_uri,
            fhir_base=settings.fhir_base,
            tenants=settings.tenants,
            claims=settings.claims,
            defaults=usual,
        )
        self._found = metadata, Tokens([issuer], Path())
        self._fresh_until = time.monotonic() + _DISCOVERY_SECONDS
        return self._found

    def _names_of(self, tenant: str) -> tuple[Sequence[str], Sequence[str]]:
        policy = self._policies.current(tenant).policy
        return policy.roles, policy.purposes

    def _purposes(self, tenant: str, role: str) -> Sequence[str]:
        return usual_purposes(self._policies.current(tenant).policy, tenant, role)


def _ask(
    what: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None = None
) -> dict[str, Any]:
    from medgate.egress.fetch import FetchError
    from medgate.egress.lookup import get_json

    try:
        status, reply = get_json(
            url, {"Accept": "application/json", **headers}, _TIMEOUT_SECONDS, form=form
        )
    except FetchError as error:
        raise MedGateError(f"The identity provider's {what} {error}.") from None
    if status != 200:
        code = reply.get("error")
        cause = f" ({code[:40]})" if isinstance(code, str) and code.isidentifier() else ""
        raise MedGateError(f"The identity provider's {what} returned {status}{cause}.")
    return reply


def _name_in(claims: Claims) -> str:
    names = (claims.get(claim) for claim in ("name", "preferred_username", "email", "sub"))
    fit = (name for name in names if isinstance(name, str) and name and name.isprintable())
    return next(fit, "")[:MAX_FULL_NAME]


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
