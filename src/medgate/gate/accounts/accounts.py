"""Accounts and sessions."""


class Accounts:
    pass
