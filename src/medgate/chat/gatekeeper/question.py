"""Reads a request's words as topics, things to look for, and how much of each is wanted."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from itertools import pairwise

from medgate.chat.gatekeeper.other_names import corrected, is_plain_english, synonyms_in
from medgate.chat.gatekeeper.periods import NUMBERS, Period, days_back, find_period
from medgate.chat.gatekeeper.request import Request
from medgate.chat.gatekeeper.vocabulary import Concept, Meaning, Phrase, vocabulary
from medgate.errors import InvalidInputError
from medgate.graph.terms import WORD, terms

MAX_QUERY_LENGTH = 200_000
"""Room for a clinician's longest message, once its names and dates have become tokens."""
MAX_SUBJECTS = 60
_LONGEST_PHRASE = 24
_LONGEST_SUBJECT = 8
_SHORTEST_PREFIX = 6

_TOKEN = re.compile(r"\\?\[?\b[A-Za-z]+\\?_\d+\b\\?\]?(?:['’]s\b)?")
_PAGE = re.compile(r"\bpage[ =:]*(\d{1,4})\b", re.IGNORECASE)
_SINCE_VISIT = re.compile(
    r"\b(?:since|after|from|compared (?:to|with)) (?:\w+ ){0,3}"
    r"(?:last|previous|prior|latest|recent)"
    r" (?:\w+ )?(?:visit|encounter|appointment|time|seen|saw|check-?up)\b",
    re.IGNORECASE,
)
_HOW_MANY = re.compile(
    rf"\b(last|latest|recent|first|past|previous) (\d{{1,3}}|{'|'.join(NUMBERS)})\b", re.IGNORECASE
)
_BREAK = re.compile(r"[,;:?!()/&+|•–—]|\.(?!\d)| [-*] ")
_ITEM_END = re.compile("[,;?]")
_TOPIC_END = re.compile("[,;?/&+|]")
_JOINING = frozenset(
    terms("and or plus also including especially particularly versus vs but such eg together along")
)

Subject = tuple[Concept, ...]
"""Words that stood together, and so should be found together."""


@dataclass
class Clause:
    topics: list[str] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    modes: set[str] = field(default_factory=set)
    vague_topics: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    """As they were written."""
    telling: list[str] = field(default_factory=list)
    """Those of the words that name something."""


@dataclass(frozen=True)
class Question:
    clauses: list[Clause]
    period: Period | None
    since_last_visit: bool
    how_many: int | None
    """The 3 of "last 3 readings"."""
    page: int
    is_cut: bool
    """It named more things than one request may look for."""
    text: str
    """Without its tokens and periods."""


def read_question(
    request: Request, names: Mapping[Phrase, Concept], today: date, birth_date: str
) -> Question:
    """`names` are the chart's own, so that "medication reconciliation" is not read as a topic."""
    if len(request.query) > MAX_QUERY_LENGTH:
        raise InvalidInputError(f"The request is over {MAX_QUERY_LENGTH:,} characters.")
    text = " ".join(_TOKEN.sub(" patient ", request.query.replace("\n", "; ")).split())
    page = _PAGE.search(text)
    text, since_visit = _SINCE_VISIT.subn(" ", _PAGE.sub(" ", text))
    period, text = find_period(text, today, birth_date)
    how_many = _HOW_MANY.search(text)
    text = _HOW_MANY.sub(lambda found: "first" if found[1].lower() == "first" else "last", text)
    clauses = _clauses(text, names)
    _share_modes(clauses)
    if period and any({"current", "trend"} <= clause.modes for clause in clauses):
        period = Period(period.start)  # "Compare her weight now with five years ago."
    is_cut = _keep_few_subjects(clauses)
    return Question(
        clauses,
        days_back(request.days_back, today) if request.days_back else period,
        bool(since_visit),
        (NUMBERS.get(how_many[2].lower()) or int(how_many[2])) if how_many else None,
        max(request.page, int(page[1]) if page else 1),
        is_cut,
        text,
    )


def _clauses(text: str, names: Mapping[Phrase, Concept]) -> list[Clause]:
    clauses, run = [Clause()], list[Concept]()
    for meaning, words in [*_meanings(text, names), (None, [])]:
        clause = clauses[-1]
        clause.words += words
        if meaning and meaning.concept:
            clause.telling += words
            run.append(meaning.concept)
            clause.modes.update(meaning.modes)
            continue
        clause.subjects += _subjects(run)
        run = []
        if meaning is None:
            clauses.append(Clause())
        else:
            clause.topics += meaning.topics
            clause.vague_topics += meaning.vague_topics
            clause.modes.update(meaning.modes)
    has_subjects = any(clause.subjects for clause in clauses)
    for clause in clauses:
        # As in "potassium, with values and dates".
        is_an_aside = has_subjects and not {"labs", "vitals", "notes"}.isdisjoint(
            clause.vague_topics
        )
        if not (clause.subjects or clause.topics or is_an_aside):
            clause.topics = clause.vague_topics
        elif "medications" in clause.vague_topics and any(
            part.topic == "problems" for subject in clause.subjects for part in subject
        ):
            clause.topics.append("medications")  # As in "therapy for angina".
    return [clause for clause in clauses if clause.topics or clause.subjects or clause.modes]


def _meanings(
    text: str, names: Mapping[Phrase, Concept]
) -> Iterator[tuple[Meaning | None, list[str]]]:
    """The longest phrase at each place, with its words. None is the end of a clause."""
    known, words = vocabulary(), list(WORD.finditer(text))
    in_chart = {term for name in names for term in name}
    stems = ["".join(terms(word[0])) for word in words]
    stems = [
        stem if stem in in_chart else corrected(word[0])
        for stem, word in zip(stems, words, strict=True)
    ]
    synonyms = cache(partial(synonyms_in, text))
    place = 0
    while place < len(words):
        if place and _BREAK.search(text, words[place - 1].end(), words[place].start() + 1):
            yield None, []
        for length in range(min(_LONGEST_PHRASE, len(words) - place), 0, -1):
            phrase = tuple(stems[place : place + length])
            meaning = known.meanings.get(phrase)
            if meaning is None and phrase in names:
                meaning = Meaning(concept=names[phrase])
            span = words[place].start(), words[place + length - 1].end()
            # "Allergies/meds" is two topics, though "allergy meds" is a class of drugs.
            ends = (
                _TOPIC_END if meaning and meaning.concept and _ends_in_topic(phrase) else _ITEM_END
            )
            if meaning and not ends.search(text, *span):
                break
        stem, written = stems[place], [word[0] for word in words[place : place + length]]
        if length == 1 and stem in _JOINING:
            meaning = None
        elif length == 1 and stem in known.capitals_only and not _is_shorthand(words[place][0]):
            meaning = Meaning()
        elif meaning and meaning.modes and words[place][0].lower().endswith("ing"):
            meaning = Meaning(modes=meaning.modes)  # "Falling" is a trend, and "falls" a problem.
        elif meaning is None:
            ending = "" if len(stem) >= _SHORTEST_PREFIX else " "
            others = synonyms().get(words[place].start(), [])
            is_plain = not others and is_plain_english(written[0])
            found_as = [f" {stem}{ending}", *others]
            meaning = Meaning(concept=Concept(is_plain=is_plain, found_as=found_as))
        yield meaning, written
        place += length


def _ends_in_topic(phrase: Phrase) -> bool:
    last = vocabulary().meanings.get(phrase[-1:])
    return bool(last and last.topics)


def _is_shorthand(word: str) -> bool:
    return word.removesuffix("s").isupper() and word != "Ms"


def word_of(concept: Concept) -> str:
    """The one word of the request that a concept stands for, if that is all it is."""
    return "" if concept.topic else concept.found_as[0].strip()


def is_weak(concept: Concept) -> bool:
    word = word_of(concept)
    return word in vocabulary().weak or word[:1].isdigit() or len(word) == 1


def _subjects(run: list[Concept]) -> list[Subject]:
    """A drug or a test stands alone: "warfarin 5 mg" must also find the dose that replaced it."""
    known = [concept for concept in run if concept.topic]
    if len(known) > 1 or any(
        concept.topic in ("medications", "labs", "vitals") for concept in known
    ):
        return [(concept,) for concept in run if not is_weak(concept)]
    if len(run) == 1 and is_weak(run[0]):
        return []
    return [tuple(run[at : at + _LONGEST_SUBJECT]) for at in range(0, len(run), _LONGEST_SUBJECT)]


def _keep_few_subjects(clauses: list[Clause]) -> bool:
    """A pasted letter has hundreds of phrases, so known terms come first. True if any was cut."""
    places = [(clause, subject) for clause in clauses for subject in clause.subjects]
    places.sort(key=lambda place: not any(part.topic for part in place[1]))
    for clause in clauses:
        clause.subjects = []
    for clause, subject in places[:MAX_SUBJECTS]:
        clause.subjects.append(subject)
    return len(places) > MAX_SUBJECTS


def _share_modes(clauses: list[Clause]) -> None:
    """In "latest A1c and BP", and in "A1c and BP trend", the one word governs both."""
    for before, clause in pairwise(clauses):  # As in "first and last A1c".
        if clause.modes and not (before.topics or before.subjects):
            clause.modes = clause.modes | before.modes
    for after, clause in pairwise(reversed(clauses)):  # As in "diagnoses (active or resolved)".
        if not (after.topics or after.subjects):
            clause.modes = clause.modes | after.modes
    shared = next((clause.modes for clause in clauses if clause.modes), set())
    for clause in clauses:
        clause.modes = shared = clause.modes or shared
