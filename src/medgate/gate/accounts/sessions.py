"""Sessions. They live in the store, so every node knows of their use and of their end."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Self

from medgate.audit.event import AuditSink, Event
from medgate.errors import UnauthenticatedError
from medgate.gate.accounts.settings import SignInSettings
from medgate.gate.office import OFFICER_PURPOSE, OFFICER_ROLE, is_officer
from medgate.policy.caller import Caller
from medgate.policy.rules import Policy, may_identify
from medgate.policy.view import view_for
from medgate.store.credentials import Credentials, Holder

_MOST_SECONDS_UNSAVED = 30


class Standing(NamedTuple):
    """Which parts of the web app to offer. The gate still decides each request."""

    workspace: bool
    portal: bool
    may_break_glass: bool

    @classmethod
    def of(cls, policy: Policy, caller: Caller) -> Self:
        view = view_for(policy, caller)
        return cls(may_identify(policy, caller), is_officer(caller), view.break_glass)


class Sessions:
    def __init__(
        self, credentials: Credentials, audit: AuditSink, settings: SignInSettings
    ) -> None:
        self._credentials, self._audit = credentials, audit
        self.idle_seconds = settings.idle_minutes * 60
        self._longest_seconds = settings.session_hours * 3600

    def start(self, caller: Caller, name: str, method: str) -> str:
        """Return the secret of a new session, for someone who has proved who they are."""
        if caller.role == OFFICER_ROLE:
            # Whatever purpose an identity provider gives to all of its people.
            caller = replace(caller, purposes=(OFFICER_PURPOSE,))
        self._audit.record(Event.by(caller, f"session.start.{method}"))
        lifetime = min(self.idle_seconds, self._longest_seconds)
        return self._credentials.issue("session", caller, lifetime, name)

    def start_from_link(self, link: str) -> str:
        name = self._credentials.holder("link", link).name
        return self.start(self._credentials.use_up("link", link), name, "link")

    def use(self, secret: str) -> Holder:
        """Who holds a session. This puts off its end, but writes only once that has moved far."""
        holder = self._credentials.holder("session", secret)
        until = min(time.time() + self.idle_seconds, holder.created + self._longest_seconds)
        if abs(until - (holder.expires or 0)) > min(_MOST_SECONDS_UNSAVED, self.idle_seconds / 10):
            self._credentials.extend("session", secret, until)
        return holder

    def end(self, secret: str) -> None:
        with suppress(UnauthenticatedError):
            self._audit.record(Event.by(self._credentials.use_up("session", secret), "session.end"))

    def end_all(self, caller: Caller) -> None:
        self._credentials.end_sessions(caller.tenant, caller.subject)

    def refused(self, caller: Caller, method: str) -> None:
        self._audit.record(Event.by(caller, f"session.start.{method}", "deny"))


def nobody(tenant: str) -> Caller:
    """Whoever has failed to say who they are."""
    return Caller(tenant, "unknown", "none", ("none",), "external")
