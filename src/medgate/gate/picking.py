"""Picks patients from a pool, until all who are picked are as the caller may see them."""

from collections.abc import Callable, Iterable, Sequence

from medgate.fhir.identity import Identity
from medgate.gate.passage import Passage, Permitted


class Picking:
    def __init__(
        self, passage: Passage, shortlist: Callable[[Sequence[Identity]], Sequence[Identity]]
    ) -> None:
        self._passage, self._shortlist = passage, shortlist
        self._pool: dict[str, Identity] = {}
        self._offered: set[str] = set()
        self.seen: dict[Identity, Permitted] = {}

    @property
    def pool(self) -> list[Identity]:
        return list(self._pool.values())

    def among(self, found: Iterable[Identity]) -> list[Identity]:
        """The picks, once these have joined the pool. No one joins it twice."""
        passage = self._passage
        new = {one.patient_id: one for one in found if one.patient_id not in self._offered}
        self._offered.update(new)
        self._pool |= {key: one for key, one in new.items() if passage.caller.reaches(key)}
        while unseen := [*({*(picked := self._shortlist(self.pool))} - self.seen.keys())]:
            wholes = passage.fetch_all([one.patient_id for one in unseen], brief=True)
            for identity, whole in zip(unseen, wholes, strict=True):
                del self._pool[identity.patient_id]
                permitted = passage.permitted(whole) if whole else None
                if permitted and (shaped := passage.shape(permitted)).patient:
                    visible = Identity.of(str(shaped.patient_id), shaped.patient)
                    self._pool[identity.patient_id], self.seen[visible] = visible, permitted
        return list(dict.fromkeys(picked))
