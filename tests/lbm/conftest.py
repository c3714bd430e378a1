import pytest

from kernelsweep.device.nvml import has_gpu


@pytest.fixture(params=["cpu", "gpu"])
def target(request):
    if request.param == "gpu" and not has_gpu():
        pytest.skip("needs a GPU")
    return request.param
