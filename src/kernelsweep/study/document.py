"""A YAML file with every scalar left as the text that was typed, and the line of each."""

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
                root = yaml.compose(stream, yaml.BaseLoader)
        except OSError as error:
            raise KernelsweepError(f"cannot read {path}: {error.strerror}") from None
        except yaml.YAMLError as error:
            raise KernelsweepError(f"{path} is not valid YAML: {error}") from None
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
        if len(self._lines) > MAX_NODES or len(place) > MAX_DEPTH:
            raise self.error((), f"holds over {MAX_NODES:,} values, or nests deeper than {MAX_DEPTH}")
        if isinstance(node, yaml.ScalarNode):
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
