"""Force and torque on point dipoles with open boundaries, by fmm3dpy 2.1.0 and by jaxfmm 0.6.0.

A solver takes rows of x, y, z, mx, my, mz, and gives a call that returns (force, torque) in their order.
"""

import os

import numpy as np

PAIRS_PER_BATCH = 2**27  # Bounds the memory of jaxfmm's near field, should XLA not fuse it.


def fmm3dpy_settings():
    """Its error falls in steps. `eps` also sets its leaf size, so 1e-2 is slower than 4e-3."""
    return [{"eps": eps} for eps in (4e-3, 4e-4, 1e-4)]


def fmm3dpy_solver(particles, eps):
    """Native dipole sources and second derivatives, in float64. Each call builds the tree."""
    import fmm3dpy

    position, dipole = np.asfortranarray(particles[:, :3].T), np.asfortranarray(particles[:, 3:].T)
    strength = 4 * np.pi * dipole  # Its kernel is 1 / (4 pi r).
    symmetric = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])  # Its order is xx, yy, zz, xy, xz, yz.

    def solve():
        out = fmm3dpy.lfmm3d(eps=eps, sources=position, dipvec=strength, pg=3)
        if out.ier:
            raise RuntimeError(f"fmm3dpy failed with code {out.ier}")
        return -np.einsum("abn,bn->na", out.hess[symmetric], dipole), np.cross(out.grad.T, dipole.T)

    return solve


def jaxfmm_settings():
    """Two orders of expansion close to the loose errors, and two close to the tight."""
    return [{"p": p} for p in (5, 6, 9, 10)]


def jaxfmm_solver(particles, p, leaf_size=96):
    """jaxfmm's cubic engine in float32, extended to dipoles. The tree and its lists are outside the call.

    jaxfmm takes only charges and gives no gradient of the field. So the far field is its own stages, with
    its closed-form derivative of the basis applied before and after one sweep. The near field is not its
    code: it is the dipole formula in JAX over its near list, one pass where autodiff would need several.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Leaves memory for CuPy.
    import jax
    import jax.numpy as jnp
    from jaxfmm.util import join_static, split_static

    position = particles[:, :3] - particles[:, :3].mean(0)
    static, arrays = split_static(jaxfmm_tree(position, p, leaf_size))
    rows = np.hstack([position, particles[:, 3:]]).astype("float32")
    columns, arrays = jax.device_put((rows.T, arrays), jax.devices()[0])

    @jax.jit
    def solve(columns, arrays):
        tree = join_static(static, arrays)
        padded = jnp.pad(columns, ((0, 0), (0, 1)))  # Empty slots point at a null dipole.
        with jax.default_matmul_precision("highest"):
            far_force, far_field = jaxfmm_far(padded, tree, p)
        near_force, near_field = jaxfmm_near(padded, tree)
        return far_force + near_force, jnp.cross(columns[3:].T, far_field + near_field)

    return lambda: jax.block_until_ready(solve(columns, arrays))


def table(row, value, fill):
    """The values of each of the sorted rows, padded to one width, and the flat place of each value."""
    count = np.bincount(row)
    column = np.arange(len(row)) - (np.cumsum(count) - count)[row]
    out = np.full((len(count), count.max()), fill, "int32")
    out[row, column] = value
    return out, (row * out.shape[1] + column).astype("int32")


def jaxfmm_tree(position, p, leaf_size):
    """The far sweep's operators, and for each leaf its own particles and those near it."""
    import jax
    from jaxfmm.trees import assign_particles, build_fmm_tree_auto
    from jaxfmm.uniform.block import far_setup, near_box_pairs

    n = len(position)
    with jax.enable_x64():
        built, _, depth, _ = build_fmm_tree_auto(position, N_max=leaf_size)
        code, _, level, count, is_leaf, order, _, extent, corner = built[:9]
        box = np.asarray(assign_particles(order, code, level, count, is_leaf, depth)[0])
        used = np.flatnonzero(np.asarray(level) > 0)
        code, level, is_leaf = (np.asarray(each)[used] for each in (code, level, is_leaf))
        boxes = {"m_id": code, "lvls": level, "is_leaf": is_leaf}
        far = far_setup(boxes | {"max_depth": depth, "domain_extent": extent, "pmin": corner}, p)
        leaves, leaf = np.unique(np.searchsorted(used, box), return_inverse=True)
        target, source = np.searchsorted(leaves, near_box_pairs(code, level, leaves, leaves)[0]).T

    by_leaf = np.argsort(leaf, kind="stable")
    own, place = table(leaf[by_leaf], by_leaf, n)
    sources = own[source]
    near, _ = table(np.repeat(target, (sources < n).sum(1)), sources[sources < n], n)
    slot = place[np.argsort(by_leaf)]
    return {"far": far, "leaves": leaves.astype("int32"), "own": own, "near": near, "slot": slot}


def jaxfmm_far(padded, tree, p):
    """Force and field from beyond the near list."""
    import jax.numpy as jnp
    from jaxfmm.flex import eval_local, get_initial_mpls
    from jaxfmm.kernels.laplace import regular_grad_matrix
    from jaxfmm.uniform.block import far_sweep

    far, leaves, own = tree["far"], tree["leaves"], padded[:, tree["own"]]
    points, centres = jnp.moveaxis(own[:3], 0, -1), far["cen"][leaves]
    derivatives = regular_grad_matrix(p).astype("float32")
    moments = sum(get_initial_mpls(points, own[3 + a], centres, p - 1) @ derivatives[a] for a in range(3))
    multipoles = jnp.zeros((len(far["cen"]), moments.shape[1]), "float32").at[leaves].set(moments)
    local = 4 * np.pi * far_sweep(multipoles, far)[1][leaves]

    def field(expansion, order):
        return eval_local(expansion, points, tree["slot"], centres, order, field=True)

    force = sum(padded[3 + a, :-1, None] * field(local @ derivatives[a].T, p - 1) for a in range(3))
    return force, field(local, p)


def jaxfmm_near(padded, tree):
    """Force and field from the near list, as one reduction with six results, which XLA can fuse."""
    import jax
    import jax.numpy as jnp

    def dot(a, b):
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

    def add(a, b):
        return tuple(x + y for x, y in zip(a, b, strict=True))

    def one_leaf(indices):
        own, near = jax.lax.optimization_barrier([[column[each] for column in padded] for each in indices])
        own, near = [each[:, None] for each in own], [each[None, :] for each in near]
        r, mi, mj = [own[a] - near[a] for a in range(3)], own[3:], near[3:]
        r2, ri, rj = dot(r, r), dot(r, mi), dot(r, mj)
        w = jnp.where(r2 > 0, jax.lax.rsqrt(r2), 0)
        w2 = w * w
        w3 = w2 * w
        w5 = 3 * w2 * w3
        radial = dot(mi, mj) - 5 * w2 * ri * rj
        force = [w5 * (radial * r[a] + rj * mi[a] + ri * mj[a]) for a in range(3)]
        field = [w5 * rj * r[a] - w3 * mj[a] for a in range(3)]
        return jax.lax.reduce((*force, *field), (np.float32(0),) * 6, add, [1])

    own, near = tree["own"], tree["near"]
    batch = np.clip(PAIRS_PER_BATCH // (own.shape[1] * near.shape[1]), 1, len(own))
    sums = jax.lax.map(one_leaf, (own, near), batch_size=int(batch))
    out = jnp.stack([each.ravel()[tree["slot"]] for each in sums], 1)
    return out[:, :3], out[:, 3:]
