import numpy as np
import pytest
from helpers import load_built_in
from hypothesis import given
from hypothesis import strategies as st

import kernelsweep

MASK = np.random.default_rng(0).random((3, 4, 5)) < 0.3


def refusal(**axes):
    with pytest.raises(kernelsweep.KernelsweepError) as caught:
        kernelsweep.solve("lbm", target="cpu", **axes)
    return str(caught.value)


@pytest.mark.parametrize(
    ("axes", "reason"),
    [
        ({"size": 16, "reynolds": 1e7}, "cannot be stable"),
        ({"size": 16, "reynolds": 2e4, "flow": "cavity"}, "whose limit is 16,000"),
        ({"boundary": "open"}, "open faces cannot be stable"),
        ({"flow": "shear_wave", "reynolds": 1, "speed": 0.05}, "no longer a fluid"),
        ({"speed": 0.6}, "at most 0.3"),
        ({"reynolds": 0}, "at least 1e-06"),
        ({"collision": "bgk", "storage": "moments"}, "needs the regularised collision"),
        ({"flow": "cavity", "boundary": "inflow"}, "needs flow=channel"),
        ({"flow": "cavity", "boundary": "open"}, "a wall on every face"),
        ({"size": "8x8"}, "3 integers"),
        ({"size": "8x0x8"}, "at least 1"),
        ({"size": "300x300x4", "block_shape": "200x200"}, "with its halo"),
    ],
)
def test_settings_are_refused_with_their_reason(axes, reason):
    assert reason in refusal(**axes)


@pytest.mark.parametrize(
    "saved",
    [MASK, MASK.astype("uint8") * 255, MASK.astype(">f8"), np.asfortranarray(MASK), MASK * np.arange(1, 6)],
)
def test_masks_as_people_save_them(tmp_path, saved):
    np.save(tmp_path / "mask.npy", saved)
    flow = load_built_in("lbm").inputs(None, obstacle=tmp_path / "mask.npy")
    assert flow.size == (5, 4, 3)
    assert (flow.obstacle.cells == MASK).all()


def test_a_flat_mask_holds_for_every_z():
    lbm = load_built_in("lbm")
    assert lbm.inputs(None, obstacle=MASK[0]).size == (5, 4, 1)
    assert (lbm.inputs(None, size=(5, 4, 7), obstacle=MASK[0]).obstacle.cells == [MASK[0]] * 7).all()


@pytest.mark.parametrize(
    ("saved", "reason"),
    [
        (MASK.T, "a size is x, y, z and a mask is (z, y, x)"),
        (MASK.ravel(), "has the shape (60,)"),
        (MASK - 0.5, "at [0, 0, 0]"),
        (np.where(MASK, np.nan, 0), "holds nan"),
        (MASK.astype(int) * 2 - 1, "holds -1"),
        (MASK | True, "leaves no fluid"),
        (MASK.astype(str), "booleans or whole numbers"),
        (MASK.astype(object), "not a whole .npy file"),
    ],
)
def test_unclear_masks_are_refused(tmp_path, saved, reason):
    np.save(tmp_path / "mask.npy", saved)
    assert reason in refusal(obstacle=tmp_path / "mask.npy", size="5x4x3")


@pytest.mark.parametrize("length", [0, 5, 40, 150])
def test_a_truncated_mask_is_refused(tmp_path, length):
    np.save(path := tmp_path / "mask.npy", MASK)
    path.write_bytes(path.read_bytes()[:length])
    assert "mask.npy is not a whole .npy file" in refusal(obstacle=path)


@given(
    st.tuples(*[st.integers(1, 70)] * 3),
    st.tuples(*[st.integers(1, 40)] * 2),
    st.integers(1, 140),
    st.integers(0, 63),
)
def test_tasks_cover_each_cell_once(size, tile, workers, closed):
    lbm = load_built_in("lbm")
    __import__(f"{lbm.__name__}.tiles")
    covered = np.zeros(size, int)
    for x, y, first, last in lbm.tiles.tasks(lbm.storage.Grid(*size, 0, 0, closed), tile, workers, 2):
        assert first < last
        covered[x : x + tile[0], y : y + tile[1], first:last] += 1
    assert (covered == 1).all()
