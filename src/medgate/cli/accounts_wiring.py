"""Builds the accounts, and what the clinician's workspace reads."""

from __future__ import annotations

from typing import TYPE_CHECKING

from medgate.cli.wiring import Site
from medgate.gate.accounts.accounts import Accounts
from medgate.gate.accounts.oidc import Provider
from medgate.gate.accounts.sessions import Sessions
from medgate.gate.accounts.users import Users
from medgate.store.accounts import Attempts, StoredAccounts

if TYPE_CHECKING:
    from medgate.server.services import Workspace


def accounts(site: Site) -> Accounts:
    settings = site.settings.sign_in
    sessions = Sessions(site.credentials, site.audit, settings)
    users = Users(StoredAccounts(site.database), sessions, site.rulebooks, site.audit)
    secret = site.environ.get("MEDGATE_OIDC_CLIENT_SECRET")
    provider = (
        Provider(settings.oidc, secret, site.keyring, site.rulebooks) if settings.oidc else None
    )
    attempts = Attempts(site.database)
    return Accounts(site.tenant, settings, users, sessions, provider, attempts, site.keyring)


def workspace(site: Site) -> Workspace:
    from medgate.chat.transcripts import Transcripts
    from medgate.gate.finder import Finder
    from medgate.gate.recall import Recall
    from medgate.server.services import Workspace
    from medgate.store.directory import Directory

    transcripts = Transcripts(Recall(site.gate, site.audit), site.vault)
    return Workspace(Finder(site.gate, Directory(site.database)), transcripts)
