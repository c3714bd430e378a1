import signal

import pytest
from cluster import is_installed, running_cluster
from helpers import Project, require
from hypothesis import settings
from lab import Lab

from kernelsweep.device import cubin
from kernelsweep.device.nvml import has_gpu

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def clients():
    require(is_installed(), "SLURM: Debian's slurmctld, slurmd, slurm-client and munge")
    with running_cluster() as folder:
        yield folder


@pytest.fixture
def laptop(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.fixture
def login_node(tmp_path, clients):
    with Lab(tmp_path, clients) as lab:
        yield lab


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory, worker_id):
    """Nothing compiled by an earlier run is used, and nothing is left in the user's home."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "cache"  # Parallel workers share it.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setenv("KERNELSWEEP_SHARE_GPU", "1")  # With the other tests.
        patch.setattr(cubin.cache, "folder", folder / "cubins")
        yield


@pytest.fixture(params=["cpu", "gpu"])
def target(request):
    if request.param == "gpu" and not has_gpu():
        pytest.skip("needs a GPU")
    return request.param
