"""Builds the accounts."""

from medgate.cli.wiring import Site
from medgate.gate.accounts.accounts import Accounts


def accounts(site: Site) -> Accounts:
    return Accounts()
