"""LanceDB's side of search_speed.py, which runs it in an environment of its own."""

import json
import sys
import time
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, BTree

home = Path(sys.argv[1])
vectors = np.load(home / "vectors.npy").astype(np.float32)
database = lancedb.connect(home / "lancedb")
if not (home / "lancedb/passages.lance").exists():
    rows = pa.Table.from_pylist(json.loads((home / "passages.json").read_bytes()))
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    made = database.create_table("passages", rows.append_column("vector", column))
    made.create_index("text", config=FTS())
    made.create_index("patient", config=BTree())
table = database.open_table("passages")


def timed(query: str, patient: str) -> float:
    started = time.perf_counter()
    search = table.search(query_type="hybrid").vector(vectors[len(query)]).text(query)
    found = search.where(f"patient = '{patient}'", prefilter=True).limit(10).to_arrow()
    assert len(found) == 10
    return (time.perf_counter() - started) * 1000


for line in sys.stdin:
    asked = json.loads(line)
    # As on the other side, each patient has been searched once before.
    for one in asked:
        timed(*one)
    print(json.dumps([timed(*one) for one in asked]), flush=True)
