import pytest

from tests.server.portal.desk import Desk
from tests.ward import EVERYONE


@pytest.fixture
def desk(gateway):
    return Desk(gateway.load(*EVERYONE))
