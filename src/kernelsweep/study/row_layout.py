"""Where a text's rows of numbers start, what separates their cells, and which cell is which column."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

NUMBER = re.compile(r"[-+−]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eEdD][-+−]?[0-9]+)?")
COMMA_NUMBER = re.compile(r"[-+−]?[0-9]*,[0-9]+([eEdD][-+−]?[0-9]+)?")
# A spreadsheet's error value, or its cell that is too narrow, starts no comment.
_ERROR_VALUE = r"#(?:N/?[ADV]|[A-ZÀ-Ü¡¿/0_]+[!?])(?![^\s,;\"])|#{3,}(?=[,;\t]+[-+\d#])"
COMMENT = re.compile(rf'(?m)(?:^")?(?<!#)(?!{_ERROR_VALUE})#.*')
# What a number becomes by a typo or a failed formula. A date, a time or a unit is none.
_NUMBER_LIKE = re.compile(r"(?i)[^\w\[]*\d(?!\d*(:\d|[-/.]\d+[-/.]\d|/\D))|#|[-+]?(nan?|n/a|inf(inity)?)$")
_WORD = re.compile(r'[^\s,;"]+')
_SPACED_CELL = re.compile(r'"[^"]*"|\S+')
_SPACED_HEADING = re.compile(r'"[^"]*"|[^\s\[(]+(?:\s*[\[(][^\])]*[\])]|\s+/\s+\S+)?')


@dataclass(frozen=True)
class Columns:
    patterns: Mapping[str, str]
    row: str  # What a message calls one row.
    loose: bool

    def named(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """The headings that mean each column. `x [nm]` means x, and so does `x_nm` if nothing better does."""
        found: dict[str, list[int]] = {}
        for unit in (r"(\s*[\[(/].*)?", r"[ _].*"):
            taken = {at for places in found.values() for at in places}
            for name, pattern in self.patterns.items():
                means = re.compile(f"(?:{pattern}){unit}", re.IGNORECASE).fullmatch
                if places := [at for at, text in enumerate(headings) if at not in taken and means(text)]:
                    found.setdefault(name, places)
        return found

    def positions(self, headings: Sequence[str]) -> list[int]:
        found = self.named(headings)
        taken = [at for places in found.values() for at in places]
        left = [at for at, text in enumerate(headings) if text and at not in taken]
        missing = [name for name in self.patterns if name not in found]
        fix = f"Head the columns {', '.join(self.patterns)}, in any order"
        if missing and not (self.loose and len(missing) == len(left) == 1):
            raise ValueError(f"the heading does not name {', '.join(missing)}. {fix}")
        if twice := [name for name, at in found.items() if len(at) > 1 or taken.count(at[0]) > 1]:
            raise ValueError(f"the heading has more than one reading for {', '.join(twice)}. {fix}")
        return [found.get(name, left)[0] for name in self.patterns]


@dataclass(frozen=True)
class Layout:
    separator: str | None  # None is any white space.
    positions: Sequence[int]  # Of the wanted columns.
    headed: int = 0  # How many cells are under a heading. Any other cell that is not wanted must be empty.

    def blanks(self, cells: int) -> list[int]:
        return [at for at in range(self.headed, cells) if at not in self.positions]


def listed(noun: str, numbers: Sequence[int] | np.ndarray) -> str:
    words = [str(number) for number in numbers[:6]] + [f"{len(numbers) - 6:,} more"] * (len(numbers) > 6)
    return f"{noun}s {', '.join(words[:-1])} and {words[-1]}" if words[1:] else " ".join([noun, *words])


def split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"').strip() for cell in _SPACED_CELL.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def first_row(lines: Sequence[str], columns: Columns) -> int | None:
    """The first line that is meant as a row, even a faulty one. Those above are titles and headings."""
    width, doubtful, headed = len(columns.patterns), None, False
    for at, line in enumerate(lines):
        bare = COMMENT.sub("", line)
        if not (words := _WORD.findall(bare)):
            continue
        count = sum(bool(_NUMBER_LIKE.match(word)) for word in words)
        if names_all(bare, columns) and count < width:
            doubtful, headed = None, True  # Above a heading, `500 spheres` is a title.
        elif (headed and count) or has_run(bare, width):
            return at if doubtful is None else doubtful
        elif count and doubtful is None and (2 * count >= max(len(words), width) or _is_number(words[0])):
            doubtful = at
    if doubtful is None and not headed and any(_WORD.search(COMMENT.sub("", line)) for line in lines):
        raise ValueError(f"no line at its start is {columns.row}. Write one on each line")
    return doubtful


def layout_of(above: Sequence[str], first: str, columns: Columns) -> Layout:
    """From the first row, and the nearest line above it that is a heading."""
    width, separator = len(columns.patterns), _separator(first)
    if separator == "\t" and all(len(re.findall(r"^\t|[^\t]+", line.rstrip())) <= width for line in above):
        separator = None  # With no extra column, tabs may as well be there to align.
    cells = split(first, separator)
    for number, line in reversed(list(enumerate(above, 1))):
        try:
            if line.strip() and (layout := _headed(line, cells, separator, columns)):
                return layout
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    filled = [at for at, cell in enumerate(cells) if cell]
    return Layout(separator, filled if len(filled) == width else range(width))


def _headed(line: str, cells: list[str], separator: str | None, columns: Columns) -> Layout | None:
    width, remark = len(columns.patterns), not COMMENT.sub("", line).strip()
    readings = [[text for text in each if text or separator] for each in _readings(line)]
    readings.sort(key=lambda headings: -len(columns.named(headings)))
    found = columns.named(readings[0])
    for headings in readings:
        fits = len(_trimmed(cells)) <= len(headings) <= len(cells)
        if fits and len(columns.named(headings)) == len(found) >= (width / 2 if remark else 1):
            positions = columns.positions(headings)
            prose = remark or next(iter(columns.patterns)) not in found or columns.named([line.strip()])
            if prose and len(found) < width and positions != sorted(positions):
                raise ValueError(
                    "it may be a title, or a heading in another order. "
                    f"Remove it, or head the columns {', '.join(columns.patterns)}, in their order"
                )
            return Layout(separator, positions, len(headings))
    if len(found) < width:
        return None
    order = [found[name][0] for name in columns.patterns]
    if order == sorted(order) and (remark or len(readings[0]) == width):
        return None  # Prose, or the row is at fault.
    raise ValueError(
        f"the heading has {len(readings[0])} cells, but the first row has {len(_trimmed(cells))}. "
        "Give each column one heading, and each row a cell in every column"
    )


def _readings(line: str) -> list[list[str]]:
    """The ways to split a line into headings, with and without a label such as `columns:`."""
    bare = COMMENT.sub("", line)
    text = bare if bare.strip() else re.sub(r'^\s*"?#+ *', "", line)
    readings = []
    for each in (text, text.partition(":")[2].removeprefix(" ATOMS")):  # The last is LAMMPS's.
        readings += [split(each, mark) for mark in ";\t,"]
        readings += [re.split(r"\s{2,}", each.strip()), [h.strip('"') for h in _SPACED_HEADING.findall(each)]]
    return [_trimmed(headings) for headings in readings]


def names_all(line: str, columns: Columns) -> bool:
    return any(len(columns.named(headings)) == len(columns.patterns) for headings in _readings(line))


def has_run(line: str, length: int) -> bool:
    """Whether so many numbers stand side by side, as they do not in `60 kV and 2 mm of Al`."""
    cells = filter(None, split(line, _separator(line)))
    return any(numbers and len(list(run)) >= length for numbers, run in groupby(cells, _is_number))


def _separator(line: str) -> str | None:
    """The one that leaves the most numbers, and then the least else."""

    def merit(mark: str | None) -> tuple[int, int]:
        numbers = [_is_number(cell) for cell in split(line, mark) if cell]
        return sum(numbers), -len(numbers)

    return max([*(mark for mark in ";\t," if mark in line), None], key=merit)


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or COMMA_NUMBER.fullmatch(cell))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]
