import numpy as np
import pytest
from helpers import ROOT

from kernelsweep import CudaProgram
from kernelsweep.device.cuda_program import as_parameter
from kernelsweep.errors import CompileError
from kernelsweep.study.source import Source

HUNGRY = """
#include <stdint.h>
#include <math.h>
#include <cuda_fp16.h>
#include "sizes.h"
#define IDLE 1  // IDLE is not used.
struct Pair { float a; double b; };
extern "C" __global__ void other(float* x) { x[0] = 1; }
template <typename T> __global__ void hungry(T* x, int32_t n, float a, bool b, Pair pair) {
    __shared__ T tile[TILE];
    T held[48];
    for (int k = 0; k < 48; k++) held[k] = tile[threadIdx.x] = x[k + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 48; k++) x[k + threadIdx.x] = held[k] * held[47 - k] + tile[n];
}
"""


@pytest.fixture
def file(project):
    project.write("sizes.h", "#undef TILE\n# define TILE \\\n 7\n")
    return project.write("k.cu", HUNGRY)


def test_macros_and_template_arguments_are_compiled_in(file):
    def report(name, **options):
        return CudaProgram(file, name, **options).compile("sm_90")

    assert report("hungry<float>").shared_bytes == 7 * 4
    free = report("hungry<double>", defines={"TILE": 100})
    assert (free.shared_bytes, free.spill_bytes, free.registers > 32) == (800, 0, True)
    assert free.parameters == ["u8", "u4", "f4", "u1", "V16"]
    assert report("hungry<double>", options=["--maxrregcount=32"]).spill_bytes > 0
    assert (report("other").shared_bytes, report("other").parameters) == (0, ["u8"])


def test_files_as_windows_saves_them(file):
    for path in (file, file.with_name("sizes.h")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().lstrip().replace(b"\n", b"\r\n") + b"// caf\xe9")
    assert CudaProgram(file, "hungry<float>", defines={"TILE": 9}).compile("sm_90").shared_bytes == 36


@pytest.mark.parametrize(
    ("name", "defines", "message"),
    [
        ("hungry<float>", {"TILE": "oops"}, r'^{file}\(10\): error: identifier "oops"'),
        ("hungry<float>", {"TILE": 10**6}, "^ptxas error.*too much shared data"),
        ("hungry<float>", {"TILES": 3}, "'TILES'. Did you mean 'TILE'"),
        ("hungry<float>", {"IDLE": 3}, "does not use the unknown macro 'IDLE'"),
        ("hungary", {}, "^the kernel's name hungary.*undefined"),
    ],
)
def test_a_compile_error_leads_with_its_cause(file, name, defines, message):
    with pytest.raises(CompileError, match=message.replace("{file}", str(file))):
        CudaProgram(file, name, defines=defines).compile("sm_90")


def test_a_key_follows_the_headers(file):
    before = CudaProgram(file, "other").key
    assert CudaProgram(file, "other").key == before
    file.with_name("sizes.h").write_text("#define TILE 8")
    assert CudaProgram(file, "other").key != before


def test_numbers_take_their_parameters_types():
    given = [("f4", 2), ("f8", np.float32(0.5)), ("u4", -1), ("u1", True), ("u8", np.int32(3))]
    assert [as_parameter(*pair).tobytes() for pair in given] == [
        value.tobytes() for value in (np.float32(2), np.float64(0.5), np.int32(-1), np.True_, np.int64(3))
    ]
    for kind, value in [("u4", 2**32), ("u4", 1.5), ("u8", np.ones(3)), ("V16", np.float32(1))]:
        with pytest.raises((TypeError, ValueError)):
            as_parameter(kind, value)


def test_sources_above_the_kernel_are_hashed_frozen_and_named_in_errors(project):
    project.write("include/lib/inner.h", "#define WIDTH 5")
    project.write("include/lib/outer.h", '#include "inner.h"')
    project.write("include/unused.h", "")
    project.write(
        "src/a.cu",
        """
        #include <lib/outer.h>
        static_assert(N < 3, "too many");
        __global__ void a(int* x) {
            __shared__ int s[WIDTH * N];
            s[x[0]] = 1; __syncthreads(); x[1] = s[x[2]];
        }
        """,
    )
    kernel = project.write(
        "tune/kernels/k.py",
        """
        from kernelsweep import CudaProgram
        def inputs(rng): ...
        def programs(n, name):
            options = ["-I", "../../include"]
            return CudaProgram(f"../../src/{name}.cu", name, defines={"N": n}, options=options)
        def cuda(x, n: int = 1, name: str = "a"): ...
        """,
    )
    names = ["../../include/lib/inner.h", "../../include/lib/outer.h", "../../src/a.cu", "k.py"]
    assert sorted(Source.read(kernel).files) == names
    study = "{kernel: tune/kernels/k.py, grid: {n: [2, 3]}}"
    project.write("study.yaml", f"targets: {{gpu: {{arch: sm_90}}}}\nstudies: {{s: {study}}}")
    output = project.run("build")
    assert "40  a n=2" in output
    assert f'n=3: {project.folder}/src/a.cu(3): error: static assertion failed with "too many"' in output
    project.write("include/lib/inner.h", "#define WIDTH 6")
    assert "48  a n=2" in project.run("build")


def test_the_example_compiles(project):
    project.command("kernelsweep", "init", "--examples")
    output = project.command("kernelsweep", "run", "config/scale_add.yaml", "build")
    rows = [line.split() for line in output.splitlines() if " scale_add<" in line]
    assert len(rows) == 45
    assert all(int(row[0]) > 0 for row in rows)
    assert CudaProgram(ROOT / "examples/kernels/scale_add.cu", "scale_add<4>").compile("sm_80").registers
