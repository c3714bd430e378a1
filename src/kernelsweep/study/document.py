"""A YAML file with every scalar left as the text that was typed, and the line of each."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from kernelsweep.errors import KernelsweepError

MAX_NODES = 1_000_000
MAX_DEPTH = 20

Place = tuple[str | int, ...]

_TOO_LARGE = (
    f"holds over {MAX_NODES:,} values, with its aliases written out, or nests deeper than {MAX_DEPTH}"
)
# Escapes can make these, but no command, file name or dataset can hold them.
_NO_TEXT = re.compile("[\0\ud800-\udfff]")


class _Loader(yaml.BaseLoader):
    """Text from a web page has non-breaking spaces. They indent and separate, but stay inside a value."""

    def peek(self, index: int = 0) -> str:
        character = yaml.BaseLoader.peek(self, index)
        return " " if character in "\xa0\u2007\u202f" else character


def _size(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    """How many values a node stands for, without writing out its aliases."""
    if isinstance(node, yaml.ScalarNode):
        return 1 + len(node.value) // 100  # Long text costs as much as many values.
    if node not in known:
        parts = node.value if isinstance(node, yaml.SequenceNode) else [value for _, value in node.value]
        known[node] = 1 + sum(_size(part, known) for part in parts)
    return known[node]


def as_typed(content: Any) -> Any:
    """What another YAML reader has made, with its scalars as text again."""
    if isinstance(content, Mapping):
        return {str(key): as_typed(value) for key, value in content.items()}
    return list(map(as_typed, content)) if isinstance(content, list | tuple) else str(content)


@dataclass
class Document:
    """YAML's own typing reads `1e-6` as text and `off` as false, so types are left to the declarations."""

    path: Path
    content: Any = None
    _lines: dict[Place, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Document":
        document = cls(path)
        try:
            with path.open("rb") as stream:
                root = yaml.compose(stream, _Loader)
            if root is not None and _size(root, {}) > MAX_NODES:
                raise document.error((), _TOO_LARGE)
        except RecursionError:
            raise document.error((), _TOO_LARGE) from None
        except OSError as error:
            raise KernelsweepError(f"cannot read {path}: {error.strerror}") from None
        except yaml.reader.ReaderError as error:
            raise KernelsweepError(
                f"{path} is not plain UTF-8 text: it has {error.character:#04x} at position "
                f"{error.position:,}. Save it as UTF-8, without control characters"
            ) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:  # An escape may be beyond Unicode.
            hint = "\nWrite spaces in place of tabs" if r"'\t'" in str(error) else ""
            raise KernelsweepError(f"{path} is not valid YAML: {error}{hint}") from None
        document.content = {} if root is None else document._build(root, ())
        return document

    @classmethod
    def of(cls, content: Any, name: str) -> "Document":
        """Content that came from Python, and has no lines."""
        return cls(Path(name), content)

    def error(self, place: Place, message: object) -> KernelsweepError:
        """An error that names the file, the line and the keys that lead there."""
        known = next((place[:n] for n in range(len(place), 0, -1) if place[:n] in self._lines), ())
        named = known if self._lines else place
        keys = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in named)[1:]
        where = f"{self.path}:{self._lines[known]}" if known else self.path
        return KernelsweepError(f"{where}: {keys}: {message}" if keys else f"{where}: {message}")

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Gives a ValueError from the block this place."""
        try:
            yield
        except ValueError as error:
            raise self.error(place, error) from None

    def _build(self, node: yaml.Node, place: Place) -> Any:
        if len(place) > MAX_DEPTH:
            raise self.error((), _TOO_LARGE)
        if isinstance(node, yaml.ScalarNode):
            if found := _NO_TEXT.search(node.value):
                raise self.error(place, f"an escape gives {found[0]!r}, which is no text. Use single quotes")
            return node.value
        if isinstance(node, yaml.SequenceNode):
            self._lines |= {(*place, i): item.start_mark.line + 1 for i, item in enumerate(node.value)}
            return [self._build(item, (*place, i)) for i, item in enumerate(node.value)]
        return self._mapping(node, place)

    def _mapping(self, node: yaml.Node, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be a name")
            here = (*place, key.value)
            first, self._lines[here] = self._lines.get(here), key.start_mark.line + 1
            if key.value in own:
                raise self.error(here, f"{key.value!r} is given twice; the first is on line {first}")
            own[key.value] = self._build(value, here)
        inherited = own.pop("<<", [])
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(parent, dict):
                raise self.error((*place, "<<"), "only mappings can be merged")
            own = parent | own
        return own
