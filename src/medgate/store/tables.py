"""The tables as they are today. A change here needs a migration; a test holds the two together."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)
from sqlalchemy.schema import SchemaItem

metadata = MetaData()


def table(name: str, *items: SchemaItem) -> Table:
    """Every row belongs to a tenant, which leads its key."""
    return Table(name, metadata, *keys("tenant"), *items)


def keys(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


def part_of_resource() -> ForeignKeyConstraint:
    names = ["tenant", "source", "id", "type"]
    return ForeignKeyConstraint(names, [f"resources.{name}" for name in names], ondelete="CASCADE")


sources = table(
    "sources",
    *keys("name"),
    Column("handle", Text, nullable=False),
    # Rises with every change to what charts share: staff, places, drugs and reference material.
    Column("revision", BigInteger, nullable=False),
)

# The files of imports that have not finished.
imports = table(
    "imports",
    *keys("source", "path"),
    Column("size", BigInteger, nullable=False),
    Column("run", Text, nullable=False),
)

# The id comes before the type because a `urn:uuid:` reference gives no type.
resources = table(
    "resources",
    *keys("source", "id", "type"),
    Column("subject", Text),
    # The subject without a server's address: what a chart is looked up by. Empty for nobody.
    Column("owner", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("last_updated", Float),
    Column("version", BigInteger),
    Column("subsetted", Boolean, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("resources_by_owner", "tenant", "source", "owner", "type"),
)

# What is remembered of a deleted resource, so that an old copy does not bring it back.
tombstones = table(
    "tombstones",
    *keys("source", "id", "type"),
    Column("digest", LargeBinary),
    Column("last_updated", Float),
    Column("version", BigInteger),
)

# The other names of a resource: its fullUrl, and a conditional reference for each identifier.
aliases = table(
    "aliases",
    *keys("source", "id", "type", "alias"),
    part_of_resource(),
    Index("aliases_by_alias", "tenant", "source", "alias", "id", "type"),
)

documents = table(
    "documents",
    *keys("source", "id", "type"),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("content_type", Text, nullable=False),
    Column("url", Text),
    Column("unread", Text),
    Column("pages", JSON, nullable=False),
    Column("size", BigInteger),
    Column("body", LargeBinary),
    part_of_resource(),
)

# Where in a repository's own table each record of an overlay is. Its `resources` row has no body.
overlay_rows = table(
    "overlay_rows",
    *keys("source", "id", "type"),
    Column("locator", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    part_of_resource(),
    Index("overlay_rows_by_locator", "tenant", "source", "locator"),
)

# A row outlives its Patient resource, so that an issued id never passes to anyone else.
patients = table(
    "patients",
    *keys("id"),
    Column("source", Text, nullable=False),
    Column("fhir_id", Text, nullable=False),
    Column("handle", Text, nullable=False),
    # Rises with every change to the chart, so that any process can tell if its copy is current.
    Column("revision", BigInteger, nullable=False),
    # The FHIR id of the Patient into whom this one was merged.
    Column("survivor", Text),
    Index("patients_by_survivor", "tenant", "source", "survivor"),
    Index("patients_by_resource", "tenant", "source", "fhir_id", unique=True),
    Index("patients_by_handle", "tenant", "handle"),
)

# Hashes of an erased patient's FHIR id and issued id, which stays theirs in the audit log.
erased_patients = table(
    "erased_patients",
    *keys("source", "fhir_digest"),
    Column("id_digest", Text, nullable=False),
    Index("erased_patients_by_id", "tenant", "id_digest"),
)

patient_terms = table(
    "patient_terms",
    *keys("term", "patient_id"),
    Index("patient_terms_by_patient", "tenant", "patient_id"),
)

credentials = table(
    "credentials",
    *keys("id"),
    Column("digest", LargeBinary, nullable=False),
    Column("kind", Text, nullable=False),
    Column("caller", JSON, nullable=False),
    Column("created", Float, nullable=False),
    Column("expires", Float),
    Column("revoked", Float),
    Index("credentials_by_digest", "digest", unique=True),
)

conversations = table(
    "conversations",
    *keys("id"),
    Column("version", Integer, nullable=False),
    Column("expires", Float, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("conversations_by_expiry", "expires"),
)

# Every version of a tenant's policy and of its category mappings.
rulebooks = table(
    "rulebooks",
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("saved", Float, nullable=False),
    Column("saved_by", Text, nullable=False),
    Column("policy", Text, nullable=False),
    Column("mappings", Text, nullable=False),
)

consents = table(
    "consents",
    *keys("id"),
    Column("patient_id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("consents_by_patient", "tenant", "patient_id"),
)

glass_breaks = table(
    "glass_breaks",
    *keys("id"),
    Column("patient_id", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("started", Float, nullable=False),
    Column("expires", Float, nullable=False),
    Column("sealed_reason", LargeBinary, nullable=False),
    Column("reviewed_by", Text),
    Index("glass_breaks_by_patient", "tenant", "patient_id"),
)

pseudonyms = table(
    "pseudonyms",
    *keys("recipient", "patient_id", "key"),
    Column("pseudonym", Text, nullable=False),
    Index("pseudonyms_by_pseudonym", "tenant", "recipient", "pseudonym", unique=True),
)

audit_heads = table(
    "audit_heads",
    Column("sequence", BigInteger, nullable=False),
    Column("mac", Text, nullable=False),
)

audit_rows = table(
    "audit_rows",
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("entry", Text, nullable=False),
    Column("mac", Text, nullable=False),
)

audit_patients = table(
    "audit_patients",
    *keys("patient_id"),
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
)

audit_payloads = table(
    "audit_payloads",
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("sealed", LargeBinary, nullable=False),
)
