"""The totals of a run. The first four cover every history; the audit covers an even sample of them.

The audit lets a check see what a dose hides, such as Doppler broadening, at almost no cost.
"""

from typing import NamedTuple

import numpy as np


class Ledger(NamedTuple):
    histories: int
    emitted: int  # eV
    escaped: int  # eV
    unscattered: int
    audited: int
    absorptions: int
    rayleighs: int
    comptons: int
    rayleigh_turns: int  # The sum of 1 - cos θ, in units of TURN.
    compton_turns: int
    doppler_shifts: int  # The sum of the distances from the Compton line, in eV.

    @property
    def deposited(self) -> int:
        return self.emitted - self.escaped


TURN = 2.0**-24
SUMS = 4
HISTORIES, EMITTED, ESCAPED_ENERGY, UNSCATTERED = range(SUMS)
AUDITS, EVENTS, TURNS, SHIFTS = map(
    Ledger._fields.index, ("audited", "absorptions", "rayleigh_turns", "doppler_shifts")
)

# Threads spread their additions over copies, each in its own cache line.
COPIES, WIDTH = 64, 16


def total(copies: np.ndarray) -> Ledger:
    return Ledger(*map(int, copies.reshape(COPIES, WIDTH).sum(axis=0)[: len(Ledger._fields)]))
