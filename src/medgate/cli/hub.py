"""ONNX models from the Hugging Face hub, each downloaded once into the library's own cache."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from medgate.errors import MedGateError
from medgate.search.embedding import MODEL_FILES, model_file

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SECONDS = 5

# The library reads this as it is imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def require_hub_name(setting: str, name: str) -> None:
    """For a setting that names no folder."""
    if not _NAME.fullmatch(name):
        raise MedGateError(f"{setting} is neither a folder nor a name on the Hugging Face hub.")


def cached(name: str, other_files: Sequence[str] = ()) -> Path | None:
    """Where a model is, if it has been downloaded."""
    if not _NAME.fullmatch(name):
        return None
    # The cache's documented layout. The library's own lookup would load its HTTP client.
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if not (revision := repository / "refs/main").is_file():
        return None
    folder = repository / "snapshots" / revision.read_text()
    is_whole = model_file(folder) and all((folder / file).is_file() for file in other_files)
    return folder if is_whole else None


def download(setting: str, name: str, other_files: Sequence[str]) -> Path:
    require_hub_name(setting, name)
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    try:
        # A download tries again for minutes, so one short request first sees if the hub is there.
        get_hf_file_metadata(hf_hub_url(name, other_files[0]), timeout=_SECONDS)
        for model in MODEL_FILES:
            try:
                hf_hub_download(name, model)
            except EntryNotFoundError:
                continue
            paths = [hf_hub_download(name, file) for file in other_files]
            return Path(paths[0]).parent
        cause = "it has no ONNX file"
    except Exception as error:  # The errors of its HTTP client have no base in common with its own.
        cause = type(error).__name__
    raise MedGateError(
        f"The model {name} could not be fetched ({cause}). "
        f"With no network, set {setting} to a folder that holds it."
    )
