"""The records that a `retry` has given up. Until newer ones are stored, their points are pending."""

from collections.abc import Mapping
from pathlib import Path

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import read_json, write_json
from kernelsweep.study.leaders import Stored

FILE = "retry.json"


def read(store: Path) -> dict[str, int]:
    """For each point, the moment of the last such record."""
    try:
        return dict(read_json(store / FILE))
    except FileNotFoundError:
        return {}
    except ValueError:
        raise KernelsweepError(f"{store / FILE} is damaged. Delete it, and repeat the last `retry`") from None


def add(store: Path, moments: Mapping[str, int]) -> None:
    if moments:
        write_json(store / FILE, read(store) | dict(moments))


def without(stored: dict[str, Stored], moments: Mapping[str, int]) -> dict[str, Stored]:
    return (
        {key: each for key, each in stored.items() if each.moment > moments.get(key, -1)}
        if moments
        else stored
    )
