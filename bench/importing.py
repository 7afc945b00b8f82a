"""Times an import against a bare loop of json.loads and executemany, and measures its memory.

    python bench/importing.py FOLDER_OF_NDJSON [--copies 2]

The folder's structured resources are copied under new ids. Each run is a process of its own.
"""

import argparse
import gc
import gzip
import json
import multiprocessing
import re
import resource
import sqlite3
import tempfile
import time
from pathlib import Path
from statistics import median

UUID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4}-)[0-9a-f]{4}")
ROUNDS = 3


def write_copies(folder, copies, path):
    lines = [
        line
        for file in sorted(folder.glob("*.ndjson*"))
        for line in (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8")
        if '"data":' not in line and line.startswith('{"resourceType"')
    ]
    with path.open("w", encoding="utf-8") as out:
        for copy in range(copies):
            out.writelines(UUID.sub(rf"\g<1>{copy:04x}", line) for line in lines)
    return len(lines) * copies


def bare(path, store):
    connection = sqlite3.connect(store)
    connection.execute("CREATE TABLE resources (type, id, body, PRIMARY KEY (type, id))")
    yield
    with path.open(encoding="utf-8") as lines:
        parsed = ((json.loads(line), line) for line in lines)
        rows = ((found["resourceType"], found["id"], line) for found, line in parsed)
        connection.executemany("INSERT OR REPLACE INTO resources VALUES (?, ?, ?)", rows)
    connection.commit()


def medgate(path, store):
    from medgate.cli.indexing import update_indexes
    from medgate.cli.wiring import Site
    from medgate.ingest.importer import import_files

    site = Site(store.parent, {})
    yield
    report = import_files(site.database, site.tenant, "files", [path])
    assert report.added and not report.problems, report.problems
    update_indexes(site, embed=True)


def measure(method, path):
    """Seconds, CPU-seconds and peak MB. What a method does before it yields is not timed."""
    gc.set_threshold(50_000, 20, 100)  # As the `medgate` command does.
    with tempfile.TemporaryDirectory() as folder:
        steps = method(path, Path(folder) / "store.db")
        next(steps)
        wall, cpu = time.perf_counter(), time.process_time()
        next(steps, None)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return time.perf_counter() - wall, time.process_time() - cpu, peak


def apart(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=2)
    options = parser.parse_args()
    print("resources  MB    bare s  import s  ratio  CPU ratio  peak MB")
    for copies in (options.copies, options.copies * 10):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "records.ndjson"
            count = apart(write_copies, options.folder, copies, path)
            rounds = [[apart(measure, way, path) for way in (bare, medgate)] for _ in range(ROUNDS)]
            floor, ours = (
                list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)
            )
            print(
                f"{count:<10,} {path.stat().st_size >> 20:<5} {floor[0]:<7.2f} {ours[0]:<9.2f} "
                f"{ours[0] / floor[0]:<6.1f} {ours[1] / floor[1]:<10.1f} {ours[2]:.0f}"
            )


if __name__ == "__main__":
    main()
