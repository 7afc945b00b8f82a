import gc

import pytest

from tests.gateway import Gateway
from tests.mocks.vendors import VENDORS, MockVendor
from tests.stores import drop_databases
from tests.ward import EVERYONE


def pytest_collection_finish():
    """As the command does. Each full collection would otherwise walk every module."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture
def tmp_path(tmp_path):
    """With it go the PostgreSQL databases of the folders in it."""
    yield tmp_path
    drop_databases(tmp_path)


@pytest.fixture
def open_gateway(tmp_path):
    """Opens a gateway. Opening one of the same name again is a restart."""
    opened = []

    def open_one(environ=None, config="", name="home"):
        opened.append(Gateway(tmp_path / name, environ, config))
        return opened[-1]

    yield open_one
    for gateway in opened:
        gateway.close()


@pytest.fixture
def gateway(open_gateway):
    return open_gateway()


@pytest.fixture(params=VENDORS)
def any_vendor(request):
    with MockVendor(request.param) as vendor:
        yield vendor


@pytest.fixture
def claude():
    with MockVendor("claude") as vendor:
        yield vendor


@pytest.fixture
def clinic(open_gateway, claude):
    """A gateway with the ward's patients, and Claude mocked."""
    return open_gateway(claude.environ).load(*EVERYONE)
