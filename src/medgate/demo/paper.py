"""A source document in the making, which remembers the page that each fact lands on."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from medgate.demo.elements import concept, organization, present, reference, staff, written
from medgate.demo.person import Person
from medgate.demo.script import clinic, terms
from medgate.documents.render import paginate, render
from medgate.fhir.dates import MONTHS
from medgate.fhir.extensions import source_page
from medgate.fhir.resource import Resource, key_of


def file_stem(kind: str, name: str, when: datetime) -> str:
    return f"{kind}_{name}_{when.year}_{MONTHS[when.month - 1]}"


def attachment(file_name: str, body: bytes) -> Resource:
    is_pdf = file_name.endswith(".pdf")
    content_type = "application/pdf" if is_pdf else "text/plain; charset=utf-8"
    data = base64.b64encode(body).decode()
    return {"attachment": {"contentType": content_type, "title": file_name, "data": data}}


@dataclass
class Paper:
    person: Person
    kind: str
    when: datetime
    author: str
    encounter: Resource | None = None
    _parts: list[str] = field(default_factory=lambda: [""])
    _facts: list[tuple[Resource, int, int]] = field(default_factory=list)
    _heading: str = ""

    def section(self, heading: str, new_page: bool = False) -> None:
        """A heading is printed only if something is written under it."""
        if new_page and self._parts[-1]:
            self._parts.append("")
        self._heading = heading.upper() + "\n"

    def write(self, line: str, fact: Resource | None = None) -> None:
        if self._heading:
            self._parts[-1] += ("\n" if self._parts[-1] else "") + self._heading
            self._heading = ""
        if fact:
            self._facts.append((fact, len(self._parts) - 1, len(self._parts[-1])))
        self._parts[-1] += line + "\n"

    def file(self) -> None:
        """Add the document to the chart, and point each fact at its page."""
        term = terms().documents[self.kind]
        author = clinic().staff[self.author]
        place = (self.encounter or {}).get("serviceProvider") or organization("clinic")
        header = [
            self.person.banner,
            f"Date: {written(self.when)}    From: {author.display}, {author.specialty}",
            f"{place['display']}    Synthetic record",
        ]
        is_pdf = self.kind != "telephone_note"
        if is_pdf:
            content = attachment(self._name("pdf"), render(term.name, header, self._parts))
        else:
            text = "\n".join((term.name, *header, "", *self._parts))
            content = attachment(self._name("txt"), text.encode())
        document = self.person.add(
            "DocumentReference",
            status="current",
            type=concept(term),
            date=self.when.isoformat(),
            author=[staff(self.author)],
            content=[content],
            context=present(encounter=self.encounter and [reference(self.encounter)]),
        )
        if is_pdf:
            self._cite(key_of(document), [paginate(part) for part in self._parts])

    def _cite(self, document_key: str, pages: Sequence[list[tuple[int, int]]]) -> None:
        for fact, part, offset in self._facts:
            page = sum(map(len, pages[:part])) + sum(start <= offset for start, _ in pages[part])
            fact.setdefault("extension", []).append(source_page(document_key, page))

    def _name(self, suffix: str) -> str:
        stem = file_stem(self.kind, self.person.slug, self.when)
        self.person.file_names[stem] += 1
        copy = self.person.file_names[stem]
        return f"{stem}.{suffix}" if copy == 1 else f"{stem}_{copy}.{suffix}"
