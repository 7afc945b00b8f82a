"""Times one-patient search among 100,000 passages, beside LanceDB's hybrid search.

python bench/search_speed.py DATA [--lancedb PYTHON] [--home FOLDER] [--patients 1000]

Passages are runs of sentences from visit notes. Vectors are seeded and random, and embedding the
query is left out of both. Building takes about three CPU-minutes; with --home it is done once.
"""

import argparse
import gc
import json
import random
import subprocess
import tempfile
import time
from functools import cache, partial
from pathlib import Path
from statistics import quantiles
from zlib import crc32

import numpy as np
from search import document

from medgate.cli.search_wiring import indexer, stored_index
from medgate.cli.wiring import Site
from medgate.extract import Extractor
from medgate.gate.searching import Searcher
from medgate.ingest.importer import import_files
from medgate.search.passages import sentences
from medgate.search.reader import Reader

NOTES, PARAGRAPHS = 20, 5
ROUNDS, PER_ROUND = 6, 50


class RandomVectors:
    """They lean one way, as a real encoder's do, so that every passage is a candidate."""

    name = "random"

    def __call__(self, texts):
        rows = [np.random.default_rng(crc32(text.encode())).normal(0.6, 1, 384) for text in texts]
        return np.array([row / np.linalg.norm(row) for row in rows], np.float16).reshape(-1, 384)


def build(data: Path, site: Site, patients: int) -> None:
    notes = map(json.loads, (data / "phi/aci_notes.jsonl").read_bytes().splitlines())
    said = sorted({one.strip() for note in notes for one in sentences(note["text"])})
    said, chance = [one for one in said if 30 < len(one) < 140], random.Random(1)
    resources, passages = [], []
    for patient in map("p{}".format, range(patients)):
        resources.append({"resourceType": "Patient", "id": patient})
        for number in range(NOTES):
            texts = [" ".join(chance.sample(said, 4)) for _ in range(PARAGRAPHS)]
            passages += [{"patient": patient, "text": text} for text in texts]
            subject = {"reference": f"Patient/{patient}"}
            resources.append(document(f"{patient}-{number}", "\n\n".join(texts), subject=subject))
    (path := site.home / "input.ndjson").write_text("\n".join(map(json.dumps, resources)))
    import_files(site.database, site.tenant, "files", [path])
    worker, started = indexer(site, site.tenant), time.process_time()
    for chart in worker.index.outdated():
        worker.extract(chart)
    print(f"indexed {len(passages) / (time.process_time() - started):,.0f} passages a CPU-second")
    for chart in worker.index.outdated(RandomVectors.name):
        worker.embed(chart, RandomVectors())
    np.save(site.home / "vectors.npy", RandomVectors()([one["text"] for one in passages]))
    (site.home / "passages.json").write_text(json.dumps(passages))


def timed(call, *arguments) -> float:
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def measure(site: Site, patients: int, lancedb: str | None) -> dict[str, list[float]]:
    lines = Path(__file__).with_name("search_questions.txt").read_text("utf-8").splitlines()
    queries = [line.split(" | ")[1] for line in lines if line[0] != "#"]
    embedder, chance = RandomVectors(), random.Random(2)
    searcher = Searcher(
        site.gate, Reader(Extractor(), lambda: embedder), partial(stored_index, site)
    )
    search, engine = partial(searcher.search, site.physician), searcher.engine(site.tenant)
    chart = cache(partial(site.stored_charts.chart, site.tenant))
    script = Path(__file__).with_name("search_lancedb.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    peer = subprocess.Popen([lancedb, script, site.home], **pipes) if lancedb else None
    unread = chance.sample(range(patients), patients)
    search("cough", f"p{unread.pop()}")
    times = {name: [] for name in ("first", "gate", "alone", "lancedb", "everyone")}
    for _ in range(ROUNDS):
        asked = [(chance.choice(queries), f"p{unread.pop()}") for _ in range(PER_ROUND)]
        times["first"] += [timed(search, chance.choice(queries), one) for _, one in asked]
        times["gate"] += [timed(search, *one) for one in asked]
        asked = [(chance.choice(queries), one) for _, one in asked]
        times["alone"] += [timed(engine.search, [chart(one)], query) for query, one in asked]
        if peer:
            print(json.dumps(asked), file=peer.stdin, flush=True)
            times["lancedb"] += json.loads(peer.stdout.readline())
    times["everyone"] = [timed(search, query) for query in queries[::2]]
    if peer:
        peer.communicate()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lancedb", help="a Python that has lancedb")
    parser.add_argument("--home", type=Path)
    parser.add_argument("--patients", type=int, default=1000)
    arguments = parser.parse_args()
    gc.set_threshold(50_000, 20, 100)  # As the `medgate` command does.
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(arguments.home or Path(scratch))
        if not (site.home / "passages.json").exists():
            build(arguments.data, site, arguments.patients)
        times = measure(site, arguments.patients, arguments.lancedb)
    labels = {
        "lancedb": "LanceDB, hybrid",
        "alone": "MedGate, search alone",
        "gate": "MedGate, with policy and audit",
        "first": "the same, a chart's first search",
        "everyone": "the same, all patients",
    }
    cuts = {name: quantiles(times[name], n=20) for name in labels if times[name]}
    for name, cut in cuts.items():
        ratio = f"{cut[9] / cuts['lancedb'][9]:6.2f} of LanceDB" if "lancedb" in cuts else ""
        print(f"{labels[name]:34} p50 {cut[9]:7.2f} ms  p95 {cut[18]:7.2f} ms  {ratio}")


if __name__ == "__main__":
    main()
