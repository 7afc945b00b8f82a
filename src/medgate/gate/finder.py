"""Patient search as one types."""

from dataclasses import dataclass

from medgate.fhir.identity import Identity, identifier_term
from medgate.fhir.typeahead import Typed
from medgate.gate.gate import Gate, Inquiry
from medgate.gate.release import Release
from medgate.policy.caller import Caller
from medgate.store.directory import Directory

_CANDIDATES = 100


@dataclass(frozen=True)
class Finder:
    gate: Gate
    directory: Directory

    def terms(self, tenant: str, typed: Typed) -> set[str]:
        """Whole index terms that lead to the patients who may fit."""
        stored = self.directory.matching(tenant, typed.words, _CANDIDATES)
        # Each word alone leads to many more, who are worth reading only if the list was cut short.
        is_cut = len(stored) >= _CANDIDATES
        return {*map(identifier_term, stored), *(typed.terms if is_cut else ())}

    def find(self, caller: Caller, text: str, most: int) -> Release[list[Identity]]:
        """The gate matches each again, on what the caller may see of them."""
        typed = Typed.of(text)
        terms = self.terms(caller.tenant, typed)
        return self.gate.identify(
            caller,
            "find-patient",
            terms,
            lambda found: typed.ranked(found)[:most],
            inquiry=lambda: inquiry_for(typed),
        )


def inquiry_for(typed: Typed) -> Inquiry:
    """A live server matches the beginning of a name, but only a whole number or date."""
    names = (typed.names,) if typed.names else ()
    return Inquiry(names, typed.numbers, typed.days, is_one_person=len(typed.days) < 2)
