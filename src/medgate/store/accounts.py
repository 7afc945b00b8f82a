"""Local accounts, and the count of attempts to sign in."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, insert, select, update

from medgate.errors import InvalidInputError, NotFoundError
from medgate.store.account_tables import sign_in_attempts, users
from medgate.store.database import Database

_LANE = "accounts"


@dataclass(frozen=True)
class Account:
    tenant: str
    name: str
    full_name: str
    role: str
    purposes: tuple[str, ...]
    disabled: bool
    created: float
    password_hash: str = field(repr=False)


class StoredAccounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, tenant: str, name: str) -> Account | None:
        with self._database.reading() as connection:
            row = connection.execute(select(users).filter_by(tenant=tenant, name=name)).first()
        return _account(row) if row else None

    def all(self, tenant: str) -> list[Account]:
        query = select(users).filter_by(tenant=tenant).order_by(users.c.name)
        with self._database.reading() as connection:
            return list(map(_account, connection.execute(query)))

    def any(self) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(select(users.c.name).limit(1)) is not None

    def add(self, account: Account) -> None:
        taken = select(users.c.name).filter_by(tenant=account.tenant, name=account.name)
        with self._database.writing(_LANE) as connection:
            if connection.scalar(taken):
                raise InvalidInputError("There is already a user of that name.")
            connection.execute(insert(users), asdict(account))

    def change(self, tenant: str, name: str, **values: object) -> Account:
        statement = update(users).filter_by(tenant=tenant, name=name).values(values)
        with self._database.writing(_LANE) as connection:
            if not (row := connection.execute(statement.returning(users)).first()):
                raise NotFoundError("There is no user of that name.")
        return _account(row)


class Allowance(NamedTuple):
    at_once: int
    seconds_each: float
    """How long it takes to earn one more."""


class Attempts:
    """Counted in the store, so that all nodes share one count. The rows belong to no tenant."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def spend(self, allowances: Mapping[str, Allowance]) -> int:
        """Take one from each and return 0, or else return the seconds until that can be done."""
        # A flood of refused guesses must not queue for the write lock.
        with self._database.reading() as connection:
            if wait := _wait(_debts(connection, allowances), allowances):
                return wait
        with self._database.writing(_LANE) as connection:
            debts, now = _debts(connection, allowances), time.time()
            if wait := _wait(debts, allowances):
                return wait
            stale = sign_in_attempts.c.empty_at < now
            connection.execute(delete(sign_in_attempts).where(stale))
            connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.id.in_(debts)))
            rows = [
                {"tenant": "", "id": name, "empty_at": now + debts[name] + allowed.seconds_each}
                for name, allowed in allowances.items()
            ]
            connection.execute(insert(sign_in_attempts), rows)
        return 0

    def give_back(self, seconds: Mapping[str, float]) -> None:
        with self._database.writing(_LANE) as connection:
            for name, earned in seconds.items():
                bucket = update(sign_in_attempts).filter_by(tenant="", id=name)
                connection.execute(bucket.values(empty_at=sign_in_attempts.c.empty_at - earned))


def _debts(connection: Connection, allowances: Mapping[str, Allowance]) -> dict[str, float]:
    """For each bucket, the seconds until it is empty."""
    query = select(sign_in_attempts).filter_by(tenant="")
    rows = connection.execute(query.where(sign_in_attempts.c.id.in_(allowances)))
    owed = {row.id: max(0.0, row.empty_at - time.time()) for row in rows}
    return dict.fromkeys(allowances, 0.0) | owed


def _wait(debts: Mapping[str, float], allowances: Mapping[str, Allowance]) -> int:
    excess = (debts[name] - (most - 1) * each for name, (most, each) in allowances.items())
    return math.ceil(max(0, *excess))


def _account(row: Row[Any]) -> Account:
    return replace(Account(**row._asdict()), purposes=tuple(row.purposes))
