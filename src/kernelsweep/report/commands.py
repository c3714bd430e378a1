"""What `kernelsweep report` and `kernelsweep compare` do."""

import math
import sys
from pathlib import Path

from kernelsweep.analysis.comparison import REGRESSIONS, compare
from kernelsweep.analysis.results import Results
from kernelsweep.errors import KernelsweepError
from kernelsweep.report import terminal
from kernelsweep.report.changes import describe
from kernelsweep.store import dataset

REGRESSED, NOT_COMPARED = 1, 2


def report(path: Path, folder: Path | None) -> None:
    from kernelsweep.report.findings import tell
    from kernelsweep.report.outputs import write_answers
    from kernelsweep.report.page import write_report

    file = dataset.file_of(path)
    results, folder = _load(file), folder or file.parent
    story = tell(results)
    try:
        write_answers(results, story, folder)
        write_report(results, story, folder / "report.html")
    except OSError as error:
        raise KernelsweepError(
            f"cannot write to {folder}: {error.strerror}. Give another folder with -o"
        ) from None
    print(*terminal.summary(results.name, story.summary(), folder), sep="\n")


def compare_paths(old: Path, new: Path, threshold: str, everything: bool) -> int:
    """Prints the comparison of two studies, or of each study under two tags. Gives the exit status."""
    studies = sorted(old.glob("*/study.nc")) if not dataset.file_of(old).exists() else []
    pairs = [(file, new / file.parent.name / file.name) for file in studies] or [
        (dataset.file_of(old), dataset.file_of(new))
    ]
    outcomes = set()
    for before, after in pairs:
        name = f"{before.parent.name}: " if studies and new.exists() else ""
        if name and not after.exists():
            print(f"{name}missing, as there is no {after}\n")
            outcomes.add(REGRESSED)
            continue
        try:
            share = _share(threshold)
            _require(new)
            both = _load(before), _load(after)
            changes = compare(*both, share)
        except KernelsweepError as error:
            print(f"error: {name}{error}", file=sys.stderr)
            outcomes.add(NOT_COMPARED)
            continue
        print(*describe(*both, changes, share, everything), sep="\n", end="\n\n" if studies else "\n")
        outcomes |= {REGRESSED for change in changes if change.verdict in REGRESSIONS}
    return min(outcomes, default=0)


def _share(written: str) -> float:
    try:
        number = float(written.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise KernelsweepError(f"--threshold: expected a share such as 5% or 0.05, not {written!r}")
    return number / 100 if "%" in written or number >= 1 else number


def _require(path: Path) -> None:
    if not path.exists():
        raise KernelsweepError(f"there is no {path}")


def _load(file: Path) -> Results:
    _require(file)
    study = dataset.read_lean(file)
    if "study" not in study.attrs:
        raise KernelsweepError(f"{file} holds one job's points: give the study's study.nc")
    return Results(study)
