"""What the commands print of a study."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.report.words import line, plural


def summary(study: str, told: dict[str, Any], folder: Path) -> Iterator[str]:
    """`told` is a story's summary."""
    yield f"{line(study)}: {told['tally']}"
    # A log keeps each finding on one line, for grep.
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
    for finding in told["findings"]:
        yield textwrap.fill(
            finding, width, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
        )
    yield from (f"  {text}" for text in told.get("mistakes", ()))
    if further := told.get("further"):
        yield f"  {plural(further, 'further finding')}: {(folder / 'findings.md').absolute()}"
    page = folder / "report.html"
    yield (
        f"  Report: {page.absolute()}" if page.exists() else f"  Dataset: {(folder / 'study.nc').absolute()}"
    )
