"""Every version of each tenant's policy and category mappings."""

import time
from functools import lru_cache
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import bindparam, func, insert, select

from medgate.errors import MedGateError, NotFoundError
from medgate.policy.categories import Labeller, Mappings
from medgate.policy.repositories import Rulebook, StaleChangeError
from medgate.policy.rules import Policy, default_policy
from medgate.store.database import Database
from medgate.store.tables import rulebooks

_LATEST = select(func.max(rulebooks.c.version)).where(rulebooks.c.tenant == bindparam("tenant"))


class Revision(NamedTuple):
    version: int
    saved: float
    saved_by: str


class StoredRulebooks:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A version never changes, and the labeller's caches are worth keeping.
        self.version = lru_cache(maxsize=64)(self._load)

    def current(self, tenant: str) -> Rulebook:
        with self._database.reading() as connection:
            latest = connection.scalar(_LATEST, {"tenant": tenant})
        return self.version(tenant, latest or 0)

    def save(self, tenant: str, by: str, after: int, policy: Policy, mappings: Mappings) -> int:
        """Store the version that follows `after`, unless someone else already has."""
        row = {
            "tenant": tenant,
            "version": after + 1,
            "saved": time.time(),
            "saved_by": by,
            "policy": policy.model_dump_json(exclude_unset=True),
            "mappings": mappings.model_dump_json(),
        }
        with self._database.writing() as connection:
            if (connection.scalar(_LATEST, {"tenant": tenant}) or 0) != after:
                raise StaleChangeError("The policy has just been changed by someone else.")
            connection.execute(insert(rulebooks), row)
        return after + 1

    def history(self, tenant: str) -> list[Revision]:
        query = select(*(rulebooks.c[name] for name in Revision._fields)).filter_by(tenant=tenant)
        with self._database.reading() as connection:
            return [Revision(*row) for row in connection.execute(query.order_by("version"))]

    def _load(self, tenant: str, version: int) -> Rulebook:
        policy, mappings = default_policy(), Mappings()
        if version:
            query = select(rulebooks).filter_by(tenant=tenant, version=version)
            with self._database.reading() as connection:
                row = connection.execute(query).first()
            if row is None:
                raise NotFoundError(f"There is no policy version {version}.")
            try:
                policy = Policy.model_validate_json(row.policy)
                mappings = Mappings.model_validate_json(row.mappings)
            except ValidationError:
                raise MedGateError(f"Policy version {version} cannot be read.") from None
        return Rulebook(version, policy, mappings, Labeller(mappings))
