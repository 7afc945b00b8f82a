"""A gateway that indexes what it loads, with an encoder small enough to write out here."""

import json

import numpy as np

from medgate.cli.search_wiring import index_new
from tests.records import bundle

# The words of a line mean the same to the encoder. It knows no others.
MEANINGS = """stomach tummy
    halloran
    imre
    asthma wheeze
    gout
    warfarin
    chest
    depression depressive
    hiv
    schizophrenia
    garden allotment"""


def write_encoder(folder, seed=0):
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    lines = [line.split() for line in MEANINGS.splitlines()]
    pieces = ["[UNK]", "[CLS]", "[SEP]", *(word for line in lines for word in line)]
    drawn = np.random.default_rng(seed).normal(size=(len(lines) + 1, 384)).astype(np.float32)
    rows = [number for number, line in enumerate(lines) for _ in line]
    table = np.concatenate([drawn[[-1, -1, -1]] / 1000, drawn[rows]])
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, None, 384])],
        [numpy_helper.from_array(table, "table")],
    )
    folder.mkdir(exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "model.onnx")
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: number for number, piece in enumerate(pieces)},
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return f"[search]\nmodel = {json.dumps(str(folder))}\n"


def indexed(gateway, *resources, embed=True):
    index_new(gateway.load(*resources).site, embed)
    return gateway


def deletion(*keys):
    requests = [{"request": {"method": "DELETE", "url": key}} for key in keys]
    return bundle(*requests, type="transaction")


def search(gateway, query, patient_id="p1", key=None, **more):
    response = gateway.post("/api/search", key, query=query, patient_id=patient_id, **more)
    assert response.status_code == 200, response.text
    return response.json()


def found(gateway, query, patient_id="p1", key=None, **more):
    results = search(gateway, query, patient_id, key, **more)["results"]
    return [result["document_id"] for result in results]
