"""The ways to sign in. Each ends in a session or a refusal, and in an audit row. All block."""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network

from medgate.errors import (
    DeniedError,
    InvalidInputError,
    MedGateError,
    RateLimitedError,
    UnauthenticatedError,
)
from medgate.gate.accounts import passwords
from medgate.gate.accounts.oidc import Provider
from medgate.gate.accounts.sessions import Sessions, nobody
from medgate.gate.accounts.settings import SignInSettings
from medgate.gate.accounts.users import NAME, SUBJECT_PREFIX, User, Users, caller_for
from medgate.gate.identity.limits import RateLimit
from medgate.policy.caller import Caller
from medgate.store.accounts import Account, Allowance, Attempts
from medgate.store.keyring import Keyring

FOR_A_NAME = Allowance(at_once=5, seconds_each=180)
FOR_AN_ADDRESS = Allowance(at_once=50, seconds_each=6)

_WRONG = "The name or the password is wrong."


class ThrottledError(RateLimitedError):
    def __str__(self) -> str:
        return f"There have been too many wrong attempts. Try again in {self.retry_after} seconds."


@dataclass(frozen=True)
class Accounts:
    tenant: str
    """Whose users sign in by a bare name. Those of other tenants write `TENANT/NAME`."""
    settings: SignInSettings
    users: Users
    sessions: Sessions
    provider: Provider | None
    attempts: Attempts
    keyring: Keyring
    _cheap_refusals: RateLimit = field(default_factory=lambda: RateLimit(10))

    def sign_in(self, typed_name: str, password: str, address: str) -> str:
        tenant, _, name = typed_name.strip().rpartition("/")
        account = self._verified(tenant or self.tenant, name.lower(), password, address)
        session = self.sessions.start(
            caller_for(account), account.full_name or account.name, "password"
        )
        # A change that came while the password was being checked did not see this session.
        if self.users.stored.find(account.tenant, account.name) != account:
            self.sessions.end(session)
            raise UnauthenticatedError(_WRONG)
        return session

    def sign_in_by_link(self, link: str) -> str:
        try:
            return self.sessions.start_from_link(link)
        except UnauthenticatedError:
            self._refused_cheaply(nobody(self.tenant), "link")
            raise

    def sign_in_by_provider(self, pending: str, reply: dict[str, str], return_to: str) -> str:
        """`reply` is the query that the provider sent the browser back with."""
        assert self.provider
        try:
            caller, name = self.provider.finish(pending, reply, return_to)
        except MedGateError:
            self._refused_cheaply(nobody(self.tenant), "oidc")
            raise
        return self.sessions.start(caller, name, "oidc")

    def change_password(self, caller: Caller, current: str, new: str, address: str) -> str:
        """Ends all of the user's sessions, and returns a new one."""
        if not has_password(caller):
            raise DeniedError("Only a local account has a password here.")
        name = caller.subject.removeprefix(SUBJECT_PREFIX)
        try:
            self._verified(caller.tenant, name, current, address)
        except UnauthenticatedError:
            raise InvalidInputError("The current password is wrong.") from None
        self.set_password(caller, name, new)
        return self.sign_in(f"{caller.tenant}/{name}", new, address)

    def set_password(self, officer: Caller, name: str, password: str) -> User:
        """This also lets in someone whom others' guesses had locked out."""
        user = self.users.set_password(officer, name, password)
        self.attempts.give_back({self._bucket(officer.tenant, user.name): _whole(FOR_A_NAME)})
        return user

    def _verified(self, tenant: str, name: str, password: str, address: str) -> Account:
        """A name that nobody has takes the same steps, and gets the same replies."""
        could_exist = NAME.fullmatch(name) and tenant.isprintable()
        account = self.users.stored.find(tenant, name) if could_exist else None
        # What was typed as an unknown name is not recorded, since it may be a password.
        claimed = caller_for(account) if account else nobody(self.tenant)
        of_name, of_address = self._bucket(tenant, name), self._bucket(_network(address))
        # Spent before the check, or guesses made at once would all pass.
        if wait := self.attempts.spend({of_name: FOR_A_NAME, of_address: FOR_AN_ADDRESS}):
            self._refused_cheaply(claimed, "throttled")
            raise ThrottledError(wait)
        is_right = passwords.matches(password, account.password_hash if account else None)
        if not is_right or not account or account.disabled:
            self.sessions.refused(claimed, "password")
            raise UnauthenticatedError(_WRONG)
        self.attempts.give_back(
            {of_name: _whole(FOR_A_NAME), of_address: FOR_AN_ADDRESS.seconds_each}
        )
        return account

    def _bucket(self, *parts: str) -> str:
        return self.keyring.sign("sign-in attempts", ascii(parts).encode()).hex()

    def _refused_cheaply(self, caller: Caller, method: str) -> None:
        """Anyone can cause these at no cost, so they must not be able to fill the log."""
        if not self._cheap_refusals.wait(method):
            self.sessions.refused(caller, method)


def has_password(caller: Caller) -> bool:
    return caller.subject.startswith(SUBJECT_PREFIX)


def _whole(allowance: Allowance) -> float:
    return allowance.at_once * allowance.seconds_each


def _network(address: str) -> str:
    """One IPv6 host has a whole /64 to choose from."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if parsed.version == 4 or parsed.ipv4_mapped:
        return address
    return str(ip_network((int(parsed), 64), strict=False))
