import pytest

from slurm.site import Site, site_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with site_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def site(cluster, tmp_path):
    yield Site(cluster, tmp_path)
    cluster.reset()
