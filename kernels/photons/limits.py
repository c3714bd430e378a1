"""The range of the physics, and the sizes that the tables and indices allow."""

import xraylib

LOWEST_EV = 5_000  # A photon that falls below it is absorbed on the spot.
HIGHEST_EV = 800_000  # Where xraylib's tables end.
ELECTRON_EV = 510_998.95
EV_ANGSTROMS = 1e3 * xraylib.KEV2ANGST  # An energy times its wavelength.
# Tries for an electron that a Compton scattering can free. At the smallest angles hardly any can be, and
# the Compton line has to do.
MOST_ELECTRONS = 8

MOST_MATERIALS = 256  # A voxel is one byte.
MOST_VOXELS = 2**31 - 1
LONGEST_SIDE = 2**14  # Voxels. A float32 position still resolves a thousandth of one.
VOXEL_MM = 1e-6, 1e6
MOST_HISTORIES = 10**12  # 64 bits hold one voxel's squared deposits.


def check_energy(kev: float) -> float:
    if not LOWEST_EV <= round(kev * 1e3, 0) <= HIGHEST_EV:
        hint = ". The unit is keV" if LOWEST_EV <= max(kev * 1e6 * (kev < 1), kev) <= HIGHEST_EV else ""
        raise ValueError(
            f"the energy {kev:g} keV is out of range: it must be from {LOWEST_EV // 1000} to "
            f"{HIGHEST_EV // 1000} keV{hint}"
        )
    return kev
