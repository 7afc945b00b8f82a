"""A FHIR repository's own table, laid out as InterSystems IRIS has it, on the tests' engine."""

import base64
import copy
import re
import secrets
import sqlite3
from contextlib import closing

from medgate.cli.overlay import described
from medgate.fhir.references import subject_of
from medgate.fhir.resource import encode
from medgate.ingest.overlay import sync_overlay
from medgate.store.connections import Connected, Connections
from tests.stores import SERVER, database_url

PASSWORD = "may-only-read"
_COLUMNS = """ID BIGINT PRIMARY KEY, ResourceString TEXT, ResourceType VARCHAR(50),
    ResourceId VARCHAR(255), Compartments VARCHAR(1000), Deleted SMALLINT"""


class Repository:
    """`url` is of an account that can only read."""

    def __init__(self, folder, columns=_COLUMNS):
        self._count = 0
        if SERVER:
            self._owner = database_url(folder / "repository", migrated=False)
            self.table, reader = "HSFHIR_X0001_R.Rsrc", f"reader_{secrets.token_hex(4)}"
            self.url = re.sub("//[^@]*@", f"//{reader}:{PASSWORD}@", self._owner)
            self.run(f"CREATE SCHEMA HSFHIR_X0001_R; CREATE TABLE {self.table} ({columns})")
            self.run(f"CREATE ROLE {reader} LOGIN PASSWORD '{PASSWORD}'")
            self.run(f"GRANT SELECT ON {self.table} TO {reader}")
            self.run(f"GRANT USAGE ON SCHEMA HSFHIR_X0001_R TO {reader}")
        else:
            self.file, self.table = folder / "repository.db", '"HSFHIR_X0001_R.Rsrc"'
            self.url = f"sqlite:///{self.file}"
            self.run(f"CREATE TABLE {self.table} ({columns})")

    def add(self, *resources, deleted=0):
        rows = []
        for one in resources:
            self._count += 1
            compartments = f",{subject_of(one)},"
            row = (
                self._count,
                _written(one),
                one["resourceType"],
                one["id"],
                compartments,
                deleted,
            )
            rows.append(row)
        self.run(f"INSERT INTO {self.table} VALUES (?, ?, ?, ?, ?, ?)", *rows)
        return self

    def change(self, resource):
        self.set(resource["id"], ResourceString=_written(resource))

    def set(self, resource_id, **columns):
        for name, value in columns.items():
            self.run(
                f"UPDATE {self.table} SET {name} = ? WHERE ResourceId = ?", (value, resource_id)
            )

    def run(self, statement, *rows):
        if SERVER:
            import psycopg

            connection, statement = psycopg.connect(self._owner), statement.replace("?", "%s")
        else:
            connection = sqlite3.connect(self.file)
        with closing(connection):
            cursor = connection.cursor()
            cursor.executemany(statement, rows) if rows else cursor.execute(statement)
            connection.commit()


def _written(resource):
    """Plain notes are in hex."""
    resource = copy.deepcopy(resource)
    if resource["resourceType"] == "DocumentReference":
        for attachment in (content["attachment"] for content in resource["content"]):
            if attachment.get("contentType") == "text/plain" and "data" in attachment:
                attachment["data"] = base64.b64decode(attachment["data"]).hex()
    return encode(resource).decode()


def connect(gateway, repository, name="repository"):
    """Add the repository as an overlay, and return what syncs it."""
    site = gateway.site
    address, settings = described(repository.url, "iris", *[None] * 6)
    source, connections = (
        Connected(name, "sql", address, settings),
        Connections(site.database, site.keyring),
    )
    connections.add("default", source)

    def sync():
        with connections.syncing("default", name) as run:
            return sync_overlay(site.database, source, run)

    return sync
