import pytest

from tests.search.library import write_encoder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def gateway(open_gateway, encoder):
    return open_gateway(config=encoder)
