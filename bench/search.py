"""Scores each ranker alone and fused, through POST /api/search.

python bench/search.py DATA [--home FOLDER] [--only charts|scifact]

Importing SciFact takes about three CPU-minutes. With --home, a second run need not.
"""

import argparse
import base64
import gzip
import json
import tempfile
from collections import defaultdict
from math import log2
from pathlib import Path
from statistics import mean

from starlette.testclient import TestClient

from medgate.cli.search_wiring import index_new
from medgate.cli.wiring import Site
from medgate.ingest.importer import import_files
from medgate.server.app import create_app

RANKERS = (["vector"], ["text"], ["graph"], ["vector", "text"], ["vector", "text", "graph"])


def document(id: str, text: str, **more) -> dict:
    attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
    content = [{"attachment": attachment}]
    return {"resourceType": "DocumentReference", "id": id, "content": content, **more}


def scifact(data: Path) -> tuple[list[dict], list[dict]]:
    folder = data / "nlp/scifact"
    corpus = map(
        json.loads, gzip.decompress((folder / "corpus.jsonl.gz").read_bytes()).splitlines()
    )
    claims = list(map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines()))
    return [document(one["id"], f"{one['title']}\n\n{one['text']}") for one in corpus], claims


def charts(data: Path) -> tuple[list[dict], list[dict]]:
    notes = list(map(json.loads, (data / "phi/aci_notes.jsonl").read_bytes().splitlines()))[::4][
        :36
    ]
    subject = {"reference": "Patient/p"}
    resources = [document(one["id"][-3:], one["text"], subject=subject) for one in notes]
    lines = Path(__file__).with_name("search_questions.txt").read_text("utf-8").splitlines()
    questions = [
        {"kind": kind, "query": query, "relevant": relevant.split(), "patient_id": "p"}
        for kind, query, relevant in (line.split(" | ") for line in lines if line[0] != "#")
    ]
    return [{"resourceType": "Patient", "id": "p"}, *resources], questions


def ndcg(found: list[str], relevant: list[str]) -> float:
    gain = sum(1 / log2(rank + 2) for rank, id in enumerate(found[:10]) if id in relevant)
    return gain / sum(1 / log2(rank + 2) for rank in range(min(len(relevant), 10)))


def score(home: Path, resources: list[dict], questions: list[dict]) -> None:
    site = Site(home)
    (path := home / "input.ndjson").write_text("\n".join(map(json.dumps, resources)))
    import_files(site.database, site.tenant, "files", [path])
    index_new(site, embed=True)
    headers = {"Authorization": f"Bearer {site.credentials.issue('key', site.physician)}"}
    client = TestClient(create_app(site.services), "http://127.0.0.1", headers=headers)
    for methods in RANKERS:
        scores = defaultdict(list)
        for number, asked in enumerate(questions):
            body = {"query": asked["query"], "patient_id": asked.get("patient_id")}
            reply = client.post("/api/search", json=body | {"methods": methods}).json()
            assert not reply["vectors_pending"]
            gain = ndcg([one["document_id"] for one in reply["results"]], asked["relevant"])
            for part in ("all", ("odd", "even")[number % 2], asked.get("kind")):
                scores[part].append(gain)
        scores.pop(None, None)
        figures = "  ".join(f"{part} {mean(gains):.3f}" for part, gains in sorted(scores.items()))
        print(f"  {'+'.join(methods):18} {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--only", choices=["charts", "scifact"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for load in (charts, scifact):
            if arguments.only in (None, load.__name__):
                resources, questions = load(arguments.data)
                print(f"{load.__name__}: nDCG@10 of {len(questions)} queries")
                score((arguments.home or Path(scratch)) / load.__name__, resources, questions)


if __name__ == "__main__":
    main()
