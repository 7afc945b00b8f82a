"""Turns text into vectors with a sentence encoder exported to ONNX."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import file_digest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from medgate.errors import MedGateError

DIMENSIONS = 384
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER_FILE = "tokenizer.json"

Vectors = NDArray[np.float16]
"""One unit vector a row, as precise as it is stored."""

_MOST_PIECES = 256


def model_file(folder: Path) -> Path | None:
    """None unless the folder holds a model and its tokenizer."""
    model = next((folder / name for name in MODEL_FILES if (folder / name).is_file()), None)
    return model if (folder / TOKENIZER_FILE).is_file() else None


def model_name(folder: Path) -> str:
    """Vectors compare only with those of a model of the same name."""
    if (model := model_file(folder)) is None:
        raise MedGateError("search.model needs model.onnx and tokenizer.json in its folder.")
    with model.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:16]


class Embedder:
    """Threads may share one."""

    def __init__(self, folder: Path) -> None:
        # ONNX Runtime reads this once, as it starts.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        self.name, model = model_name(folder), model_file(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE).compile()
        except Exception as error:  # Neither library has a base class for its errors.
            raise MedGateError(f"search.model could not be loaded: {error!r}") from None
        self._truncation = Truncation(_MOST_PIECES)
        self._inputs = [given.name for given in self._session.get_inputs()]
        if self._embed("").shape != (DIMENSIONS,):
            raise MedGateError(f"search.model must give {DIMENSIONS} dimensions for each token.")

    def __call__(self, texts: Sequence[str]) -> Vectors:
        if len(texts) == 1:
            return self._embed(texts[0])[None]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            rows = list(threads.map(self._embed, texts))
        return np.array(rows, np.float16).reshape(-1, DIMENSIONS)

    def _embed(self, text: str) -> Vectors:
        # One at a time: a quantised model scales by its batch, so a vector would show its company.
        pieces = self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids
        ids = np.array([pieces], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0].mean(0)
        return np.asarray(mean / np.linalg.norm(mean), np.float16)
