"""`medgate index --rebuild` clears nothing that it cannot build again."""

import pytest

from medgate.cli.indexing import update_indexes
from medgate.cli.search_wiring import stored_index
from medgate.errors import MedGateError
from tests.records import note, patient


def test_the_indexes_stay_if_the_cluster_cannot_be_used(gateway):
    site = gateway.load(patient(), note("n", "Gout in the left foot.")).site
    update_indexes(site, embed=False)
    with pytest.raises(MedGateError, match="No Dask scheduler"):
        update_indexes(site, embed=False, cluster="nonsense://", rebuild=True)
    assert stored_index(site, site.tenant).progress(None).documents == 1
