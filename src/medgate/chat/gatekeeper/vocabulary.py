"""What the words of a request mean, from words.toml and concepts.toml."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from medgate.graph.terms import STOP_WORDS, terms

Phrase = tuple[str, ...]


def searchable(*texts: str) -> str:
    """Texts as terms between spaces, so that finding a phrase is finding a substring."""
    return " " + " | ".join(" ".join(terms(text)) for text in texts if text) + " "


@dataclass(eq=False)
class Concept:
    """Something to look for."""

    label: str = ""
    """Empty unless it is from the vocabulary. A label is safe to repeat in a reply."""
    topic: str = ""
    is_symptom: bool = False
    is_plain: bool = False
    """An everyday word, which may be no more than phrasing."""
    found_as: list[str] = field(default_factory=list)
    asked_as: list[str] = field(default_factory=list)
    unless: list[str] = field(default_factory=list)
    members: list["Concept"] = field(default_factory=list)
    related: list["Concept"] = field(default_factory=list)

    def names(self, text: str) -> bool:
        """Whether the `searchable` text of one entry is about this."""
        return (
            any(phrase in text for phrase in self.found_as)
            and not any(phrase in text for phrase in self.unless)
        ) or any(member.names(text) for member in self.members)

    def phrases(self) -> Iterator[str]:
        """All that would mention it in prose, where one phrase does not rule out another."""
        yield from self.found_as
        for member in self.members:
            yield from member.phrases()

    @cached_property
    def mention(self) -> re.Pattern[str]:
        """Finds it in `searchable` prose."""
        return re.compile("|".join(map(re.escape, self.phrases())))


@dataclass
class Meaning:
    """What a phrase stands for. With nothing set, it is filler."""

    topics: list[str] = field(default_factory=list)
    vague_topics: list[str] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    concept: Concept | None = None


@dataclass(frozen=True)
class Vocabulary:
    meanings: dict[Phrase, Meaning]
    concepts: dict[str, Concept]
    weak: frozenset[str]
    capitals_only: frozenset[str]
    only_phrasing: frozenset[str]

    @cached_property
    def words(self) -> frozenset[str]:
        """Every term of every phrase."""
        return self.weak.union(*self.meanings)


@cache
def vocabulary() -> Vocabulary:
    words = _read("words.toml")
    meanings: dict[Phrase, Meaning] = defaultdict(Meaning)
    meanings |= {(word,): Meaning() for word in STOP_WORDS}
    meanings |= {tuple(terms(phrase)): Meaning() for phrase in _listed(words["filler"])}
    for table in ("topics", "vague_topics", "modes"):
        for name, phrases in words[table].items():
            for stems in {tuple(terms(phrase)) for phrase in _listed(phrases)}:
                getattr(meanings[stems], table).append(name)
    concepts: dict[str, Concept] = {}
    for phrase, concept in _read_concepts(concepts):
        concept.asked_as.append(phrase)
        meaning = meanings[tuple(terms(phrase))]
        # A class may list a name that has an entry of its own, which is the more exact.
        if meaning.concept is None or len(concept.found_as) < len(meaning.concept.found_as):
            meaning.concept = concept
    return Vocabulary(
        dict(meanings),
        concepts,
        frozenset(terms(words["weak"])),
        frozenset(terms(words["capitals_only"])),
        frozenset(terms(words["only_phrasing"])),
    )


def known(label: str) -> Concept:
    return vocabulary().concepts[label]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


def _listed(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split(",") if phrase.strip()]


def _pattern(phrase: str) -> str:
    before, after = ("" if end == "*" else " " for end in (phrase[0], phrase[-1]))
    return before + " ".join(terms(phrase)) + after


def _read_concepts(concepts: dict[str, Concept]) -> Iterator[tuple[str, Concept]]:
    """Fills `concepts`, and yields each phrase that asks for one."""
    entries = {}
    for table, written in _read("concepts.toml").items():
        for label, phrases in written.items():
            topic = "problems" if table == "symptoms" else table
            concepts[label] = Concept(label, topic, is_symptom=table == "symptoms")
            entries[label] = [label, *_listed(phrases)]
    for label, phrases in entries.items():
        concept = concepts[label]
        for phrase in phrases:
            mark, rest = phrase[0], phrase[1:]
            if mark == "+" and rest not in concepts:
                concepts[rest] = Concept(rest, concept.topic, found_as=[_pattern(rest)])
                yield rest, concepts[rest]
            if mark in "+~":
                (concept.members if mark == "+" else concept.related).append(concepts[rest])
            elif mark in "=-":
                (concept.found_as if mark == "=" else concept.unless).append(_pattern(rest))
            elif mark == "?":
                yield rest, concept
            else:
                concept.found_as.append(_pattern(phrase))
                yield phrase, concept
