"""Lets a package offer names from its modules without loading them until they are used."""

from collections.abc import Callable
from importlib import import_module


def on_first_use(package: str, **names_by_module: str) -> Callable[[str], object]:
    """A package's `__getattr__` (PEP 562). Every command reads the settings that packages hold."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def attribute(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return attribute
