import importlib.util

import pytest
from helpers import require


@pytest.fixture(scope="session", autouse=True)
def needs_the_compiler():
    require(importlib.util.find_spec("numba_cuda"), "the CUDA compiler: make test CUDA=13")
