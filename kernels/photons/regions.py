"""Cuts the grid into boxes, each with its own majorant, so that a little metal slows only its own box.

A photon pays one step for each face that it crosses, and one for each collision with the majorant. For an
even flux, a box thus costs a quarter of its surface plus its volume times its majorant. A k-d tree
minimises the sum.
"""

import heapq
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from .beam import Triple

# How a box is crossed: with one material's own cross section, by Woodcock's method, or voxel by voxel.
UNIFORM, MIXED, VOXELWISE = range(3)

_CELLS_A_SIDE = 64
_MOST_CUTS = 1500
_NEARLY = 0.75


@dataclass(frozen=True)
class Regions:
    """A box is eight words: its low corner as float32, its top material, its high corner, and its mode."""

    boxes: np.ndarray
    of_cell: np.ndarray  # On (z, y, x).
    shifts: tuple[int, ...]  # From a voxel's x, y and z to its cell's.


@dataclass
class _Node:
    cells: tuple[slice, ...]
    cost: float
    halves: list["_Node"] = field(default_factory=list)

    def leaves(self) -> tuple[float, list[tuple[slice, ...]]]:
        """The cheapest way to cover the node, and its cost. A cut may pay only after further ones."""
        parts = [half.leaves() for half in self.halves]
        if parts and (cost := parts[0][0] + parts[1][0]) < self.cost:
            return cost, parts[0][1] + parts[1][1]
        return self.cost, [self.cells]


def cut_up(voxels: np.ndarray, voxel_size: Triple, attenuation: np.ndarray) -> Regions:
    """`voxels` number the materials in the order of `attenuation`, which ascends and is in 1/mm."""
    shifts = [((side - 1) // _CELLS_A_SIDE).bit_length() for side in voxels.shape]
    top, bottom = (_by_cell(extreme, voxels, shifts) for extreme in (np.maximum, np.minimum))
    faces = [np.append(np.arange(0, n, 1 << shift), n) for n, shift in zip(voxels.shape, shifts, strict=True)]
    crossings = sum(0.5 / size for size in voxel_size)  # Of voxels' faces, for each mm of path.
    planes = [each * size for each, size in zip(faces, voxel_size[::-1], strict=True)]
    steps = np.minimum(attenuation[top], crossings)
    _, leaves = _tree(steps, planes).leaves()

    boxes, of_cell = np.zeros((len(leaves), 2, 4), np.uint32), np.empty(top.shape, np.uint16)
    for number, (box, own) in enumerate(zip(boxes, leaves, strict=True)):
        cells = _grown(own, steps) if steps[own].max() < crossings else own
        corners = [(each[part.start], each[part.stop]) for each, part in zip(faces, cells, strict=True)]
        box[:, :3] = np.array(corners[::-1], np.float32).T.view(np.uint32)
        densest = top[cells].max()
        mixed = VOXELWISE if attenuation[densest] > crossings else MIXED
        box[:, 3] = densest, UNIFORM if bottom[cells].min() == densest else mixed
        of_cell[own] = number
    return Regions(boxes.reshape(-1, 8), of_cell, tuple(shifts[::-1]))


def _grown(cells: tuple[slice, ...], steps: np.ndarray) -> tuple[slice, ...]:
    """Boxes may overlap. One that spreads over what is nearly as dense has fewer photons reach a face."""
    most = steps[cells].max()
    for axis, part in enumerate(cells):
        layers = np.moveaxis(steps[(*cells[:axis], slice(None), *cells[axis + 1 :])], axis, 0)
        stops = np.flatnonzero((layers.max(axis=(1, 2)) > most) | (layers.mean(axis=(1, 2)) < _NEARLY * most))
        start = stops[stops < part.start].max(initial=-1) + 1
        stop = stops[stops >= part.stop].min(initial=len(layers))
        cells = (*cells[:axis], slice(start, stop), *cells[axis + 1 :])
    return cells


def _by_cell(extreme: np.ufunc, voxels: np.ndarray, shifts: list[int]) -> np.ndarray:
    for shift in shifts:
        layers = [voxels[start : start + (1 << shift)] for start in range(0, len(voxels), 1 << shift)]
        voxels = np.stack([extreme.reduce(layer) for layer in layers], axis=-1)
    return voxels


def _tree(steps: np.ndarray, planes: list[np.ndarray]) -> _Node:
    """`steps` are each cell's for a mm of path. The box that wastes the most of them is cut first."""
    volumes = np.einsum("i,j,k->ijk", *map(np.diff, planes))
    needed, order = steps * volumes, count()
    waiting: list[tuple[float, int, _Node]] = []

    def sides(cells: tuple[slice, ...]) -> np.ndarray:
        return np.array(
            [each[part.stop] - each[part.start] for each, part in zip(planes, cells, strict=True)]
        )

    def node(cells: tuple[slice, ...]) -> _Node:
        volume = (lengths := sides(cells)).prod()
        collisions, sections = volume * steps[cells].max(), volume / lengths
        made = _Node(cells, collisions + sections.sum() / 2)
        if (waste := collisions - needed[cells].sum()) > sections.min() / 2 and steps[cells].size > 1:
            heapq.heappush(waiting, (-waste, next(order), made))
        return made

    root = node(tuple(slice(0, side) for side in steps.shape))
    for _ in range(_MOST_CUTS):
        if not waiting:
            break
        parent = heapq.heappop(waiting)[-1]
        cells = parent.cells
        own = [each[part.start : part.stop + 1] for each, part in zip(planes, cells, strict=True)]
        axis, after = _best_cut(steps[cells], own)
        start, stop = cells[axis].start, cells[axis].stop
        parts = slice(start, start + after), slice(start + after, stop)
        parent.halves = [node((*cells[:axis], part, *cells[axis + 1 :])) for part in parts]
    return root


def _best_cut(steps: np.ndarray, planes: list[np.ndarray]) -> tuple[int, int]:
    """An axis, and the count of cells before the cut. Where no one cut pays, it halves the longest side."""
    lengths = np.array([each[-1] - each[0] for each in planes])
    longest = int(np.argmax(lengths * (np.array(steps.shape) > 1)))
    best = 0.0, longest, steps.shape[longest] // 2
    for axis in np.flatnonzero(np.array(steps.shape) > 1):
        layers = steps.max(axis=tuple(other for other in range(3) if other != axis))
        before, after = np.maximum.accumulate(layers)[:-1], np.maximum.accumulate(layers[::-1])[-2::-1]
        depth, most = planes[axis][1:-1] - planes[axis][0], layers.max()
        saved = (most - before) * depth + (most - after) * (lengths[axis] - depth) - 0.5
        gains = saved * lengths.prod() / lengths[axis]
        best = max(best, (gains.max(), int(axis), int(gains.argmax()) + 1))
    return best[1:]
