"""MedGate's own access token: fixed, or by client credentials, or by SMART Backend Services."""

import base64
import math
import re
import secrets
import time
from threading import Lock
from typing import Any
from urllib.parse import quote_plus

import msgspec

from medgate.egress import UpstreamError
from medgate.egress.upstream import Host, Patience
from medgate.errors import InvalidInputError
from medgate.sources.fhir.replies import json_object
from medgate.sources.fhir.settings import TOKEN, ServerSettings

# An assertion may be used once only, so a request that holds one is never sent again.
_ONCE = Patience(silence=20, retries=0, longest_pause=0)
_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
# SMART allows five minutes at most, on the other side's clock.
_ASSERTION_SECONDS = 240
_OAUTH_ERROR = re.compile(r"(?:invalid|unauthorized|unsupported)_[a-z_]{1,20}")
_CURVES = {"P-256": "ES256", "P-384": "ES384", "P-521": "ES512"}


class AccessTokens:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._token, self._expires = settings.token, math.inf
        self._lock = Lock()

    def current(self, rejected: str | None = None) -> str:
        """Empty if the source has no credentials. A `rejected` token is renewed, if it can be."""
        with self._lock:
            is_stale = self._token in ("", rejected) or time.monotonic() > self._expires
            if self._settings.client_id and is_stale:
                self._token, self._expires = self._granted()
            return self._token

    def _granted(self) -> tuple[str, float]:
        asked = time.monotonic()
        status, grant = self._ask(in_header=True)
        # RFC 6749, 2.3.1 demands that a secret is accepted in the header, yet not all servers do.
        if status in (400, 401) and self._settings.client_secret:
            status, grant = self._ask(in_header=False)
        token, life = grant.get("access_token"), str(grant.get("expires_in"))
        if status != 200 or not isinstance(token, str) or not TOKEN.fullmatch(token):
            named = _OAUTH_ERROR.fullmatch(str(grant.get("error")))
            cause = f"{status}, {named[0]}" if named else status
            raise UpstreamError(f"The FHIR server's token endpoint gave no token ({cause}).")
        return token, asked + 0.8 * (int(life) if life.isdecimal() else 300)

    def _ask(self, in_header: bool) -> tuple[int, dict[str, Any]]:
        settings, headers = self._settings, {"Accept": "application/json"}
        form = {"grant_type": "client_credentials"}
        if settings.scope:
            form["scope"] = settings.scope
        if settings.private_key:
            form["client_assertion_type"] = _ASSERTION_TYPE
            form["client_assertion"] = assertion(settings)
        elif in_header:
            pair = f"{quote_plus(settings.client_id)}:{quote_plus(settings.client_secret)}"
            headers["Authorization"] = "Basic " + base64.b64encode(pair.encode()).decode()
        else:
            form |= {"client_id": settings.client_id, "client_secret": settings.client_secret}
        with Host([settings.token_url]).open(settings.token_url, headers, _ONCE, form) as response:
            return response.status, json_object(response)


def assertion(settings: ServerSettings) -> str:
    from joserfc import jwt

    key = _private_key(settings.private_key)
    algorithm = _CURVES.get(str(key.get("crv")), "RS384")
    header = {"alg": algorithm, "typ": "JWT", "kid": settings.key_id or key.kid or key.thumbprint()}
    claims = {
        "iss": settings.client_id,
        "sub": settings.client_id,
        "aud": settings.token_url,
        "exp": int(time.time()) + _ASSERTION_SECONDS,
        "jti": secrets.token_hex(16),
    }
    return jwt.encode(header, claims, key, algorithms=[algorithm])


def _private_key(written: str) -> Any:
    from joserfc import jwk
    from joserfc.errors import JoseError

    for kind in (jwk.RSAKey, jwk.ECKey):
        try:
            parsed = msgspec.json.decode(written) if written.startswith("{") else written
            listed = parsed.get("keys", [parsed]) if isinstance(parsed, dict) else [parsed]
            keys = (kind.import_key(one) for one in listed if isinstance(one, str) or "d" in one)
            if (key := next(keys, None)) and key.is_private:
                return key
        except (JoseError, ValueError, TypeError, KeyError):
            continue
    raise InvalidInputError("That is not a private RSA or EC key, as unencrypted PEM or a JWK.")
