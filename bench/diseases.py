"""How high the right disease ranks among Orphanet's, against a search for the same words.

python -m bench.diseases MACCROBAT_FOLDER
"""

import argparse
import json
import re
from collections import Counter
from math import log
from pathlib import Path
from statistics import median
from time import process_time

from medgate.graph import Graph, search_disease_references
from medgate.graph.phenotypes import phenotypes
from medgate.graph.terms import STOP_WORDS, terms

DEPTHS = (1, 5, 10, 50)


def presentations():
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return [line.split(" => ") for line in lines if line[0] != "#"]


def case_reports(folder):
    """Those whose annotators marked an Orphanet disease, as the signs and symptoms they marked."""
    names = {name.lower(): name for _, name in phenotypes().diseases}
    for path in sorted(folder.glob("*.jsonl")):
        for report in map(json.loads, path.read_text().splitlines()):
            marked = [(one["type"], one["text"].lower()) for one in report["entities"]]
            diseases = {text for kind, text in marked if kind == "Disease_disorder"} & names.keys()
            signs = [text for kind, text in marked if kind == "Sign_symptom" and text not in names]
            if diseases and signs:
                pattern = "|".join(f"^{re.escape(names[one])}$" for one in sorted(diseases))
                yield ", ".join(dict.fromkeys(signs)), pattern


def by_findings(query):
    return [node.label for node in search_disease_references(Graph({}, ()), query, max(DEPTHS))]


def word_search():
    """BM25 over each disease's name and the names of its findings."""
    known = phenotypes()
    texts = {
        name: Counter(terms(" ".join([name, *map(known.names.get, findings)])))
        for (_, name), findings in zip(known.diseases, known.findings, strict=True)
    }
    holders = Counter(word for words in texts.values() for word in words)
    usual = sum(words.total() for words in texts.values()) / len(texts)
    norms = {name: 1.2 * (0.25 + 0.75 * words.total() / usual) for name, words in texts.items()}

    def by_words(query):
        wanted = (set(terms(query)) - STOP_WORDS) & holders.keys()
        rarity = {word: log(len(texts) / holders[word]) for word in wanted}

        def score(name):
            words = texts[name]
            shared = sorted(wanted & words.keys())
            return sum(rarity[one] * words[one] / (words[one] + norms[name]) for one in shared)

        return sorted(texts, key=score, reverse=True)[: max(DEPTHS)]

    return by_words


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    sets = {"presentations": presentations()}
    sets["case reports"] = list(case_reports(parser.parse_args().folder))
    for title, cases in sets.items():
        for label, search in (("findings", by_findings), ("words", word_search())):
            ranks, times = [], []
            for query, pattern in cases:
                started = process_time()
                names = search(query)
                times.append(process_time() - started)
                ranks += [at for at, name in enumerate(names) if re.search(pattern, name)][:1]
            found = ", ".join(f"top {most}: {sum(at < most for at in ranks)}" for most in DEPTHS)
            print(f"{len(cases)} {title}, by {label}: {found}; {median(times) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
