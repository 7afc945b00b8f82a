"""A small FHIR R4 server on loopback, which can be made to misbehave."""

import json
import time
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.mocks.loopback import Loopback

_TYPES = """Patient Consent Condition Observation Encounter MedicationRequest DocumentReference List
    Practitioner Medication Organization AllergyIntolerance"""


def key_of(resource):
    return f"{resource['resourceType']}/{resource['id']}"


def _subject(resource):
    return (resource.get("subject") or resource.get("patient") or {}).get("reference", "")


def _seconds(instant):
    return datetime.fromisoformat(instant).timestamp()


class FhirServer(Loopback):
    """`features` are any of everything, history, export, patient-export and deleted (its files).

    `fault(path, parameters, responder)` sees each request first, and returns True if it answered.
    """

    def __init__(self, *resources, features="everything history export"):
        super().__init__()
        self.features, self.page_size = features.split(), 50
        self.held, self.versions, self.exports = {}, [], []
        self.tokens = None
        """If set, the patients whom each token may read. None is all."""
        self.ignored, self._counts = set(), {}
        self.clock = self.date_clock = 0
        """How far `lastUpdated`, and the Date header, are ahead of the true time."""
        self.fault = lambda path, parameters, responder: False
        self.put(*resources, age=86400)

    @property
    def base(self):
        return f"{self.url}/fhir"

    @property
    def paths(self):
        return [urlsplit(one.path).path.removeprefix("/fhir/") for one in self.requests]

    def put(self, *resources, age=0):
        for resource in resources:
            meta = resource.get("meta", {}) | self._stamp(key_of(resource), age)
            self.held[key_of(resource)] = stamped = resource | {"meta": meta}
            self.versions.append((key_of(resource), meta, stamped))

    def delete(self, key):
        del self.held[key]
        self.versions.append((key, self._stamp(key, 0), None))

    def fail(self, part, status, times=1000, headers=None):
        """Answer so to the first requests whose path holds `part`."""
        left = [times]

        def fault(path, parameters, responder):
            if part in path and left[0]:
                left[0] -= 1
                outcome = {"resourceType": "OperationOutcome", "text": "About Mary Okonkwo"}
                responder.send(outcome, status, headers)
                return True
            return False

        self.fault = fault

    def respond(self, request, responder):
        responder.date_time_string = lambda: formatdate(time.time() + self.date_clock, usegmt=True)
        url = urlsplit(request.path)
        path, pairs = url.path.removeprefix("/fhir/"), parse_qsl(url.query or request.body.decode())
        if self.fault(path, dict(pairs), responder):
            return None
        if path == "metadata":
            return responder.send(self._statement())
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            return responder.send({}, 401)
        allowed = self.tokens and self.tokens[token]
        seen = {
            key: one
            for key, one in self.held.items()
            if not allowed
            or (key if key.startswith("Patient/") else _subject(one)) in ("", *allowed)
        }
        if path.startswith(("$export", "Patient/$export", "exports/")):
            return self._export(path, dict(pairs), responder)
        listed = self._listed(path.removesuffix("/_search"), pairs, seen)
        if listed is not None:
            return responder.send(self.bundle(listed, path.removesuffix("/_search"), pairs))
        return responder.send(*([seen[path]] if path in seen else [{}, 404]))

    def bundle(self, entries, path="", pairs=()):
        start = int(dict(pairs).get("_offset", 0))
        end = start + self.page_size
        kind = "history" if path == "_history" else "searchset"
        page = {"resourceType": "Bundle", "type": kind, "total": len(entries)}
        if end < len(entries):
            more = urlencode([*(one for one in pairs if one[0] != "_offset"), ("_offset", end)])
            page["link"] = [{"relation": "next", "url": f"{self.base}/{path}?{more}"}]
        return page | {"entry": entries[start:end]}

    def _listed(self, path, pairs, seen):
        if path == "_history":
            since = _seconds(dict(pairs)["_since"])
            return [
                {"request": {"method": "PUT" if one else "DELETE", "url": key}}
                | {"response": {"lastModified": meta["lastUpdated"], "etag": meta["versionId"]}}
                | ({"resource": one} if one else {})
                for key, meta, one in reversed(self.versions)
                if _seconds(meta["lastUpdated"]) >= since
            ]
        owner = path.removesuffix("/$everything")
        if owner != path and owner in seen:
            # As on many servers, Consents are not part of it.
            found = [
                one for key, one in seen.items() if owner == key or _subject(one).endswith(owner)
            ]
            found = [one for one in found if one["resourceType"] != "Consent"]
        elif path in _TYPES.split():
            found = [one for one in seen.values() if one["resourceType"] == path]
            found = [one for one in found if all(self._meets(one, *pair) for pair in pairs)]
        else:
            return None
        return [{"fullUrl": f"{self.base}/{key_of(one)}", "resource": one} for one in found]

    def _meets(self, resource, name, value):
        names = resource.get("name", ()) if resource["resourceType"] == "Patient" else ()
        parts = [part.lower() for one in names for part in (*one["given"], one["family"])]
        numbers = [(one.get("system"), one["value"]) for one in resource.get("identifier", ())]
        test = {
            "patient": lambda: _subject(resource).endswith(f"Patient/{value}"),
            "_id": lambda: resource["id"] in value.split(","),
            "name": lambda: any(part.startswith(value.lower()) for part in parts),
            "birthdate": lambda: resource.get("birthDate") == value,
            "identifier": lambda: any(
                {own, f"{system}|{own}"} & {*value.split(",")} for system, own in numbers
            ),
            "link": lambda: (
                value in [one["other"].get("reference") for one in resource.get("link", ())]
            ),
            "code:text": lambda: value.lower() in resource["code"]["text"].lower(),
            "_lastUpdated": lambda: (
                _seconds(resource["meta"]["lastUpdated"]) >= _seconds(value[2:])
            ),
        }.get(name)
        return name in self.ignored or not test or test()

    def _export(self, path, parameters, responder):
        if responder.command == "DELETE":
            return responder.send({}, 202)
        if path.endswith("$export"):
            made, files = self._snapshot(parameters.get("_since"))
            if path != "$export":
                files.pop("Medication", None)
            self.exports.append((made, files))
            location = f"{self.base}/exports/{len(self.exports) - 1}"
            return responder.send(b"", 202, {"Content-Location": location})
        _, number, *kind = path.split("/")
        if (export := self.exports[int(number)]) is None:
            return responder.send({}, 404)
        made, files = export
        if kind:
            return responder.send("\n".join(map(json.dumps, files[kind[0]])).encode())
        listed = [
            {"type": kind, "url": f"{self.base}/{path}/{kind}", "count": len(lines)}
            for kind, lines in files.items()
        ]
        manifest = {"transactionTime": made, "requiresAccessToken": True, "error": []}
        manifest["output"] = [one for one in listed if one["type"] != "Bundle"]
        if "deleted" in self.features:
            manifest["deleted"] = [one for one in listed if one["type"] == "Bundle"]
        return responder.send(manifest)

    def _snapshot(self, since):
        files = {}
        for key, (meta, one) in {key: rest for key, *rest in self.versions}.items():
            if _seconds(meta["lastUpdated"]) >= (_seconds(since) if since else 0) and (
                one or since
            ):
                request = {"request": {"method": "DELETE", "url": key}}
                line = one or {"resourceType": "Bundle", "type": "transaction", "entry": [request]}
                files.setdefault(line["resourceType"], []).append(line)
        return self._stamp("", 0)["lastUpdated"], files

    def _stamp(self, key, age):
        when = datetime.fromtimestamp(time.time() + self.clock - age, UTC)
        version = self._counts[key] = self._counts.get(key, 0) + 1
        return {"lastUpdated": when.isoformat(), "versionId": str(version)}

    def _statement(self):
        names = ("_id", "patient", "identifier", "link")
        rest = {
            "mode": "server",
            "resource": [
                {"type": kind, "searchParam": [{"name": name} for name in names]}
                | {"operation": [{"name": "patient-export"}] * ("patient-export" in self.features)}
                for kind in _TYPES.split()
            ],
            "operation": [{"name": name} for name in self.features],
            "interaction": [{"code": "history-system"}] * ("history" in self.features),
        }
        return {"resourceType": "CapabilityStatement", "fhirVersion": "4.0.1", "rest": [rest]}

    def __enter__(self):
        super().__enter__()
        responder = self._server.RequestHandlerClass
        self._server.RequestHandlerClass = type(
            "Deleting", (responder,), {"do_DELETE": responder.do_POST}
        )
        return self
