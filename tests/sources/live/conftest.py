import pytest

from tests import ward
from tests.mocks.fhir_server import FhirServer
from tests.sources.servers import (
    connect,
)


@pytest.fixture
def server():
    with FhirServer(*ward.EVERYONE) as running:
        yield running


@pytest.fixture
def live(gateway, server):
    connect(gateway, server)
    server.requests.clear()
    return gateway
