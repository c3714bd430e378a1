import re

import numpy as np
import pytest
from helpers import ROOT, Project

from kernelsweep import CudaProgram


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.command("kernelsweep", "init", "--examples")
    return project


def sweep(project, kernel, grid, more=""):
    project.write("study.yaml", f"studies: {{s: {{kernel: {kernel}, grid: {grid}, {more}}}}}")
    project.run("datasets")
    return project.rows("point_id")


def test_the_numba_example(project):
    rows = sweep(project, "saxpy", "{block_size: [256, 2048]}")
    assert list(rows.status) == ["ok", "invalid"]
    assert "cannot launch" in project.command(*rows.solve_command.iloc[1].split(), code=1)
    assert "status = 'ok'" in project.command("kernelsweep", "solve", "saxpy", "--check")


def test_the_callables(project):
    pytest.importorskip("torch")
    rows = sweep(project, "row_norms", "{library: [cupy, torch], in_place: [no, yes]}")
    assert list(zip(rows.status, rows.timer, strict=True)) == [("ok", "events")] * 4, set(rows.message)


def test_a_search_in_cuda_c(project):
    grid = "{size: 1000003, block_size: {from: 32, to: 1024, step: 32}, items: [1, 2, 3, 4], unroll: [1, 2]}"
    rows = sweep(project, "scale_add", grid, "search: {budget: 50}")
    assert list(rows.status) == ["ok"] * 50
    assert (rows.registers > 0).all()
    assert (rows.spill_bytes == 0).all()
    assert rows.rematch_seconds.count() > 1
    # Each is charged for an upload and a fetch of 8 and 4 MB, which no bus makes in 20 µs.
    assert min(rows.setup_seconds.min(), rows.fetch_seconds.min()) > 20e-6


def test_no_variant_passes_on_what_another_left(project):
    project.write(
        "k.cu",
        """
        __global__ void twice(float* out, float* x, int n) {
            static_assert(FAULT != 1, "not this one");
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (FAULT == 2 || (FAULT == 3 && i == n - 1)) return;
            out[i] = 2 * x[i] + (FAULT == 4 && i == 77);
            if (FAULT == 5) x[i] = 0;
        }
        """,
    )
    project.write(
        "k.py",
        """
        import cupy, numpy
        from kernelsweep import CudaProgram, upload
        def inputs(rng): return rng.random(2**16, dtype="float32")
        def reference(x): return 2 * x
        def programs(fault): return CudaProgram("k.cu", "twice", defines={"FAULT": fault})
        def cuda(x, fault: int = 0, again: int = 0):
            out = cupy.asarray(numpy.empty_like(x)) if again % 2 else cupy.empty_like(cupy.asarray(x))
            x = upload(x)
            launch = programs(fault).bind(256, 256, out, x, x.size)
            return lambda: (launch(), out)[1]
        """,
    )
    rows = sweep(project, "k.py", "{fault: [0, 1, 2, 3, 4, 5], again: [0, 1, 2, 3, 4]}")
    assert rows.groupby("fault").status.agg(set).tolist() == [{"ok"}, {"failed"}, *[{"wrong"}] * 4]
    assert rows.message[rows.fault == 1].str.startswith(f"{project.folder}/k.cu(3): error").all()


def test_arguments_of_each_kind_and_constants(project):
    import cupy

    source = """
        struct Pair { float a; double b; };
        __constant__ float table[2];
        __global__ void add(double* out, Pair pair, bool on, char c, long n, float f, double d) {
            out[0] = pair.a + pair.b + on + c + n + f + d + table[1];
        }
    """
    program, out = CudaProgram(project.write("k.cu", source), "add"), cupy.zeros(1)
    pair = np.array((1, 2), np.dtype([("a", "f4"), ("b", "f8")], align=True))
    program.set_constant("table", np.float32([0, 128]))
    program.bind(1, 1, out, pair, True, 8, -16, 32, 64)()
    assert out.item() == 1 + 2 + 1 + 8 - 16 + 32 + 64 + 128
    with pytest.raises(ValueError, match="has 8 bytes"):
        program.set_constant("table", [0.0, 128.0])


def test_a_program_on_the_gpu(project):
    project.write("app.py", "import cupy, sys\nprint('sum', cupy.zeros(1).get()[0] + int(sys.argv[1]))")
    reading = "{pattern: 'sum {number}', unit: ms}"
    kernel = f"{{backend: cuda, problem: {{n: 2}}, run: 'python app.py {{n}}', time: {reading}, check: sum}}"
    project.write("k.yaml", kernel)
    (row,) = sweep(project, "k.yaml", "{n: 5}").itertuples()
    assert (row.status, row.seconds, row.ceiling_read > 1e11) == ("ok", 0.005, True)
    assert row.device.startswith(("NVIDIA", "Tesla", "Quadro"))


def test_the_manuals_kernel_tuner_script(project):
    pytest.importorskip("kernel_tuner")
    script = re.findall(r"```python\n(.*?)```", (ROOT / "docs/cuda.md").read_text(), re.DOTALL)[-1]
    source = (ROOT / "examples/kernels/scale_add.cu").read_text()
    project.write("scale_add.cu", source[source.index("template") :])
    assert "BEST PERFORMING" in project.command("python", project.write("tune.py", script))
