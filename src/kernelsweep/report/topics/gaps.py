"""What the answer lacks: failed and pending points, and problems without a winner."""

import re
from collections import Counter
from collections.abc import Iterator

from kernelsweep.analysis.results import Results, model
from kernelsweep.analysis.rows import Row
from kernelsweep.report import words
from kernelsweep.report.parts import Finding, Rank
from kernelsweep.variables import USABLE

_FAULTS = ("failed", "crashed", "wrong", "timeout", "out_of_memory")
_MOST_FAULTS, _MESSAGE_LINES = 3, 30
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def parts(results: Results) -> Iterator[Finding]:
    total, pending = len(results.table), results.counts.get("pending", 0)
    if not results.contests and not results.too_inexact:
        yield Finding("No point has a usable time, so there is no winner.", Rank.ALARM, "failures")
    if results.too_inexact:
        yield Finding(_too_inexact(results), Rank.CAVEAT if results.contests else Rank.ALARM, "points")
    if pending:
        text = f"{pending:,} of {words.plural(total, 'point')} still to be measured: the answer may change."
        yield Finding(text, Rank.CAVEAT, "failures")
    yield from (Finding(text, Rank.CAVEAT, "provenance") for text in _timers(results))
    if results.is_partial:
        yield Finding(_chosen(results), Rank.CAVEAT, "points")
    if sum(results.counts.get(status, 0) for status in USABLE) + pending < total:
        yield Finding(
            _failures(results), Rank.CAVEAT if "wrong" in results.counts else Rank.FURTHER, "failures"
        )
    if called_off := [row for contest in results.contests for row in contest.rows if row["rematch_message"]]:
        yield Finding(_called_off(results, called_off), Rank.CAVEAT, "failures")
    if moved := [each for each in results.focus if not results.wanted.items() <= each.problem.items()]:
        places = words.listed(words.where(results, contest) for contest in moved)
        text = (
            f"The focus, {words.pairs(results.wanted)}, has no winner on {places}: another problem stands in."
        )
        yield Finding(text, Rank.CAVEAT, "failures")
    if results.outdated:
        places = words.listed(words.place(results, contest) for contest in results.focus)
        yield Finding(
            f"The driver or a library changed between measurements, so these are kept apart: {places}. "
            "To rank all the variants together, run with --config retry=all.",
            Rank.ALARM,
            "provenance",
        )
    if len({(each.target, model(each.device)) for each in results.focus}) > len(
        {each.target for each in results.focus}
    ):
        models = words.listed(words.place(results, contest) for contest in results.focus)
        yield Finding(
            f"A target ran on more than one device model, and each has its own winner: {models}.",
            Rank.CAVEAT,
            "provenance",
        )


def mistakes(results: Results) -> list[str]:
    """For the terminal: the commonest message of each kind of fault. A refused point is no mistake."""
    lines = []
    for status in [each for each in _FAULTS if each in results.counts][:_MOST_FAULTS]:
        failed = results.table[results.table.status == status]
        message = failed.message.value_counts().index[0]
        command = failed.solve_command[failed.message == message].iloc[0]
        own = [*message.splitlines()[:_MESSAGE_LINES], *([f"To see it again: {command}"] if command else [])]
        lines += [f"A point with the status {status}:", *(f"  {_CONTROLS.sub(' ', line)}" for line in own)]
    return lines


def _timers(results: Results) -> Iterator[str]:
    """Where a time on a GPU is not the device's alone."""
    for contest in results.focus:
        timers = Counter(row["timer"] for row in contest.rows)
        place = words.where(results, contest)
        if timers["process"]:
            yield f"On {place}, a time is that of the whole process, as the kernel has no `time`."
        if contest.on_gpu and timers["host"]:
            some = (
                "all the variants"
                if len(timers) == 1
                else f"{timers['host']:,} of {len(contest.rows):,} variants"
            )
            yield (
                f"On {place}, {some} had the host's clock, as a call that waits for the device must. "
                "Such a time includes launching and waiting, which a time on the device leaves out."
            )


def _chosen(results: Results) -> str:
    question, count = results.question, len(results.table)
    short = f" of the {question.budget:,} in its budget" if count < (question.budget or 0) else ""
    how = "an even sample" if question.sample else "what a search has tried"
    return (
        f"These {words.plural(count, 'point')}{short} are {how}, from a grid of {question.space:,}. "
        "A faster one may be among the rest. To see what each axis does, sweep a grid around the winner."
    )


def _called_off(results: Results, rows: list[Row]) -> str:
    first, count = rows[0], len({row["rematch_id"] for row in rows})
    at = words.at(results, {name: first[name] for name in results.problem_axes})
    reason = words.line(first["rematch_message"].partition("\n")[0]).rstrip(".")
    others = f" So it was for {words.plural(count - 1, 'other problem')}." * (count > 1)
    return f"Timing the leaders on {first['target']}{at} again was called off, as {reason}.{others}"


def _too_inexact(results: Results) -> str:
    first = results.too_inexact[0]
    errors = [row["error"] for row in first.measured if row["error"] >= 0]
    least = f"the least is {min(errors):.1e}" if errors else "the kernel has no reference"
    others = f" The same goes for {words.plural(len(results.too_inexact) - 1, 'other problem')}." * (
        len(results.too_inexact) > 1
    )
    return (
        f"No variant on {first.target}{words.at(results, first.problem)} is within an error of "
        f"{results.question.max_error:g}, so there is no winner: {least}.{others}"
    )


def _failures(results: Results) -> str:
    measured = results.table[results.table.status != "pending"]
    failed = measured[~measured.status.isin(USABLE)]
    counts = words.listed(f"{count:,} {status}" for status, count in failed.status.value_counts().items())
    text = f"{len(failed):,} of {words.plural(len(results.table), 'point')} gave no time ({counts})"
    # A value that all the failures share, and no other point has.
    for name in ("target", *results.varying):
        if len(values := set(failed[name])) == 1 and sum(value in values for value in measured[name]) == len(
            failed
        ):
            text += f": all those with {name}={words.value(*values)}"
            break
    status, message = failed.value_counts(["status", "message"]).index[0]
    opening = words.line(message.strip().partition("\n")[0], 160).rstrip(".")
    return f"{text}." + (
        f" The commonest message, of a{'n' * (status[0] in 'io')} {status} point: {opening}."
        if opening
        else ""
    )
