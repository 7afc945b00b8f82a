import pytest
from typer.testing import CliRunner

from medgate.cli.main import app
from tests.mocks.vendors import Say
from tests.stores import store_environ
from tests.ward import lookup


@pytest.fixture
def busy(clinic, claude):
    """A site with a key, a consent, pseudonyms, a conversation, payloads and a second tenant."""
    clinic.doctor = clinic.key(subject="doctor")
    clinic.consent("mary-20b8", deny=("mental-health",))
    claude.script(lookup("labs"), Say("The ANA is raised."))
    clinic.talk = clinic.ask("What are John Smith's labs?", "claude", clinic.doctor).follow_up
    clinic.get("/api/graph", clinic.key("research", "research"))
    clinic.get("/api/graph", clinic.key(tenant="north"))
    return clinic


@pytest.fixture
def command():
    """Runs a command in this process, which is quicker. Gives its output, or raises its error."""

    def run(home, *arguments, **environ):
        if "MEDGATE_DATABASE_URL" not in environ:
            environ |= store_environ(home)
        environ |= {"MEDGATE_HOME": str(home)}
        result = CliRunner().invoke(
            app, [*map(str, arguments)], env=environ, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    return run
