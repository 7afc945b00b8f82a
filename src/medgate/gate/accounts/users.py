"""Making and changing local accounts. Each change is audited before it is made."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from medgate.audit.event import AuditSink, Event
from medgate.errors import InvalidInputError, NotFoundError
from medgate.gate.accounts import passwords
from medgate.gate.accounts.sessions import Sessions
from medgate.gate.office import OFFICER_PURPOSE, OFFICER_ROLE
from medgate.policy.caller import Caller
from medgate.policy.rules import Policy
from medgate.policy.view import view_for
from medgate.store.accounts import Account, StoredAccounts
from medgate.store.rulebooks import StoredRulebooks

SUBJECT_PREFIX = "user|"
NAME = re.compile(r"[a-z0-9][a-z0-9._@+-]{0,99}")
MAX_FULL_NAME = 200


@dataclass(frozen=True)
class User:
    name: str
    full_name: str
    role: str
    purposes: tuple[str, ...]
    disabled: bool
    created: float


@dataclass(frozen=True)
class Users:
    """Whoever calls these has made sure that `officer` may manage users."""

    stored: StoredAccounts
    sessions: Sessions
    rulebooks: StoredRulebooks
    audit: AuditSink

    def all(self, officer: Caller) -> list[User]:
        return list(map(_user, self.stored.all(officer.tenant)))

    def add(
        self,
        officer: Caller,
        name: str,
        password: str,
        role: str,
        purposes: Sequence[str] = (),
        full_name: str = "",
    ) -> User:
        if not NAME.fullmatch(name := name.strip().lower()):
            raise InvalidInputError(
                "A user name has 1 to 100 letters, digits and . _ @ + -, from a letter or digit."
            )
        if self.stored.find(officer.tenant, name):
            raise InvalidInputError("There is already a user of that name.")
        account = Account(
            officer.tenant,
            name,
            _full_name(full_name),
            role,
            self._purposes(officer.tenant, role, purposes),
            disabled=False,
            created=time.time(),
            password_hash=passwords.hashed(password, name),
        )
        self._audit(officer, "user.create", account)
        self.stored.add(account)
        return _user(account)

    def edit(
        self,
        officer: Caller,
        name: str,
        role: str | None = None,
        purposes: Sequence[str] | None = None,
        full_name: str | None = None,
        disabled: bool | None = None,
    ) -> User:
        """A new role brings its usual purposes, unless others are given."""
        account = self.named(officer, name)
        role, changes = role or account.role, dict[str, object]()
        if (disabled or role != account.role) and officer.subject == caller_for(account).subject:
            raise InvalidInputError("You cannot change your own role, or disable yourself.")
        if role != account.role or purposes is not None:
            allowed = self._purposes(officer.tenant, role, purposes or ())
            changes |= {"role": role, "purposes": allowed}
        if full_name is not None:
            changes["full_name"] = _full_name(full_name)
        if disabled is not None:
            changes["disabled"] = disabled
        if not changes:
            return _user(account)
        switched = "user.disable" if disabled else "user.enable"
        action = "user.edit" if disabled in (None, account.disabled) else switched
        return self._change(officer, action, account, **changes)

    def set_password(self, officer: Caller, name: str, password: str) -> User:
        account = self.named(officer, name)
        password_hash = passwords.hashed(password, account.name)
        return self._change(officer, "user.password", account, password_hash=password_hash)

    def named(self, officer: Caller, name: str) -> Account:
        name = name.strip().lower()
        if not NAME.fullmatch(name) or not (account := self.stored.find(officer.tenant, name)):
            raise NotFoundError("There is no user of that name.")
        return account

    def _change(self, officer: Caller, action: str, account: Account, **values: object) -> User:
        """A session holds the rights that it began with, so any change ends them all."""
        self._audit(officer, action, account)
        changed = self.stored.change(account.tenant, account.name, **values)
        self.sessions.end_all(caller_for(account))
        return _user(changed)

    def _purposes(self, tenant: str, role: str, asked: Sequence[str]) -> tuple[str, ...]:
        policy = self.rulebooks.current(tenant).policy
        usual = usual_purposes(policy, tenant, role)
        if role not in policy.roles:
            raise InvalidInputError(f"Unknown role: use {', '.join(policy.roles)}.")
        known = usual if role == OFFICER_ROLE else policy.purposes
        if not {*asked} <= {*known}:
            raise InvalidInputError(f"Unknown purpose for that role: use {', '.join(known)}.")
        if not (asked or usual):
            raise InvalidInputError("No rule lets that role read anything yet, so name a purpose.")
        return tuple(dict.fromkeys(asked or usual))

    def _audit(self, officer: Caller, action: str, account: Account) -> None:
        event = Event.by(officer, action)
        event.account = caller_for(account).subject
        self.audit.record(event)


def caller_for(account: Account) -> Caller:
    subject = SUBJECT_PREFIX + account.name
    return Caller(account.tenant, subject, account.role, account.purposes, "trusted")


def usual_purposes(policy: Policy, tenant: str, role: str) -> tuple[str, ...]:
    """The first purpose for which a role may read anything, if there is one."""
    if role == OFFICER_ROLE:
        return (OFFICER_PURPOSE,)
    callers = (Caller(tenant, "", role, (purpose,), "trusted") for purpose in policy.purposes)
    allowed = (caller.purposes for caller in callers if view_for(policy, caller).reads_anything)
    return next(allowed, ())


def _full_name(text: str) -> str:
    if len(text) > MAX_FULL_NAME or not text.isprintable():
        raise InvalidInputError(f"A full name is one line of up to {MAX_FULL_NAME} characters.")
    return text.strip()


def _user(account: Account) -> User:
    return User(**{name: getattr(account, name) for name in User.__dataclass_fields__})
