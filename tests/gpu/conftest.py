import pytest

from kernelsweep.device.nvml import has_gpu


@pytest.fixture(scope="session", autouse=True)
def needs_a_gpu():
    if not has_gpu():
        pytest.skip("needs a GPU")
