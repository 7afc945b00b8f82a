"""An optional layer: any token classifier exported to ONNX."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from medgate.deid.span import Kind, Span
from medgate.errors import MedGateError

MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
OTHER_FILES = ("config.json", "tokenizer.json")

_WORD = re.compile(r" ?(\w+|[^\w\s])")
_WINDOW, _STRIDE = 256, 224
# By part of a label. A label that matches none, but is not `O`, is masked as an ID.
_KINDS: dict[str, Kind | None] = {
    "MISC|AGE|TIME|PROFESSION|OCCUPATION|GENDER|COUNTRY": None,
    "STAFF|DOCTOR|HCW|PROVIDER": "PROVIDER",
    "PHONE|FAX|MAIL|URL|CONTACT": "CONTACT",
    "LOC|ORG|HOSP|CITY|STREET|ADDRESS|ZIP": "LOCATION",
    "PER|PATIENT|NAME": "PATIENT",
    "DATE|DOB": "DATE",
}


def _kind_of(label: str) -> Kind | None:
    kinds = (kind for parts, kind in _KINDS.items() if re.search(parts, label.upper()))
    return None if label == "O" else next(kinds, "ID")


class OnnxLayer:
    def __init__(self, folder: Path) -> None:
        # ONNX Runtime reads this once, as it starts.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        model = next((folder / name for name in MODEL_FILES if (folder / name).is_file()), None)
        if model is None or not all((folder / name).is_file() for name in OTHER_FILES):
            raise MedGateError("deid.onnx_model needs model.onnx, config.json and tokenizer.json")
        try:
            self._session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
            labels = json.loads((folder / "config.json").read_bytes())["id2label"]
            self._kinds = [_kind_of(labels[str(number)]) for number in range(len(labels))]
        except Exception as error:  # Neither library has a base class for its errors.
            raise MedGateError(f"deid.onnx_model could not be loaded: {error!r}") from None
        self._frame = self._tokenizer.encode("", padding=None).ids

    def __call__(self, text: str) -> Iterator[Span]:
        words = list(_WORD.finditer(text))
        # Encodings have no offsets, so each word is encoded alone.
        encodings = self._tokenizer.encode_batch(
            [word[0] for word in words], add_special_tokens=False, padding=None, truncation=None
        )
        pieces = [piece for encoding in encodings for piece in encoding.ids]
        owners = [at for at, encoding in enumerate(encodings) for _ in range(len(encoding))]
        kinds: dict[int, Kind] = {}
        for start in range(0, len(pieces), _STRIDE):
            for at, kind in enumerate(self._classify(pieces[start : start + _WINDOW]), start):
                if kind and (at == 0 or owners[at - 1] != owners[at]):
                    kinds[owners[at]] = kind
        first = 0
        for at in sorted(kinds):
            first = first if kinds.get(at - 1) == kinds[at] else at
            if kinds.get(at + 1) != kinds[at]:
                yield Span(words[first].start(1), words[at].end(), kinds[at], "onnx")

    def _classify(self, pieces: list[int]) -> list[Kind | None]:
        opening, closing = self._frame[:1], self._frame[1:]
        ids = np.array([opening + pieces + closing], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        wanted = {given.name: inputs[given.name] for given in self._session.get_inputs()}
        best = self._session.run(None, wanted)[0][0].argmax(axis=-1)
        return [self._kinds[label] for label in best[len(opening) :][: len(pieces)]]
