"""The study's answer in plain sentences, each computed from the data."""

import math
from collections.abc import Iterator
from itertools import product

from kernelsweep.analysis.effects import effects
from kernelsweep.analysis.registers import Departure, departures, placement
from kernelsweep.analysis.results import Contest, Results, end_to_end, from_cold_start, is_tie
from kernelsweep.analysis.scaling import BreakEven, break_even, curves, kernel_alone, with_transfers
from kernelsweep.report import words

_MOST_BREAK_EVENS = 4


def findings(results: Results) -> list[str]:
    if not results.contests:
        return ["No point has a usable time, so there is no winner."]
    sentences = [_winner(results, contest) for contest in results.focus]
    for gpu, cpu in product(results.focus, repeat=2):
        if gpu.on_gpu and not cpu.on_gpu and gpu.problem == cpu.problem:
            sentences.append(_race(results, gpu, cpu))
    sentences += list(_break_evens(results))[:_MOST_BREAK_EVENS]
    for contest in results.focus:
        sentences += [*_axes(results, contest), *_local_memory(results, contest)]
    return sentences


def tally(results: Results) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in results.counts.items())
    return f"{words.plural(len(results.table), 'point')}: {counts}"


def _winner(results: Results, contest: Contest) -> str:
    best = contest.best
    problem = words.pairs(contest.problem)
    rates = [words.seconds(best["seconds"]), words.throughput(best), words.quantity(best["bandwidth"], "B/s")]
    sentence = f"Fastest on {words.place(results, contest)}{f' at {problem}' if problem else ''}: "
    sentence += f"{words.variant(results, best) or 'the only variant'}, in {', '.join(filter(None, rates))}"
    # A warm cache serves data faster than memory can.
    if best["cache"] == "cold" and math.isfinite(share := best["bandwidth"] / best["ceiling_read"]):
        sentence += f" ({share:.0%} of the measured read ceiling)"
    if contest.ties:
        sentence += f". It ties with {words.plural(len(contest.ties), 'other variant')}"
    return sentence + (". Unchecked: the kernel has no reference." if best["status"] == "unchecked" else ".")


def _against(gpu: float, cpu: float) -> str:
    verdict = f"{words.figure(max(gpu / cpu, cpu / gpu))}× {'faster' if gpu < cpu else 'slower'}"
    return f"{verdict} ({words.seconds(gpu)} against {words.seconds(cpu)})"


def _race(results: Results, gpu: Contest, cpu: Contest) -> str:
    ours, theirs = gpu.best_end_to_end, cpu.best_end_to_end
    transfers = ours["setup_seconds"] + ours["fetch_seconds"]
    return (
        f"Beside {cpu.target}, the kernel alone on {gpu.target} is "
        f"{_against(kernel_alone(gpu), kernel_alone(cpu))}. "
        f"With set-up and transfers, which are {transfers / end_to_end(ours):.1%} of its time, "
        f"it is {_against(end_to_end(ours), end_to_end(theirs))}. On a process's first call, where creating "
        f"the CUDA context takes {words.seconds(ours['context_seconds'])}, it is "
        f"{_against(from_cold_start(ours), from_cold_start(theirs))}, compilation aside."
    )


def _break_evens(results: Results) -> Iterator[str]:
    axis = str(results.scaling_axis)
    for gpu, cpu in product(curves(results), repeat=2):
        if gpu.first.on_gpu and not cpu.first.on_gpu and gpu.held == cpu.held:
            alone, whole = break_even(gpu, cpu, kernel_alone), break_even(gpu, cpu, with_transfers)
            if alone and whole:
                held = words.problem(results, gpu.held)
                where = f" at {held}" if held else ""
                yield (
                    f"Break-even of {gpu.first.target} with {cpu.first.target}{where}: "
                    f"the kernel alone {_crossing(axis, alone)}; with set-up and transfers it "
                    f"{_crossing(axis, whole)}."
                )


def _crossing(axis: str, found: BreakEven) -> str:
    if found.at is not None:
        return f"leads from {axis} ≈ {words.figure(found.at)}"
    if found.final_speedup > 1:
        return f"leads at every {axis} from {words.value(found.low)} to {words.value(found.high)}"
    return f"is still {words.figure(1 / found.final_speedup)}× slower at {axis}={words.value(found.high)}"


def _axes(results: Results, contest: Contest) -> Iterator[str]:
    found = effects(contest, results.tuning_axes)
    costs = [f"{e.axis}={words.value(e.worst)} takes {e.ratio:.2f}× as long" for e in found if e.matters]
    idle = [f"{effect.axis} ({effect.ratio - 1:.1%})" for effect in found if not effect.matters]
    parts = [f"with the other axes at their best, {', '.join(costs)}"] if costs else []
    parts += [f"no clear difference comes from {', '.join(idle)}"] if idle else []
    if parts:
        yield f"On {words.place(results, contest)}, {'; '.join(parts)}."


def _cost(found: Departure) -> str:
    changed, clean = (f"{found.axis}={words.value(row[found.axis])}" for row in (found.row, found.clean))
    faster, slower = sorted((found.row, found.clean), key=lambda row: row["seconds"])
    times = "as long" if is_tie(faster, slower) else f"{found.ratio:.2f}× as long"
    return (
        f"{changed} ({words.resources(found.row)}) takes {times} as {clean} ({words.resources(found.clean)})"
    )


def _local_memory(results: Results, contest: Contest) -> Iterator[str]:
    found, place = departures(contest, results.tuning_axes), words.place(results, contest)
    if arrays := [each for each in found if placement(each.row) == "local array"]:
        yield f"On {place}, an array is in local memory although nothing spills: {_cost(arrays[0])}."
    if spills := [each for each in found if placement(each.row) == "spills"]:
        same = [each for each in spills if each.clean is spills[0].clean]
        ends = [same[0], same[-1]] if len(same) > 1 else same
        yield f"On {place}, too few registers make the compiler spill: {'; '.join(map(_cost, ends))}."
