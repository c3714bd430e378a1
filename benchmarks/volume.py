"""The `volume` kernel beside its peers, with a cold cache, every result checked.

    python benchmarks/volume.py cpu
    python benchmarks/volume.py files           from a file to its volume, beside trimesh
    python benchmarks/volume.py gpu [MESH]      needs PyTorch and nvcc

MESH is subdivided to over four million triangles, saved as STL, and read as a user's file would be.
"""

import ctypes
import math
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from common import KNOT, load_kernel, note, subdivided, timing

import kernelsweep
from kernelsweep.device.cores import available_cores

HERE = Path(__file__).parent
FORMATS = {"binary.stl": {}, "text.stl": {"file_type": "stl_ascii"}, "text.obj": {}}
FORMATS |= {"binary.ply": {}, "text.ply": {"encoding": "ascii"}}
volume = load_kernel("volume").module


def expression(t):
    """The same text serves NumPy, CuPy and PyTorch."""
    terms = (
        t[:, 0] * (t[:, 4] * t[:, 8] - t[:, 5] * t[:, 7])
        + t[:, 1] * (t[:, 5] * t[:, 6] - t[:, 3] * t[:, 8])
        + t[:, 2] * (t[:, 3] * t[:, 7] - t[:, 4] * t[:, 6])
    )
    return abs(terms.sum()) / 6


def compare(device, title, mesh, entries):
    """`entries` maps a name to a call, and to the factor from its result to the volume, if it has one."""
    expected = volume.reference(mesh)
    print(f"\n{title}: {mesh.count:,} triangles on {device.name}")
    first = None
    for name, (call, factor) in entries.items():
        if factor and not abs(abs(float(call())) * factor - expected) <= 1e-10 * expected:
            raise SystemExit(f"{name} gave {float(call()) * factor}, not {expected}")
        seconds, timer = timing(device, call)
        first = first or seconds
        if not name.startswith("ours"):
            note(f"{title}, {mesh.count:,} triangles", name, seconds / first, ceiling=not factor)
        rate = mesh.count / seconds / 1e9
        print(f"  {name:<24}{seconds * 1e6:11.1f} µs {rate:7.2f} G/s {seconds / first:7.3f}×  ({timer})")


def on_cpu(_):
    from kernelsweep.device.cpu import Cpu

    cpu = Cpu(available_cores(), threads_are_an_axis=False)
    ceiling = cpu.measure_ceilings()["ceiling_read"]
    for size in (1000, 100_003, 2**21, 10_000_019):
        mesh = volume.inputs(np.random.default_rng(0), "random", size)
        rows = mesh.corners().reshape(-1, 9)
        entries = {"ours": (volume.cpu(mesh).call, 1), "NumPy expression": (partial(expression, rows), 1)}
        compare(cpu, "random", mesh, entries)
        rate = rows.nbytes / timing(cpu, entries["ours"][0])[0]
        note(f"random, {size:,} triangles", "a pure read", rate / ceiling, ceiling=True)


def from_files(folder):
    """The best of three, in a process that has its imports. Both make sure that the mesh is closed."""

    def peer(file):
        mesh = trimesh.load_mesh(file)
        assert mesh.is_volume
        return mesh.volume

    def ours(file):
        return kernelsweep.solve("volume", mesh=file, target="cpu").volume.item()

    for least in 1, 1e6:
        mesh = subdivided(KNOT, least)
        for name, options in FORMATS.items():
            mesh.export(file := folder / name, **options)
            assert math.isclose(ours(file), peer(file), rel_tol=1e-6)
            own, theirs = (
                min(timeit.repeat(partial(each, file), number=1, repeat=3)) for each in (ours, peer)
            )
            case = f"{name}, {len(mesh.faces):,} triangles"
            ratio = note(case, "trimesh", theirs / own)
            print(f"  {case:<36}{own:8.3f} s, trimesh {theirs:8.3f} s{ratio:6.2f}×", flush=True)


def cub(folder):
    import cupy

    library = folder / "cub.so"
    flags = ["-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC"]
    subprocess.run(["nvcc", *flags, HERE / "volume_cub.cu", "-o", library], check=True)
    function = ctypes.CDLL(str(library)).sum_determinants
    pointer = ctypes.c_void_p
    function.argtypes = [pointer, ctypes.c_size_t, pointer, ctypes.c_int, pointer, pointer]
    scratch, out = cupy.empty(2**20, "uint8"), cupy.empty((), "float64")

    def call(rows):
        stream = cupy.cuda.get_current_stream().ptr
        assert not function(scratch.data.ptr, scratch.size, rows.data.ptr, len(rows), out.data.ptr, stream)
        return out

    return call


def compiled(rows, **options):
    """On CuPy's stream, so that it too is timed in a graph, without Python's overhead."""
    import cupy
    import torch

    torch.compiler.reset()
    function, tensor = (
        torch.compile(expression, dynamic=False, options=options),
        torch.as_tensor(rows, device="cuda"),
    )

    def call():
        pointer = cupy.cuda.get_current_stream().ptr
        with torch.cuda.stream(torch.cuda.ExternalStream(pointer) if pointer else None):
            return function(tensor)

    return call


def real_mesh(source, folder):
    subdivided(source, 4e6).export(folder / "real.stl")
    return volume.inputs(None, folder / "real.stl")


def on_gpu(folder, source=KNOT):
    import cupy

    from kernelsweep.device.gpu import Gpu

    gpu, reduce = Gpu(), cub(folder)
    meshes = {
        f"random, 2^{p}": partial(volume.inputs, np.random.default_rng(0), "random", 2**p) for p in (21, 26)
    }
    meshes |= {"random, odd": partial(volume.inputs, np.random.default_rng(0), "random", 300_007)}
    meshes |= {Path(source).name: partial(real_mesh, source, folder)}
    for title, make in meshes.items():
        mesh = make()
        rows = cupy.asarray(mesh.corners().reshape(-1, 9))
        layouts = ("aos", "soa") if mesh.faces is None else ("indexed", "aos")
        entries = {f"ours, {layout}": (volume.cuda(mesh, layout=layout).call, 1) for layout in layouts}
        entries["pure read of the list"] = gpu.reader(rows.view("float32").ravel()), None
        entries["CUB"] = partial(reduce, rows), 1 / 6
        entries["CuPy expression"] = partial(expression, rows), 1
        entries["torch.compile"] = compiled(rows), 1
        entries["torch.compile, tuned"] = compiled(rows, max_autotune=True, coordinate_descent_tuning=True), 1
        compare(gpu, title, mesh, entries)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"gpu": on_gpu, "cpu": on_cpu, "files": from_files}[sys.argv[1]](Path(scratch), *sys.argv[2:])
