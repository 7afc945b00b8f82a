"""Turns a credential into the caller that the gate decides on."""

from medgate.gate.identity.authenticator import Authenticator

__all__ = ["Authenticator"]
