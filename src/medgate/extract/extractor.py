"""Reads a text from words to entities and relationships."""

from collections.abc import Iterator, Sequence

from medgate.deid.text import LONGEST_TEXT, Text
from medgate.errors import InvalidInputError
from medgate.extract.assertions import Assertions
from medgate.extract.concepts import concepts
from medgate.extract.cues import FAMILY, HISTORICAL, NEGATED, OTHER, UNCERTAIN
from medgate.extract.edges import edges
from medgate.extract.llm import Complete, Proposals, Reader
from medgate.extract.mentions import (
    MODIFIERS,
    Mention,
    apart,
    calibrated,
    calibration,
    find_mentions,
    layered,
)
from medgate.extract.model import ENTITY_TYPES, RELATIONSHIP_TYPES, Entity, Extraction
from medgate.extract.phrases import Phrases
from medgate.extract.relationships import joining_words
from medgate.extract.sentences import sentence_starts
from medgate.extract.settings import ExtractSettings
from medgate.extract.vocabulary import Lookup, Term, key, span_of, words_at

Target = tuple[int, int]


class Extractor:
    """Threads may share one. The tagger and the vocabularies load at the first use."""

    def __init__(
        self, settings: ExtractSettings | None = None, complete: Complete | None = None
    ) -> None:
        self._settings = settings = settings or ExtractSettings()
        self._site_terms = Phrases(
            {
                key(name): Term(kind, concept.lower())
                for kind, added in settings.entity_types.items()
                for concept, synonyms in added.terms.items()
                for name in (concept, *synonyms)
            }
        )
        self._joining = joining_words(settings.relationship_types)
        self._reader = None
        if settings.mode != "local":
            if complete is None:
                raise InvalidInputError(f"the {settings.mode} mode needs a model: set extract.llm")
            types = list(dict.fromkeys([*ENTITY_TYPES, *settings.entity_types]))
            links = list(dict.fromkeys([*RELATIONSHIP_TYPES, *settings.relationship_types]))
            self._reader = Reader(complete, types, links)

    def extract(self, text: str, targets: Sequence[Target] | None = None) -> Extraction:
        """With `targets`, the entities are those (start, end) spans, in the order given."""
        if len(text) > LONGEST_TEXT:
            raise InvalidInputError(f"the text is longer than {LONGEST_TEXT:,} characters")
        words = Text(text)
        runs = [_words_of(words, target) for target in targets or ()]
        if not words.words or (targets is not None and not targets):
            return Extraction((), ())
        lookup, sentences = Lookup(words), sentence_starts(words)
        proposals = Proposals([], {})
        if targets is None:
            if self._reader:
                proposals = self._reader.read(words, lookup, sentences)
            mentions = self._found(words, lookup, sentences, proposals.mentions)
        else:
            mentions = self._judged(words, lookup, runs)
        entities = self._entities(words, lookup, sentences, mentions, targets)
        joining = None if self._settings.mode == "llm" and targets is None else self._joining
        found = edges(words, sentences, mentions, entities, joining, proposals)
        return Extraction(entities, tuple(found))

    def _found(
        self, text: Text, lookup: Lookup, sentences: list[int], proposed: list[Mention]
    ) -> list[Mention]:
        least, local = self._settings.min_confidence, []
        if self._settings.mode != "llm":
            local = find_mentions(text, lookup, sentences, least)
        if not (proposed or self._settings.entity_types):
            return local
        agreed = {mention[:3] for mention in proposed}
        local = [each._replace(method="hybrid") if each[:3] in agreed else each for each in local]
        site = apart(self._site_mentions(text, lookup), len(text.words))
        proposed = [mention for mention in proposed if mention.confidence >= least]
        return layered([site, local, proposed], len(text.words))

    def _site_mentions(self, text: Text, lookup: Lookup) -> Iterator[Mention]:
        if self._site_terms.meanings:
            for first, after, term in lookup.find(self._site_terms):
                yield Mention(first, after, term.type, 1.0, term.concept)
        for kind, added in self._settings.entity_types.items():
            for pattern in added.patterns:
                for found in pattern.finditer(text.plain):
                    if found[0] and (run := text.words_between(*found.span())):
                        yield Mention(run.start, run.stop, kind, 1.0)

    def _judged(self, text: Text, lookup: Lookup, runs: list[range]) -> list[Mention]:
        from medgate.extract.tagger import judge

        listed = {(first, after): term.type for first, after, term in lookup.everyday}
        site = {mention[:2]: mention for mention in self._site_mentions(text, lookup)}
        mentions = []
        for chance, first, after, kind in judge(text, lookup, runs):
            least = calibration()["listed"] if (first, after) in listed else 0
            kind, confidence = listed.get((first, after), kind), max(least, calibrated(chance))
            mentions.append(site.get((first, after), Mention(first, after, kind, confidence)))
        return mentions

    def _entities(
        self,
        text: Text,
        lookup: Lookup,
        sentences: list[int],
        mentions: list[Mention],
        targets: Sequence[Target] | None,
    ) -> tuple[Entity, ...]:
        terms = [match[:2] for match in (*lookup.everyday, *lookup.ontology)]
        assertions = Assertions(text, sentences, terms)
        names = concepts(text, lookup, mentions, self._site_terms.meanings)
        spans = targets or [span_of(text, mention.first, mention.after) for mention in mentions]
        entities = []
        for mention, concept, (start, end) in zip(mentions, names, spans, strict=True):
            flags = assertions.of(mention.first, mention.after)
            # "No leg swelling" does not deny the leg.
            if mention.type in MODIFIERS and not targets:
                flags &= ~(NEGATED | UNCERTAIN)
            entities.append(
                Entity(
                    start=start,
                    end=end,
                    text=text.original[start:end],
                    type=mention.type,
                    concept=concept,
                    confidence=round(mention.confidence, 3),
                    negated=bool(flags & NEGATED),
                    uncertain=bool(flags & UNCERTAIN),
                    historical=bool(flags & HISTORICAL),
                    experiencer="family"
                    if flags & FAMILY
                    else "other"
                    if flags & OTHER
                    else "patient",
                    extracted_by=mention.method,
                )
            )
        return tuple(entities)


def _words_of(text: Text, target: Target) -> range:
    start, end = target
    if not 0 <= start < end <= len(text.original):
        raise InvalidInputError(f"the target {start}-{end} is no span of the text")
    if not (run := words_at(text, start, end)):
        raise InvalidInputError(f"the target {start}-{end} holds no word")
    return run
