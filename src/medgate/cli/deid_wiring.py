"""Builds de-identifiers from a site's settings."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from medgate import deid
from medgate.deid.settings import DeidSettings, LlmSettings
from medgate.errors import MedGateError


def deidentifier_factory(
    settings: DeidSettings,
) -> Callable[[Sequence[deid.Known]], deid.Deidentifier]:
    """Nothing is loaded until the first de-identifier is asked for."""

    @cache
    def shared() -> tuple[deid.Known, list[deid.Layer]]:
        site = deid.Known.listing(staff=settings.staff, places=settings.places, ids=settings.ids)
        layers = [_onnx_layer(settings.onnx_model)] if settings.onnx_model else []
        return site, layers + ([_llm_layer(settings.llm)] if settings.llm else [])

    def build(known: Sequence[deid.Known]) -> deid.Deidentifier:
        site, layers = shared()
        return deid.Deidentifier(known, site=site, keep=settings.keep, layers=layers)

    return build


def _onnx_layer(name: str) -> deid.Layer:
    from medgate.cli import hub
    from medgate.deid.onnx_layer import OTHER_FILES, OnnxLayer

    if not (folder := Path(name).expanduser()).is_dir():
        folder = hub.cached(name, OTHER_FILES) or hub.download("deid.onnx_model", name, OTHER_FILES)
    return OnnxLayer(folder)


def _llm_layer(server: LlmSettings) -> deid.Layer:
    from medgate.deid.llm_layer import LlmLayer

    return LlmLayer(site_model(server, "deid.llm"))


def site_model(server: LlmSettings, setting: str) -> Callable[[str], str]:
    """Asks the model server that a setting names."""
    from medgate.egress.completion import completer

    key = os.environ.get(server.api_key_env) if server.api_key_env else None
    if server.api_key_env and not key:
        raise MedGateError(f"{setting} needs its key in {server.api_key_env}, which is not set")
    return completer(server.base_url, server.model, key)
