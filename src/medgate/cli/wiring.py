"""Builds the object graph. Each part is imported and made only when a command asks for it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from medgate.cli.home import home_folder
from medgate.policy.caller import Caller, Destination
from medgate.store.credentials import Credentials
from medgate.store.database import Database, store_location
from medgate.store.keyring import key_location, open_keyring

if TYPE_CHECKING:
    from medgate.audit.log import AuditLog
    from medgate.chat.loop import Chat
    from medgate.cli.settings import Settings
    from medgate.gate.accounts.accounts import Accounts
    from medgate.gate.gate import Gate
    from medgate.gate.identity import Authenticator
    from medgate.gate.office import Office
    from medgate.gate.oversight import Oversight
    from medgate.gate.searching import Searcher
    from medgate.server.services import Services
    from medgate.store.charts import StoredCharts
    from medgate.store.consents import StoredConsents
    from medgate.store.rulebooks import StoredRulebooks
    from medgate.store.vault import Vault

ADMINISTRATOR = "local-administrator"


class Site:
    """One installation of MedGate."""

    def __init__(self, home: Path | None = None, environ: Mapping[str, str] = os.environ) -> None:
        self.home, self.environ = home or home_folder(), environ
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.tenant = environ.get("MEDGATE_TENANT") or "default"
        self.database = Database(store_location(self.home, environ))
        self.keyring = open_keyring(self.database, key_location(self.home, environ))
        self.credentials = Credentials(self.database)

    def administrator(
        self,
        role: str = "compliance",
        purpose: str = "operations",
        destination: Destination = "trusted",
    ) -> Caller:
        """Whoever runs the command line, acting in some role."""
        return Caller(self.tenant, ADMINISTRATOR, role, (purpose,), destination)

    def record(self, action: str) -> None:
        """Audit an act of the administrator's that concerns no one patient."""
        from medgate.audit.event import Event

        self.audit.record(Event.by(self.administrator(), action))

    @property
    def physician(self) -> Caller:
        return self.administrator("physician", "treatment")

    @cached_property
    def settings(self) -> Settings:
        from medgate.cli.settings import load_settings

        return load_settings(self.home)

    @cached_property
    def audit(self) -> AuditLog:
        from medgate.audit.log import AuditLog

        checkpoints = self.home / self.settings.audit_checkpoints
        checkpoints.mkdir(mode=0o700, parents=True, exist_ok=True)
        return AuditLog(self.database, self.keyring, checkpoints)

    @cached_property
    def rulebooks(self) -> StoredRulebooks:
        from medgate.store.rulebooks import StoredRulebooks

        return StoredRulebooks(self.database)

    @cached_property
    def consents(self) -> StoredConsents:
        from medgate.store.consents import StoredConsents

        return StoredConsents(self.database, self.keyring)

    @cached_property
    def stored_charts(self) -> StoredCharts:
        from medgate.store.charts import StoredCharts
        from medgate.store.overlay import Repositories

        return StoredCharts(self.database, Repositories(self.keyring))

    @cached_property
    def gate(self) -> Gate:
        from medgate.cli.deid_wiring import deidentifier_factory
        from medgate.cli.sources_wiring import charts
        from medgate.gate.gate import Gate
        from medgate.gate.passage import Parts
        from medgate.gate.shaping import Shaper
        from medgate.store.pseudonyms import Pseudonyms

        shaper = Shaper(Pseudonyms(self.database), deidentifier_factory(self.settings.deid))
        return Gate(Parts(charts(self), self.rulebooks, self.consents, shaper, self.audit))

    @cached_property
    def office(self) -> Office:
        from medgate.gate.office import Office

        glass_seconds = self.settings.break_glass_minutes * 60
        return Office(self.gate, self.rulebooks, self.consents, self.credentials, glass_seconds)

    @cached_property
    def authenticator(self) -> Authenticator:
        from medgate.gate.identity import Authenticator

        limit, issuers = self.settings.requests_per_minute, self.settings.issuers
        return Authenticator(
            self.credentials, self.rulebooks, self.audit, limit, issuers, self.home
        )

    @cached_property
    def searcher(self) -> Searcher:
        from medgate.cli.search_wiring import searcher

        return searcher(self)

    @cached_property
    def accounts(self) -> Accounts:
        from medgate.cli.accounts_wiring import accounts

        return accounts(self)

    @cached_property
    def oversight(self) -> Oversight:
        from medgate.cli.portal_wiring import oversight

        return oversight(self)

    @cached_property
    def vault(self) -> Vault:
        from medgate.store.vault import Vault

        return Vault(self.database, self.keyring, self.settings.conversation_hours * 3600)

    @cached_property
    def chat(self) -> Chat:
        from medgate.chat.loop import Chat
        from medgate.chat.models import Models
        from medgate.chat.web_search import WebSearch

        settings = self.settings
        models, search = Models(settings.models, self.environ), WebSearch(settings.web_search)
        return Chat(
            self.gate,
            self.vault,
            models,
            search,
            settings.max_tool_rounds,
            lambda tenant: self.searcher.engine(tenant),
        )

    @cached_property
    def services(self) -> Services:
        from medgate.cli.accounts_wiring import workspace
        from medgate.server.services import Services

        return Services(
            self.gate,
            self.office,
            self.oversight,
            self.searcher,
            self.chat,
            self.authenticator,
            self.accounts,
            self.settings.public_url,
            workspace(self),
        )
