"""Colours, and axes whose ticks read as the findings do."""

import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from kernelsweep.report import words
from kernelsweep.report.charts.spec import Spec, label, number

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
GREY = "#59636e"
WIDTH = 720
LINES = "split(datum.label, '\\n')"

_MOST_TICKS = 11


@dataclass(frozen=True)
class Scale:
    title: str
    label: Callable[[Any], str] = "{:g}".format
    log: bool = False
    ticks_at_values: bool = False  # For an axis of the study.

    def encode(self, field: str, values: Iterable[float], headroom: float = 1) -> Spec:
        found = sorted({value for value in values if math.isfinite(value)}) or [1]
        log = self.log and found[0] > 0
        low, high = found[0], found[-1]
        if log:
            room = max((high / low) ** 0.04, 1.02)
            low, high = low / room, high * room**headroom
        else:
            room = 0.04 * (high - (low if self.ticks_at_values else min(low, 0)) or abs(high) or 1)
            low, high = low - room if self.ticks_at_values or low < 0 else 0, max(high, 0) + room * headroom
        if self.ticks_at_values and len(found) <= 3 * _MOST_TICKS:
            ticks = found[:: -(-len(found) // (_MOST_TICKS + 4))]
        else:
            ticks = _log_ticks(low, high) if log and high > 4 * low else _even_ticks(low, high)
        labels = [re.sub(r"(\.\d*?)0+\b", r"\1", self.label(tick)) for tick in ticks]
        labels = [re.sub(r"\.(?!\d)", "", text) for text in labels]
        lookup = f"{json.dumps(labels, ensure_ascii=False)}[indexof({json.dumps(ticks)}, datum.value)]"
        axis: Spec = {"values": ticks, "labelExpr": lookup}
        axis |= {"labelOverlap": "greedy", "labelSeparation": 6, "labelFlush": False}
        scale = {"type": "log" if log else "linear", "domain": [low, high], "nice": False}
        return number(field, title=self.title, scale=scale, axis=axis)


TIME = Scale("time", words.seconds, log=True)


def of_axis(name: str, values: Iterable[float]) -> Scale:
    """Logarithmic where the values are nearer to even steps that way."""
    found = sorted(set(values))
    middle = found[len(found) // 2]
    log = found[0] > 0 and found[-1] >= 4 * found[0] and middle < (found[0] + found[-1]) / 2
    return Scale(name, lambda tick: words.value(int(tick) if tick == int(tick) else tick), log, True)


def _log_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for digits in ((1, 2, 5), (1,)):
        ticks = [tick for p in powers for digit in digits if low <= (tick := float(f"{digit}e{p}")) <= high]
        if len(ticks) <= _MOST_TICKS - 2:
            break
    return ticks[:: -(-len(ticks) // _MOST_TICKS)]


def _even_ticks(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * digit for digit in (1, 2, 5, 10) if (high - low) / (unit * digit) <= 7)
    return [float(f"{i * step:.12g}") for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def category(text: str, width: int = 50) -> str:
    """A label, on several lines if it is long. Vega looks categories up in objects, where a bare
    `constructor` is taken already: hence the space at the end."""
    return "\n".join(textwrap.wrap(text, width, max_lines=4, placeholder="…")) + " "


def distinct(texts: Iterable[str], width: int = 50) -> list[str]:
    """Categories that shortening has not made equal."""
    seen: Counter[str] = Counter()
    labels = []
    for each in (category(text, width) for text in texts):
        labels.append(each + " " * seen[each])
        seen[each] += 1
    return labels


def colour(groups: list[str], colours: list[str] = COLOURS, width: int = WIDTH) -> Spec:
    """For the field `group`."""
    wide = sum(map(len, groups)) + 6 * len(groups) > width / 6.5
    legend = {"orient": "top", "direction": "vertical" if wide else "horizontal", "labelLimit": WIDTH}
    scale = {"domain": groups, "range": colours[: len(groups)]}
    return label("group", title=None, scale=scale, legend=legend if groups != [" "] else None)
