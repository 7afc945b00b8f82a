"""An identity provider on loopback: it publishes its keys, signs tokens, and signs people in."""

import secrets
import time
from base64 import b64decode, urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, unquote_plus, urlencode

from joserfc import jwt
from joserfc.jwk import ECKey
from joserfc.jws import JWSRegistry

from tests.mocks.loopback import Loopback

AUDIENCE = "https://medgate.example/mcp"
CLIENT_ID, CLIENT_SECRET = "medgate app", "s3cret/+:é"
TRUSTED = 'defaults.destination = "trusted"'


def new_key(key_id):
    return ECKey.generate_key("P-256", {"kid": key_id})


class MockIssuer(Loopback):
    def __init__(self):
        super().__init__()
        self.keys = [new_key("first")]
        self.status = 200

    @property
    def key_set(self):
        return {"keys": [key.as_dict(private=False) for key in self.keys]}

    def respond(self, request, responder):
        responder.send(self.key_set, self.status)

    def config(self, *more, keys=None):
        keys = keys or f'jwks_url = "{self.url}/jwks"'
        lines = ["[[issuers]]", f'issuer = "{self.url}"', f'audience = "{AUDIENCE}"', keys, *more]
        return "\n".join(lines) + "\n"

    def token(self, key=None, header=None, **claims):
        """A physician's token. A claim or header given as None is left out."""
        key = key or self.keys[-1]
        usual = {
            "iss": self.url,
            "aud": AUDIENCE,
            "sub": "alice",
            "exp": int(time.time()) + 600,
            "role": "physician",
            "purpose": "treatment",
            "scope": "openid user/*.rs",
        }
        header = _given({"alg": "ES256", "kid": key.kid} | (header or {}))
        registry = JWSRegistry(algorithms=[header["alg"]], strict_check_header=False)
        return jwt.encode(header, _given(usual | claims), key, registry=registry)


class MockProvider(MockIssuer):
    """OpenID Connect. Whoever visits it is signed in at once, with `claims`."""

    def __init__(self):
        super().__init__()
        self.claims, self.metadata, self.signing_key = {}, {}, None
        self.secret = CLIENT_SECRET
        self._grants = {}

    def sign_in_config(self, *more):
        lines = ["[sign_in.oidc]", f'issuer = "{self.url}"', f'client_id = "{CLIENT_ID}"', *more]
        return "\n".join(lines) + "\n"

    def respond(self, request, responder):
        match request.path.partition("?")[0]:
            case "/.well-known/openid-configuration":
                paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token"}
                paths |= {"jwks_uri": "/jwks", "issuer": ""}
                listed = {name: self.url + path for name, path in paths.items()}
                responder.send(listed | self.metadata, self.status)
            case "/authorize":
                responder.send(b"", 302, {"Location": self._authorize(request.parameters)})
            case "/token":
                responder.send(*self._redeem(request))
            case _:
                super().respond(request, responder)

    def _authorize(self, asked):
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        assert asked["client_id"] == CLIENT_ID and "openid" in asked["scope"].split()
        self._grants[code := secrets.token_urlsafe()] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def _redeem(self, request):
        form = dict(parse_qsl(request.body.decode()))
        client = form.get("client_id"), form.get("client_secret")
        methods = self.metadata.get("token_endpoint_auth_methods_supported")
        if self.secret and methods != ["client_secret_post"]:
            pair = b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
            client = tuple(map(unquote_plus, pair.decode().split(":")))
        if client != (CLIENT_ID, self.secret):
            return {"error": "invalid_client"}, 401
        asked = self._grants.pop(form["code"], {})
        challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        proof = ("authorization_code", asked.get("code_challenge"), asked.get("redirect_uri"))
        if (form["grant_type"], challenge.decode(), form["redirect_uri"]) != proof:
            return {"error": "invalid_grant"}, 400
        usual = {"aud": CLIENT_ID, "nonce": asked["nonce"], "purpose": None, "scope": None}
        token = self.token(self.signing_key, **usual | {"name": "Alice Amadi"} | self.claims)
        return {"id_token": token, "access_token": "unused", "token_type": "Bearer"}, 200


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}
