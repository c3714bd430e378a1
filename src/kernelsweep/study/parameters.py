"""One keyword parameter of a kernel's function, as an axis."""

import enum
import inspect
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BeforeValidator, PydanticUserError, TypeAdapter, WithJsonSchema

from kernelsweep.study.axes import Axis, is_supported
from kernelsweep.variables import METRIC_PREFIX, RESERVED, STAGE_PREFIX

_KINDS = (
    "must be int, float, bool, str, Path, None, a Literal, an Enum, a tuple[int, int] or a union of those"
)


@dataclass(frozen=True)
class Declared:
    axis: Axis
    adapter: TypeAdapter[Any]  # From the axis's value to the argument.


def declare(
    parameter: inspect.Parameter, role: Literal["problem", "tuning"], namespace: dict[str, Any]
) -> Declared:
    """The type is the annotation, or else the default's. A ValueError completes "the axis x ..."."""
    name, default = parameter.name, parameter.default
    check_axis_name(name)
    if getattr(default, "ndim", None) == 0:
        default = default.item()
    required = default is parameter.empty
    if parameter.annotation is parameter.empty and (required or default is None):
        raise ValueError("needs a type or a default")
    annotation = Path if isinstance(default, Path) else type(default)
    try:
        if parameter.annotation is not parameter.empty:
            holder = type("Holder", (), {"__annotations__": {name: parameter.annotation}})
            annotation = get_type_hints(holder, namespace, include_extras=True)[name]
        by_name = isinstance(annotation, enum.EnumType) and not _has_words(annotation)
        adapter: TypeAdapter[Any] = TypeAdapter(_by_name(annotation) if by_name else annotation)
        schema = adapter.json_schema()
    except (PydanticUserError, NameError):
        raise ValueError(_KINDS) from None
    forms = _forms(schema, schema.get("$defs", {}))
    if not all(map(is_supported, forms)):
        raise ValueError(_KINDS)

    axis = Axis(name, role, forms, None, required, schema.get("description", ""))
    if isinstance(default, enum.Enum):
        default = default.name if by_name else default.value
    try:
        return Declared(
            axis if required or default is None else replace(axis, default=axis.convert(default)), adapter
        )
    except ValueError as error:
        raise ValueError(f"has a wrong default: {error}") from None


def check_axis_name(name: str) -> None:
    if name in RESERVED or name.startswith((STAGE_PREFIX, METRIC_PREFIX)):
        raise ValueError("needs another name: the dataset uses this one")


def _has_words(members: Any) -> bool:
    return all(isinstance(member.value, str) for member in members)


def _by_name(members: Any) -> Any:
    """Values such as `auto()` or a dtype say nothing in a config, so the members' names stand for them."""
    return Annotated[
        Any, BeforeValidator(lambda name: members[name]), WithJsonSchema({"enum": list(members.__members__)})
    ]


def _forms(schema: dict[str, Any], definitions: dict[str, Any]) -> list[dict[str, Any]]:
    if "$ref" in schema:
        return _forms(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return [form for part in schema["anyOf"] for form in _forms(part, definitions)]
    if "const" in schema:
        return [{"enum": [schema["const"]]}]
    if str(schema.get("format")).endswith("path"):
        return [{"type": "string", "format": "path"}]
    return [schema]
