import pytest
from phantoms import part


def resources(schedule="persistent", layout="soa", precision="float32", constants="values", lookup="direct"):
    programs = part().programs("tg195", schedule, layout, precision, constants, lookup)
    return {program.name: program.compile("sm_90") for program in programs}


def test_persistent_threads_keep_their_photon_in_registers():
    used = resources()["persistent"]
    assert used.local_bytes == used.spill_bytes == 0
    assert used.registers <= 64


@pytest.mark.parametrize(
    ("axes", "names"),
    [
        ({"schedule": "buffer", "layout": "aos", "constants": "pointers", "lookup": "binary"}, []),
        ({"schedule": "buffer", "layout": "soa"}, []),
        ({"schedule": "events", "layout": "aos", "constants": "compiled"}, ["absorb", "rayleigh", "compton"]),
    ],
)
def test_the_buffers_programs_compile(axes, names):
    """`soa` spills with `pointers` or `events`, as the manual says."""
    used = resources(**axes)
    assert list(used) == ["refill", "step", *names, "estimates"]
    assert not any(each.local_bytes for each in used.values())
