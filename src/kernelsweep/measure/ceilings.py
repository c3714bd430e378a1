"""Each device model's ceilings, measured once and kept in a folder."""

import re
from pathlib import Path

from kernelsweep.device.base import Device
from kernelsweep.files import read_json, write_json


def ceilings(device: Device, folder: Path) -> dict[str, float]:
    """Measured once for each device model, and for each count of a CPU's threads."""
    name = f"{device.name} {getattr(device, 'threads', '')}".strip()
    if not stored_ceilings(name, folder):
        write_json(_file(name, folder), device.measure_ceilings(), indent=2)
        device.release_memory()
    return stored_ceilings(name, folder)


def forget_ceilings(folder: Path, since: float) -> None:
    """Those from a time when the device was not to be trusted."""
    for path in folder.glob("*.json"):
        if path.stat().st_mtime >= since:
            path.unlink(missing_ok=True)


def stored_ceilings(name: str, folder: Path) -> dict[str, float]:
    try:
        return dict(read_json(_file(name, folder)))
    except (FileNotFoundError, ValueError):
        return {}


def _file(name: str, folder: Path) -> Path:
    return folder / (re.sub(r"\W+", "-", name) + ".json")
