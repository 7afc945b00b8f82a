"""The one place where a credential is checked. Every method blocks."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from medgate.audit.event import AuditSink, Event
from medgate.errors import RateLimitedError, UnauthenticatedError
from medgate.gate.identity.claims import SUBJECT_PREFIX, caller_of
from medgate.gate.identity.limits import RateLimit
from medgate.gate.identity.settings import IssuerSettings
from medgate.policy.caller import Caller

if TYPE_CHECKING:
    from medgate.gate.identity.tokens import Tokens
    from medgate.policy.repositories import PolicyRepository
    from medgate.store.credentials import Credentials


class Authenticator:
    def __init__(
        self,
        credentials: Credentials,
        policies: PolicyRepository,
        audit: AuditSink,
        requests_per_minute: int,
        issuers: Sequence[IssuerSettings],
        home: Path,
    ) -> None:
        self._credentials, self._policies, self._audit = credentials, policies, audit
        self._requests, self._refusal_rows = RateLimit(requests_per_minute), RateLimit(1)
        self.issuers, self._home = issuers, home
        self._tokens: Tokens | None = None
        self._loading = Lock()

    def caller(self, bearer: str) -> Caller:
        """Who holds this key or JWT.

        Raises UnauthenticatedError, RateLimitedError, or MedGateError if an issuer is down.
        """
        if "." not in bearer:
            caller = self._credentials.caller("key", bearer)
            if caller.subject.startswith(SUBJECT_PREFIX):
                raise UnauthenticatedError(f"Only a JWT's subject may begin with {SUBJECT_PREFIX}")
            return self.counted(caller, bearer)
        caller = caller_of(*self._verifier().verified(bearer), self._names_of)
        # A fresh token is easily had, so it must not bring a fresh allowance.
        return self._counted(caller, (caller.tenant, caller.subject))

    def counted(self, caller: Caller, secret: str) -> Caller:
        """Count a request against the allowance of a key or a session."""
        return self._counted(caller, sha256(secret.encode()).digest())

    def _counted(self, caller: Caller, credential: Hashable) -> Caller:
        if not (seconds := self._requests.wait(credential)):
            return caller
        if not self._refusal_rows.wait(credential):
            self._audit.record(Event.by(caller, "rate-limit", "deny"))
        raise RateLimitedError(seconds)

    def _verifier(self) -> Tokens:
        from medgate.gate.identity.tokens import Tokens

        with self._loading:
            self._tokens = self._tokens or Tokens(self.issuers, self._home)
            return self._tokens

    def _names_of(self, tenant: str) -> tuple[Sequence[str], Sequence[str]]:
        policy = self._policies.current(tenant).policy
        return policy.roles, policy.purposes
