import itertools
import re

import pytest
from helpers import ROOT, load_built_in

import kernelsweep
from kernelsweep.measure import answer, loading

ARRAY_BYTES = 19 * 4


def resources(arch="sm_90", **axes):
    kernel = loading.load_kernel(*answer.freeze("lbm"))
    defaults = {name: axis.default for name, axis in kernel.schema.backends["cuda"].items()}
    return kernel.call("programs", axes=defaults | axes)[0].compile(arch)


def test_the_build_target_shows_the_three_cases(project):
    output = project.command("kernelsweep", "run", ROOT / "config/studies/lbm.yaml", "build", "--cores", "1")
    rows = re.findall(r"(\d+) +(\d+) +(\d+) +\d+  pull loops=(\w+), max_registers=(\w+)", output)
    built = {(loops, cap): tuple(map(int, numbers)) for *numbers, loops, cap in rows}
    free, local, spilled = built["unrolled", "None"]
    assert (local, spilled) == (0, 0)
    assert free > 40

    registers, local, spilled = built["rolled", "None"]
    assert local >= ARRAY_BYTES
    assert spilled == 0
    assert registers < free

    for cap in (40, 32, 24):
        registers, local, spilled = built["unrolled", str(cap)]
        assert registers == cap
        assert local > 0
        assert spilled > 0


@pytest.mark.parametrize(
    "axes",
    [
        {},
        {"flow": "channel", "boundary": "inflow"},
        {"collision": "bgk", "flow": "cavity"},
        {"arch": "sm_80", "precision": "int16", "steps_per_pass": 1},
    ],
    ids=str,
)
def test_default_blocks_stay_in_registers(axes):
    found = resources(**axes)
    assert (found.local_bytes, found.spill_bytes) == (0, 0)


def test_rolled_loops_put_moments_in_local_memory_too():
    found = resources(loops="rolled", steps_per_pass=1)
    assert found.local_bytes >= ARRAY_BYTES
    assert found.spill_bytes == 0


def test_a_default_block_fits_a_small_shared_memory():
    lbm = load_built_in("lbm")
    __import__(f"{lbm.__name__}.gpu_blocks")
    for precision, steps in [("float32", 2), ("float64", 3)]:
        variant = lbm.choose(True, "regularised", 64, None, None, "padded", precision, steps)
        block = lbm.gpu_blocks.block_for(variant, variant.scheme("regularised", (), False, False), 2**16)
        assert 2**15 < block.shared_bytes(variant) <= 2**16


def test_a_block_with_too_many_threads_is_refused():
    with pytest.raises(kernelsweep.Refused, match="needs 1296 threads"):
        resources(block_shape=(32, 32), rows_per_thread=1)


@pytest.mark.parametrize("rows", [1, 2])
def test_no_step_reads_another_steps_shared_memory(rows):
    lbm = load_built_in("lbm")
    __import__(f"{lbm.__name__}.gpu_stream")
    block, stream = lbm.gpu_blocks.Block.of(32, 13, rows, 2), lbm.gpu_stream
    cells = itertools.product(range(19), range(rows))
    slots = [stream._slot.py_func(block, i, row) for i, row in cells if stream._leaves.py_func(block, i, row)]
    assert sorted(slots) == list(range(0, len(slots) * block.threads, block.threads))
    assert max(slots) + block.threads + block.width + 1 <= block.words
