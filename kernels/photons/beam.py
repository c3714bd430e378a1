"""An isotropic point source, collimated to a rectangular pyramid."""

from dataclasses import dataclass

import numpy as np

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Spectrum:
    energies: np.ndarray  # Whole eV, ascending.
    weights: np.ndarray  # They sum to one.

    @classmethod
    def line(cls, kev: float) -> "Spectrum":
        return cls(np.array([round(kev * 1e3)]), np.ones(1))


@dataclass(frozen=True)
class Beam:
    position: Triple  # mm
    direction: Triple
    half_tangents: tuple[float, float]
    spectrum: Spectrum

    @property
    def frame(self) -> np.ndarray:
        """Unit vectors along the first tangent, the beam, and the second tangent.

        The tangents go with the two axes that the beam is least along, in the order x, y, z.
        """
        along = np.array(self.direction) / np.abs(self.direction).max()
        along /= np.linalg.norm(along)
        main = max((1, 2, 0), key=lambda axis: abs(along[axis]))
        first = np.eye(3)[int(main == 0)]
        first -= (first @ along) * along
        first /= np.linalg.norm(first)
        return np.array([first, along, np.cross(first, along)])

    def meets(self, extent: np.ndarray) -> bool:
        """Whether any ray passes through the box from the origin to `extent`."""
        position, (first, along, second) = np.array(self.position), self.frame
        on_axis = position + max((extent / 2 - position) @ along, 0) * along
        if ((on_axis > 0) & (on_axis < extent)).all():
            return True
        from scipy.optimize import linprog

        # The point of the pyramid that is deepest inside the box, as a sum of the four edges.
        a, b = self.half_tangents
        edges = np.array([along + i * a * first + j * b * second for i in (-1, 1) for j in (-1, 1)]).T
        walls = np.block([[-edges, extent[:, None]], [edges, extent[:, None]]])
        room = np.concatenate([position, extent - position])
        depth = -linprog([0, 0, 0, 0, -1], walls, room, bounds=[(0, None)] * 4 + [(None, None)]).fun
        return bool(depth > 1e-9)
