"""How long these tests run, and from which seed."""

import os

SCALE = int(os.environ.get("MEDGATE_TEST_SCALE", "1"))
SEED = int(os.environ.get("MEDGATE_TEST_SEED", "1"))
