"""No command loads what it does not use."""

import subprocess
import sys

import pytest

from tests.gateway import Gateway
from tests.records import condition, patient

# Each stands for a part that takes long to load.
PARTS = {
    "store": "sqlalchemy",
    "settings": "pydantic",
    "arrays": "numpy",
    "de-identifier": "medgate.deid.deidentifier",
    "extractor": "medgate.extract.extractor",
    "chat": "medgate.chat.loop",
    "models": "medgate.chat.models.catalog",
    "progress": "rich",
    "passwords": "argon2",
    "encoder": "onnxruntime",
    "http": "httpx2",
    "vendors": "pydantic_ai",
    "server": "fastapi",
    "mcp": "mcp",
    "migrations": "alembic",
    "pdf reader": "pypdfium2",
    "pdf writer": "reportlab",
    "xml": "lxml",
    "postgres": "psycopg",
}
STORE = {"store", "settings"}
USES = {
    "--help": set(),
    "policy schema": {"settings"},
    "key list": STORE,
    "source list": STORE,
    "consent list ada": STORE,
    "audit verify": STORE,
    "label": STORE,
    "purge": STORE,
    "export --role physician --purpose treatment": STORE,
    "user list": STORE | {"passwords"},
    "deid": {"settings", "arrays", "de-identifier"},
    "extract": {"settings", "arrays", "extractor"},
    "index": STORE | {"arrays", "extractor", "progress"},
    "entities ada": STORE | {"arrays", "extractor"},
    "ask conditions --patient ada": STORE
    | {"arrays", "de-identifier", "extractor", "chat", "models"},
}
_RUN = """import atexit, sys
atexit.register(lambda: print("\\0", *sys.modules))
from medgate.cli.main import main
main()"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    gateway = Gateway(tmp_path_factory.mktemp("loading"))
    gateway.load(patient("ada", "Ada", "Okafor"), condition("gout", "Gout", "Patient/ada"))
    gateway.consent("ada", refuse_external=True)
    yield gateway
    gateway.close()


@pytest.mark.parametrize("command", USES)
def test_a_command_loads_only_what_it_uses(clinic, command):
    done = subprocess.run(
        [sys.executable, "-c", _RUN, *command.split()],
        env={"MEDGATE_HOME": str(clinic.home), **clinic.environ},
        input="" if command == "label" else "Dr Adams saw her for chest pain.",
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    modules = set(done.stdout.rpartition("\0")[2].split())
    loaded = {part for part, module in PARTS.items() if module in modules}
    is_on_postgres = clinic.site.database.is_postgres and "store" in loaded
    assert loaded == USES[command] | ({"postgres"} if is_on_postgres else set())
