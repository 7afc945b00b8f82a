"""Ranks diseases by the findings they explain. The fewer have a finding, the more it counts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.graph.findings import Finding, findings_in
from medgate.graph.model import DiseaseReference, Field, Node
from medgate.graph.phenotypes import phenotypes, telling_terms

_BY_A_BROADER_TERM, _BY_ONE_WORD = 0.6, 0.3
_BACKGROUND, _IN_THE_TITLE = 0.5, 1.3
_LENGTH_PENALTY = 0.15
"""A disease with hundreds of findings would otherwise fit everyone."""


class Fit(NamedTuple):
    disease: DiseaseReference
    findings: list[Finding]
    """Those that it has, or has a kind of."""


class _Base:
    """Diseases by number. Each has keys with weights: terms, concepts and words."""

    def __init__(self, profiles: Sequence[Mapping[str, float]]) -> None:
        self._holders: dict[str, dict[int, float]] = defaultdict(dict)
        for number, profile in enumerate(profiles):
            for key, weight in profile.items():
                self._holders[key][number] = weight
        lengths = np.array([len(profile) + 1 for profile in profiles])
        self._damping = (lengths / lengths.mean()) ** -_LENGTH_PENALTY

    def ranked(
        self, findings: Sequence[Finding], background: Sequence[Finding]
    ) -> list[tuple[int, list[Finding]]]:
        """Background findings order the diseases, but bring in none."""
        scores, fitting = np.zeros(len(self._damping)), defaultdict(list)
        is_found = scores > 0
        shares = dict.fromkeys(background, _BACKGROUND) | dict.fromkeys(findings, 1.0)
        for finding in dict.fromkeys([*findings, *background]):
            exact = self._support(_own_keys(finding))
            loose = _BY_ONE_WORD * self._support(telling_terms(" ".join(finding.words)))
            near = _BY_A_BROADER_TERM * self._support(phenotypes().parents.get(finding.term, ()))
            scores += shares[finding] * np.max([exact, loose, near], axis=0)
            is_found |= (exact + loose > 0) & (shares[finding] == 1)
            for number in np.flatnonzero(exact).tolist():
                fitting[number].append(finding)
        order = np.argsort(-scores * self._damping, kind="stable")
        return [(number, fitting[number]) for number in order[is_found[order]].tolist()]

    def _support(self, keys: Sequence[str]) -> NDArray[np.float64]:
        """For each disease, the best of the keys that it has, or has a narrower term of."""
        support = np.zeros(len(self._damping))
        for key in keys:
            weights = np.zeros(len(support))
            for held in filter(None, map(self._holders.get, (key, *_narrower(key)))):
                numbers = list(held)
                weights[numbers] = np.maximum(weights[numbers], list(held.values()))
            rarity = np.log((len(support) + 1) / (np.count_nonzero(weights) or 1))
            support = np.maximum(support, rarity * weights)
        return support


def fitting_references(
    references: Sequence[DiseaseReference],
    findings: Sequence[Finding],
    background: Sequence[Finding] = (),
) -> list[Fit]:
    """Of a site's own references, all that share so much as a word with a finding, best first."""
    if not references or not findings:
        return []
    ranked = _base_of(tuple(map(_text_of, references))).ranked(findings, background)
    return [Fit(references[number], fitting) for number, fitting in ranked]


def fitting_rare_diseases(
    findings: Sequence[Finding], background: Sequence[Finding] = (), limit: int = 10
) -> list[Fit]:
    """Orphanet's, best first. There are none without the `hpo` extra."""
    findings, background = ([one for one in each if one.term] for each in (findings, background))
    ranked = _orphanet().ranked(findings, background)[:limit] if findings else []
    return [Fit(_rare_disease(number), fitting) for number, fitting in ranked]


def _own_keys(finding: Finding) -> list[str]:
    named = [key for key in (finding.term, finding.concept and f"={finding.concept}") if key]
    return named or telling_terms(finding.words[0])


def _text_of(node: Node) -> tuple[str, str]:
    return node.label, ".\n\n".join(str(found.value) for found in node.fields.values())


@lru_cache(maxsize=4)
def _base_of(texts: tuple[tuple[str, str], ...]) -> _Base:
    return _Base([_profile(text, 1.0) | _profile(label, _IN_THE_TITLE) for label, text in texts])


def _profile(text: str, weight: float) -> dict[str, float]:
    found = findings_in(text)
    keys = (key for one in found for key in (*_own_keys(one), *telling_terms(" ".join(one.words))))
    return dict.fromkeys(keys, weight)


@cache
def _orphanet() -> _Base:
    known = phenotypes()
    pairs = zip(known.diseases, known.findings, strict=True)
    return _Base([findings | {disease: 2.0} for (disease, _), findings in pairs])


@cache
def _children() -> dict[str, list[str]]:
    children = defaultdict(list)
    for term, parents in phenotypes().parents.items():
        for parent in parents:
            children[parent].append(term)
    return dict(children)


def _narrower(term: str) -> set[str]:
    children = _children().get(term, ())
    return {*children}.union(*map(_narrower, children))


def _rare_disease(number: int) -> DiseaseReference:
    known = phenotypes()
    (disease, name), weights = known.diseases[number], known.findings[number]
    commonest_first = sorted(weights, key=lambda term: -weights[term])
    fields = {
        "name": Field(name),
        "text": Field("; ".join(known.names[term] for term in commonest_first)),
        "source": Field(f"Orphanet, through the Human Phenotype Ontology of {known.version}"),
    }
    return DiseaseReference(disease, "disease_reference", name, fields)
