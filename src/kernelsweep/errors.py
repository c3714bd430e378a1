"""Errors that the user can mend. Commands show them as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class KernelsweepError(Exception):
    """A mistake in a config, a command line, a kernel's declarations or the environment."""


class NodeFault(KernelsweepError):
    """This machine cannot measure now, and another may."""


class OutOfTime(Exception):
    """The job's allocation is about to end."""


class CompileError(Exception):
    """A compiler's log. The points that need the program are `failed`, with this message."""


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """The message for a name that is not among `known`, with the nearest one that is."""
    by_folded = {str(option).casefold(): str(option) for option in known}
    message = f"unknown {kind} {str(name)!r}."
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5):
        message += f" Did you mean {by_folded[nearest[0]]!r}?"
    return f"{message} Valid: {', '.join(by_folded.values()) or 'none'}"
