"""lbmpy's float32 D3Q19 BGK kernels, with rows aligned and sizes compiled in. Needs lbmpy 2.1.1."""

import numpy as np
import pystencils as ps
from lbmpy import LBMConfig, LBMOptimisation, LBStencil, Method, Stencil, create_lb_update_rule
from lbmpy.advanced_streaming import Timestep

ALIGNMENT = 32  # Floats.


def populations(xp, size):
    """With a ghost layer, indexed [x, y, z, direction], and slightly perturbed."""
    nx, ny, nz = (n + 2 for n in size)
    shape = 19, nz, ny, -(-nx // ALIGNMENT) * ALIGNMENT
    room = xp.empty(np.prod(shape) + ALIGNMENT, "float32")
    address = room.ctypes.data if xp is np else room.data.ptr
    array = room[-(address // 4 + 1) % ALIGNMENT :][: np.prod(shape)].reshape(shape)[..., :nx]
    array[...] = xp.asarray(np.random.default_rng(0).uniform(-1e-4, 1e-4, (19, 1, ny, nx)).astype("float32"))
    return array.T


def kernel(array, config, periodic=False, **method):
    src, dst = (ps.Field.create_from_numpy_array(name, array, 1) for name in ("src", "dst"))
    physics = LBMConfig(
        LBStencil(Stencil.D3Q19), Method.SRT, relaxation_rate=1.8, compressible=True, **method
    )
    fields = {"symbolic_field": src, "symbolic_temporary_field": dst}
    options = LBMOptimisation(cse_global=True, builtin_periodicity=(periodic,) * 3, **fields)
    return ps.create_kernel(create_lb_update_rule(lbm_config=physics, lbm_optimisation=options), config)


def on_gpu(size, blocks=((256, 2, 1), (128, 1, 1))):
    """For each block, a call that makes two steps of a periodic box."""
    import cupy

    a, b = populations(cupy, size), populations(cupy, size)
    for block in blocks:
        config = ps.CreateKernelConfig(target=ps.Target.CUDA, default_dtype="float32", ghost_layers=1)
        config.gpu.default_block_size = block
        step = kernel(a, config, periodic=True).compile()
        yield "x".join(map(str, block)), lambda step=step: (step(src=a, dst=b), step(src=b, dst=a))
    assert cupy.isfinite(a[size[0] // 2]).all()


def on_cpu(size):
    """Calls that make two steps, threaded and vectorised. They are spared the copying of ghost layers."""
    a, b = populations(np, size), populations(np, size)

    def compiled(bypass_cache=False, **method):
        config = ps.CreateKernelConfig(target=ps.Target.auto_cpu(), default_dtype="float32", ghost_layers=1)
        config.cpu.openmp.enable = True
        vectors = config.cpu.vectorize
        vectors.enable = vectors.assume_inner_stride_one = True
        vectors.assume_aligned = vectors.use_nontemporal_stores = bypass_cache
        return kernel(a, config, **method).compile()

    for name, step in (("pull", compiled()), ("pull, non-temporal", compiled(bypass_cache=True))):
        yield name, lambda step=step: (step(src=a, dst=b), step(src=b, dst=a))
    even, odd = (compiled(streaming_pattern="aa", timestep=each) for each in (Timestep.EVEN, Timestep.ODD))
    yield "in place (AA)", lambda: (even(src=a), odd(src=a))
    assert np.isfinite(a[size[0] // 2]).all()
