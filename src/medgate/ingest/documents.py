"""Imports loose documents, each as a DocumentReference that holds nothing of its file's name."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

from medgate.documents.attachments import Attachment, attachment_of
from medgate.documents.cda import is_cda, title_of
from medgate.documents.cda_entries import date_of
from medgate.documents.cda_header import patients_of
from medgate.documents.formats import TYPE_BY_SUFFIX, XML_TYPES
from medgate.documents.markup import Element, xml_root
from medgate.documents.reading import MAX_DOCUMENT_BYTES, WRONG_CHARSET
from medgate.errors import InvalidInputError, NotFoundError
from medgate.fhir.dates import moment
from medgate.fhir.resource import Resource, key_of
from medgate.ingest.destination import check_destination
from medgate.ingest.impostors import is_another_person
from medgate.ingest.loader import Loader
from medgate.ingest.preparation import prepare
from medgate.ingest.report import Progress, Report, no_progress
from medgate.sources.bundles import Entry
from medgate.sources.files import JSON_SUFFIXES
from medgate.sources.folders import File, find_files, gunzipped
from medgate.sources.requests import Intent
from medgate.store.charts import StoredCharts
from medgate.store.database import Database

_LOINC = "2.16.840.1.113883.6.1"
_STRAYS = ("manifest", "readme", "license", "log")
_LONGEST_TITLE = 200
# Importing a file is meant to store it, even if its earlier self was deleted.
_SENT = Intent("PUT")


@dataclass(frozen=True)
class _Owner:
    source: str
    patient: Resource | None = None
    secret: str = ""
    """Keys the ids, so that a guess at a file's name or content cannot be checked."""
    fully_read: frozenset[str] = frozenset()
    """The stored documents that need not be read again unless they change."""

    def digest(self, content: bytes) -> str:
        return blake2b(content, key=self.secret.encode(), digest_size=16).hexdigest()


def import_documents(
    database: Database,
    tenant: str,
    patient_id: str,
    paths: Iterable[Path],
    charset: str | None = None,
    progress: Progress = no_progress,
) -> Report:
    """They join the source that holds the patient."""
    chart = StoredCharts(database).chart(tenant, patient_id)
    if chart is None:
        raise NotFoundError(
            "There is no stored patient with that id. Import or sync the Patient first. "
            "A chart that is read live or through an overlay takes no files."
        )
    read = (key for key, found in chart.documents.items() if not any(one.unread for one in found))
    owner = _Owner(chart.source, chart.patient, chart.handle, frozenset(read))
    return _Import(database, tenant, owner, charset).run(paths, progress)


def import_reference_material(
    database: Database,
    tenant: str,
    source: str,
    paths: Iterable[Path],
    charset: str | None = None,
    progress: Progress = no_progress,
) -> Report:
    return _Import(database, tenant, _Owner(source), charset).run(paths, progress)


class _Import:
    def __init__(self, database: Database, tenant: str, owner: _Owner, charset: str | None) -> None:
        check_destination(database, tenant, owner.source)
        self.owner, self.charset, self.report = owner, charset, Report()
        self.loader = Loader(database, tenant, owner.source, self.report)

    def run(self, paths: Iterable[Path], progress: Progress) -> Report:
        files = {}
        for file in find_files(paths, self.report.problems):
            if file.is_named or _is_document(file):
                place = self.owner.digest(os.fsencode(file.path.resolve()))
                files[f"DocumentReference/{place}"] = file
            else:
                self.report.skipped.append(str(file.path))
        stored = {key for key in files if self.loader.find(key)}
        sizes = {key: file.size for key, file in files.items()}
        done, total = 0, sum(sizes.values())
        with self.loader.marked(sizes):
            # Changes come first, so that no new file passes for a copy of what is to be replaced.
            for key in sorted(files, key=lambda key: key not in stored):
                try:
                    self._add(key, files[key], key in stored)
                except InvalidInputError as error:
                    hint = ". Name its charset with --charset" * (str(error) == WRONG_CHARSET)
                    self.report.problems.append(f"{files[key].path}: {error}{hint}")
                progress("Reading", done := done + sizes[key], total)
        return self.report

    def _add(self, key: str, file: File, is_stored: bool) -> None:
        body = _body_of(file)
        content_type = self._content_type(file)
        is_xml = content_type in XML_TYPES
        if is_xml and not file.is_named and not is_cda(xml_root(body, None)):
            self.report.skipped.append(str(file.path))
            return
        digest = self.owner.digest(body + (self.charset or "").encode())
        content = f"DocumentReference?identifier=content|{digest}"
        copies = self.loader.find(content)
        key = key if is_stored else min(copies, default=key)
        if key in copies & self.owner.fully_read:
            self.report.unchanged += 1
        else:
            self._store(key, file, attachment_of(content_type, body), content)
        self.report.files += 1
        self.report.types["DocumentReference"] += 1

    def _store(self, key: str, file: File, attachment: Attachment, alias: str) -> None:
        resource: Resource = {"resourceType": "DocumentReference", "id": key.partition("/")[2]}
        resource |= {"status": "current"} | self._description(attachment)
        record = prepare(Entry("", resource), [attachment])
        self.loader.add(replace(record, aliases=frozenset({alias})), _SENT)
        if attachment.document.unread:
            self.report.unread_files.append(str(file.path))

    def _content_type(self, file: File) -> str:
        if file.suffix in JSON_SUFFIXES:
            raise InvalidInputError("FHIR JSON is imported without --patient or --reference")
        kind = TYPE_BY_SUFFIX.get(file.suffix, "application/octet-stream")
        return self._with_charset(kind)

    def _with_charset(self, kind: str) -> str:
        takes_charset = self.charset and kind.startswith("text/")
        return f"{kind}; charset={self.charset}" if takes_charset else kind

    def _description(self, attachment: Attachment) -> Resource:
        document, patient = attachment.document, self.owner.patient
        kind = document.content_type
        said: Resource = {"content": [{"attachment": {"contentType": self._with_charset(kind)}}]}
        root = xml_root(attachment.body or b"", None) if kind in XML_TYPES else None
        if patient is None:
            if is_cda(root):
                raise InvalidInputError("a C-CDA document is about a patient: give --patient")
            title = "".join(document.pages[:1]).strip().partition("\n")[0].strip("# ")
            return said | {"description": title[:_LONGEST_TITLE] or "Document"}
        said |= {"subject": {"reference": key_of(patient)}, "type": {"text": "Imported document"}}
        if not is_cda(root):
            return said
        named = patients_of(root)
        if named and all(is_another_person(patient, one) for one in named):
            raise InvalidInputError("its recordTarget is another person, by name or birth date")
        return said | _from_header(root)


def _is_document(file: File) -> bool:
    return file.suffix in TYPE_BY_SUFFIX and file.path.name.lower().split(".")[0] not in _STRAYS


def _body_of(file: File) -> bytes:
    with file.open() as raw:
        body: bytes = gunzipped(raw).read(MAX_DOCUMENT_BYTES + 1)
    if len(body) > MAX_DOCUMENT_BYTES:
        raise InvalidInputError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
    if not body.strip():
        raise InvalidInputError("the file is empty")
    return body


def _from_header(root: Element) -> Resource:
    said: Resource = {"type": {"text": title_of(root)[:_LONGEST_TITLE] or "Clinical document"}}
    for code in root.iterfind(f"{{*}}code[@codeSystem='{_LOINC}'][@code]"):
        said["type"]["coding"] = [{"system": "http://loinc.org", "code": code.get("code")}]
    for time in root.iterfind("{*}effectiveTime"):
        # `date` is an instant, which a bare day is not.
        if moment(day := date_of(time.get("value"))):
            said["context"] = {"period": {"start": day}}
    return said
