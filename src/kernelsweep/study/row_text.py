"""A text file's rows of numbers, read a block at a time: by NumPy, or cell by cell where that fails."""

import math
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from kernelsweep.study.row_layout import (
    COMMA_NUMBER,
    COMMENT,
    NUMBER,
    Columns,
    Layout,
    first_row,
    has_run,
    layout_of,
    listed,
    names_all,
    split,
)

_BLOCK = 2**17  # Characters. The first row must be in the first block.
_LONGEST_LINE = 10_000
_BYTES_A_ROW = 1000  # With `most_rows`, it bounds the file.
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_PLAIN = str.maketrans("dD−,", "ee-.")


class _DecimalCommas(Exception):
    """A cell shows that the file has them."""


def read_text(path: Path, columns: Columns, most_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The values, and each row's line. A `ValueError` says what is wrong."""
    if path.stat().st_size > 2**20 + _BYTES_A_ROW * most_rows:
        raise ValueError(f"it is too large for the limit of {most_rows:,} rows. Give fewer")
    try:
        return _read(path, columns, most_rows, commas=False)
    except _DecimalCommas:
        return _read(path, columns, most_rows, commas=True)


def has_room(path: Path, needed: Columns, widest: Columns) -> bool:
    """Whether a heading names the `widest` columns; or the first row has them, with nothing above it."""
    _, head = next(_blocks(path), (1, []))
    if (start := first_row(head, needed)) is None:
        return False
    if headings := [line for line in head[:start] if names_all(line, needed)]:
        return any(names_all(line, widest) for line in headings)
    if any(COMMENT.sub("", line).strip() for line in head[:start]):
        return False  # Under unknown headings, the last column could be anything.
    return has_run(COMMENT.sub("", head[start]), len(widest.patterns))


def _read(path: Path, columns: Columns, most_rows: int, commas: bool) -> tuple[np.ndarray, np.ndarray]:
    values, places = [np.empty((0, len(columns.patterns)))], [np.empty(0, np.int64)]
    blocks = _blocks(path)
    _, head = next(blocks, (1, []))
    if (start := first_row(head, columns)) is None:
        if next(blocks, None):
            raise ValueError(f"its first {len(head):,} lines hold no numbers. Shorten what is above the rows")
        return values[0], places[0]
    layout = layout_of(head[:start], COMMENT.sub("", head[start]), columns)
    counting = ",".join(map(str, range(len(columns.patterns))))
    if start == 0 and head[0] == counting and "." in "".join(head[1:2]):
        raise ValueError(
            f"line 1 may be a row or pandas' column numbers. Head the columns {', '.join(columns.patterns)}"
        )
    count = 0
    for number, block in chain([(start + 1, head[start:])], blocks):
        bare = [COMMENT.sub("", line) if "#" in line else line for line in block]
        kept = [at for at, line in enumerate(bare) if line.strip(' \t\f\xa0,;"')]
        if (count := count + len(kept)) > most_rows:
            raise ValueError(f"it is over the limit of {most_rows:,} rows. Give fewer")
        if kept:
            lines = [bare[at] for at in kept]
            places.append(number + np.array(kept))
            quick = _at_once(lines, layout, commas)
            values.append(_by_cell(lines, places[-1], layout, commas, columns) if quick is None else quick)
    return np.concatenate(values), np.concatenate(places)


def _blocks(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Whole lines, with the number of the first."""
    number = 1
    with path.open(encoding="utf-8-sig") as stream:
        while text := stream.read(_BLOCK) + stream.readline(_LONGEST_LINE + 1):
            if "\0" in text:
                raise ValueError("it is not UTF-8 text: save it as such, or as a .npy file")
            lines = text.removesuffix("\n").split("\n")
            if len(longest := max(lines, key=len)) > _LONGEST_LINE:
                raise ValueError(
                    f"line {number + lines.index(longest)} has over {_LONGEST_LINE:,} characters. "
                    "Write each row on a line of its own"
                )
            yield number, lines
            number += len(lines)


def _at_once(lines: list[str], layout: Layout, commas: bool) -> np.ndarray | None:
    """What `_by_cell` would give, or None if these lines need it."""
    cells = len(split(lines[0], layout.separator))
    if cells < max(layout.headed, max(layout.positions) + 1) or (commas and layout.separator == ","):
        return None
    text = "\n".join(lines).replace("D", "e").replace("d", "e")
    text = text.replace(".", "?").replace(",", ".") if commas else text
    fields = [(str(at), "f8" if at in layout.positions else "U1") for at in range(cells)]
    try:
        table = np.loadtxt(
            text.split("\n"), fields, comments=None, delimiter=layout.separator, quotechar='"', ndmin=1
        )
    except ValueError:
        return None
    values = np.column_stack([table[str(at)] for at in layout.positions])
    stray = any((table[str(at)] != "").any() for at in layout.blanks(cells))
    return values if len(values) == len(lines) and not stray and np.isfinite(values).all() else None


def _by_cell(
    lines: list[str], places: np.ndarray, layout: Layout, commas: bool, columns: Columns
) -> np.ndarray:
    rows, faults = [], []
    for number, line in zip(places, lines, strict=True):
        try:
            rows.append(_row(line, layout, commas))
        except ValueError as error:
            faults.append((number, f"line {number} is not {columns.row}: {line.strip()[:80]!r}. {error}"))
    if faults:
        others = [number for number, _ in faults[1:]]
        raise ValueError(faults[0][1] + (f". See also {listed('line', others)}" if others else ""))
    return np.array(rows)


def _row(line: str, layout: Layout, commas: bool) -> list[float]:
    cells = split(line, layout.separator)
    if len(cells) < (needed := max(layout.headed, max(layout.positions) + 1)):
        raise ValueError(f"It has {len(cells)} of {needed} cells: fill it in, or start a comment with #")
    if any(cells[at] for at in layout.blanks(len(cells))):
        raise ValueError(
            "It has too many cells: remove the others, give each column a heading, or start a comment with #"
        )
    return [_number(cells[at], layout, commas) for at in layout.positions]


def _number(cell: str, layout: Layout, commas: bool) -> float:
    if COMMA_NUMBER.fullmatch(cell):
        # Between semicolons, a comma is a decimal one. Anywhere else it might mark thousands.
        if not commas and layout.separator != ";" and _THOUSANDS.fullmatch(cell):
            raise ValueError(f"The comma in {cell} may mark thousands or decimals: drop it, or write a point")
        if not commas:
            raise _DecimalCommas
    elif not NUMBER.fullmatch(cell):
        cause = f"{cell[:30]!r} is no finite number" if cell else "A cell is empty"
        raise ValueError(f"{cause}: write a plain one, such as 1250.5, or start a comment with #")
    elif commas and "." in cell:
        raise ValueError(f"{cell} has a point, but other numbers have decimal commas: use one mark for all")
    if not math.isfinite(value := float(cell.translate(_PLAIN))):
        raise ValueError(f"{cell[:30]} is too large for a float64: correct it")
    return value
