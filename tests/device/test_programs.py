import numpy as np
import pytest

from kernelsweep import Program
from kernelsweep.device import cubin

FACTOR = 2


def scaling(offset, table=None):
    import numba

    @numba.njit
    def shifted(x):
        return FACTOR * x + offset

    def scale(x):
        x[0] = shifted(x[0]) if table is None else table[0]

    return scale


def test_a_key_follows_all_that_is_compiled_in(monkeypatch):
    def key(function, signature="float32[::1]", **options):
        return Program(function, signature, **options).key

    assert key(scaling(1)) == key(scaling(1))
    keys = [key(scaling(1)), key(scaling(2)), key(scaling(1.0)), key(scaling(1), "float64[::1]")]
    keys += [
        key(scaling(1), max_registers=32),
        *(key(scaling(1, np.arange(5000) == i)) for i in (2000, 2001)),
    ]
    monkeypatch.setitem(globals(), "FACTOR", 3)
    keys.append(key(scaling(1)))
    monkeypatch.setattr(cubin.cache, "source", "edited")
    keys.append(key(scaling(1)))
    assert len(set(keys)) == len(keys)


def test_the_report_tells_spills_from_none():
    from numba import cuda

    def hungry(x):
        held = cuda.local.array(48, np.float64)
        for k in range(48):
            held[k] = x[k + cuda.threadIdx.x]
        cuda.syncthreads()
        for k in range(48):
            x[k + cuda.threadIdx.x] = held[k] * held[47 - k]

    free, capped = (Program(hungry, "float64[::1]", max_registers=cap).compile("sm_90") for cap in (None, 32))
    assert (free.spill_bytes, free.local_bytes) == (0, 0)
    assert free.registers > 32 >= capped.registers
    assert min(capped.spill_bytes, capped.local_bytes) > 0


def test_a_compile_error_gives_the_compilers_reason():
    from cuda.bindings.nvjitlink import nvJitLinkError
    from numba import cuda

    def greedy(x):
        tile = cuda.shared.array(2**16, np.float64)
        tile[cuda.threadIdx.x] = x[0]
        cuda.syncthreads()
        x[1] = tile[cuda.blockIdx.x]

    with pytest.raises(nvJitLinkError, match="too much shared data"):
        Program(greedy, "float64[::1]").compile("sm_90")


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_the_probes_stay_in_registers(arch):
    from kernelsweep.device import probes

    assert [probe.compile(arch).local_bytes for probe in probes.ALL] == [0] * len(probes.ALL)


def test_the_build_target_prints_resources_and_measures_nothing(project):
    project.write(
        "study.yaml",
        """
        targets: {a100: {backend: cuda, arch: sm_80, setup: module load cuda}}
        studies:
          s: {kernel: volume, targets: [a100], grid: {size: [1, 2], block_size: [64, 128, 100]}}
          t: {kernel: volume, targets: [cpu]}
        """,
    )
    output = project.run("build")
    rows = [line.split() for line in output.splitlines() if " fused " in line]
    assert [(int(row[0]) > 0, *row[1:]) for row in rows] == [
        (True, "0", "0", "256", "fused", f"block_size={block}") for block in (64, 128)
    ]
    assert "block_size must be a multiple of 32" in output
    assert "t: nothing to build" in output
    assert [path.name for path in (project.folder / "results").iterdir()] == [".work"]
    cubins = {path: path.stat().st_mtime_ns for path in (project.folder / "results").rglob("*.cubin")}
    assert "fused block_size=64" in project.run("build")
    assert cubins == {path: path.stat().st_mtime_ns for path in (project.folder / "results").rglob("*.cubin")}


def test_a_key_is_the_same_in_every_process(project):
    project.write(
        "key.py",
        """
        import importlib, sys
        importlib.import_module(sys.argv[1])
        from kernelsweep import Program
        from kernelsweep.device.unrolling import inlined, like
        half = inlined(lambda x: like(x, 0.5))
        def kernel(x): x[0] = half(x) if "a" in {"a", "b", "c", "d"} else 0
        print(Program(kernel, "float32[::1]").key)
        """,
    )
    assert (
        len({project.command("python", "key.py", first) for first in ("numba", "numba.types", "numba.cuda")})
        == 1
    )


def test_a_collection_in_another_thread_does_not_crash_the_next_link(project):
    """numba's caught exceptions keep the compiling frame alive. glibc is told to spoil what is freed."""
    script = """
        import gc, threading
        from kernelsweep.device.compiler import compile_cubin
        from kernelsweep.device.unrolling import inlined, local

        @inlined
        def second(value):
            return local(2, value)[1]

        def kernel(x):
            x[0] = second(x[1])

        gc.disable()
        for real in ("float32", "float64", "int32"):
            options = {"fastmath": False, "launch_bounds": None, "max_registers": None}
            print(compile_cubin(kernel, f"{real}[::1]", "sm_90", **options)[1].registers)
            collector = threading.Thread(target=gc.collect)
            collector.start()
            collector.join()
    """
    project.environment["MALLOC_PERTURB_"] = "77"
    assert len(project.command("python", project.write("links.py", script)).split()) == 3
