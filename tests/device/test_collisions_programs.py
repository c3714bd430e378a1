import pytest
from helpers import load_built_in


@pytest.mark.parametrize(("layout", "staging"), [("aos_wide", "padded"), ("aos", "records"), ("soa", "none")])
def test_the_programs_compile_and_spill_little(layout, staging):
    tiles, *others = (each.compile("sm_90") for each in load_built_in("collisions").programs(layout, staging))
    assert tiles.registers <= 40 and tiles.local_bytes <= 96
    assert len(others) == 4 and not any(each.local_bytes for each in others)
