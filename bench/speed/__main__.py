"""Times every feature through each interface, and prints Markdown tables.

    python -m bench.speed [PART ...] [--only PATTERN] [--presidio PYTHON] [--cache FOLDER]

docs/benchmarks.md gives the method. It needs Linux, for peak memory.
"""

import argparse
import gc
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.speed.bulk import bulk
from bench.speed.commands import cli, start
from bench.speed.homes import CLINICS, copied
from bench.speed.library import python
from bench.speed.pages import pages
from bench.speed.question import question
from bench.speed.routes import mcp, rest
from bench.speed.server import restrict
from bench.speed.timing import Run, heading

PARTS = {part.__name__: part for part in (start, question, rest, mcp, cli, pages, python, bulk)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--only", default="", help="only the rows whose names match this")
    parser.add_argument("--presidio", help="a Python that has presidio-analyzer")
    parser.add_argument("--cache", type=Path, default=Path(".bench"), help="holds the clinics")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part named {min(unknown)}")
    # Otherwise the commands that are timed would reach the store that this terminal is set up for.
    for name in [name for name in os.environ if name.startswith("MEDGATE_")]:
        del os.environ[name]
    gc.set_threshold(50_000, 20, 100)  # As the `medgate` command does.
    with TemporaryDirectory() as scratch:
        homes = {name: copied(options.cache, name, Path(scratch)) for name in CLINICS}
        for home in homes.values():
            restrict(home)
        os.sync()
        run, started = Run(homes, options.only, options.presidio), time.monotonic()
        for name, part in PARTS.items():
            if name in (options.parts or PARTS):
                part(run)
    if run.ratios:
        worst = max(run.ratios)
        what = f"10,000 patients to 100, the worst of {len(run.ratios)} calls ({worst.of})"
        run.judge(what, worst.value, 1.5)
    heading("Target", "Ratio", "At most", "")
    print(*run.verdicts, f"\nIt took {time.monotonic() - started:.0f} s.", sep="\n")


if __name__ == "__main__":
    main()
