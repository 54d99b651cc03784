import pytest

from tests.support import eventually


@pytest.fixture(scope="module")
def cluster():
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    # Else a LocalCluster gives up on a killed worker that is slow to come back.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with (
        patient,
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its health check takes a port.
        ) as made,
    ):
        yield made


@pytest.fixture
def client(cluster):
    with pytest.importorskip("distributed").Client(cluster) as made:
        made.wait_for_workers(2, timeout=60)
        yield made
    eventually(lambda: not cluster.scheduler.worker_plugins.keys() - {"shuffle"})
