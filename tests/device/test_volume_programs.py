import itertools

import pytest
from helpers import load_built_in

FORMS = ["aos", "soa", "indexed"], ["determinant", "factored"], ["float64", "float32"]
SUMS_BYTES = 256


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
@pytest.mark.parametrize("reduction", ["serial", "two_pass", "fused"])
def test_every_program_compiles_within_its_resources(arch, reduction):
    volume = load_built_in("volume")
    shapes = [(512, 2), (32, 1), (256, 4), (1024, 2)]
    for form, (block, items) in itertools.product(itertools.product(*FORMS), shapes):
        first, *others = (each.compile(arch) for each in volume.programs(*form, reduction, block, items))
        assert len(others) == (reduction != "fused")
        assert first.shared_bytes == {"serial": 8 * block, "two_pass": 0, "fused": SUMS_BYTES}[reduction]
        for resources in (first, *others):
            assert (resources.local_bytes, resources.spill_bytes) == (0, 0), (form, block, items)
            assert resources.registers * block <= 2**16
