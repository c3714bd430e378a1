"""JSON schemas for editors. An editor types YAML's values itself, so each passes in any spelling."""

from typing import Any

from kernelsweep.study.command import Command
from kernelsweep.study.config import RESOURCES, Config

_SCALAR = ["string", "number", "boolean"]
_RANGE = {"properties": {key: {"type": ["string", "number"]} for key in ("from", "to", "step", "times")}}
_RANGE |= {"required": ["from", "to"], "additionalProperties": False}  # type: ignore[dict-item]
_GRID = {"additionalProperties": _RANGE}


def of_config() -> dict[str, Any]:
    schema = _loosened(Config.model_json_schema())
    parts = schema["$defs"]
    parts["Study"]["properties"]["grid"] |= _GRID | {"type": ["object", "array", "null"], "items": _GRID}
    del parts["Target"]["required"]  # `gpu` and `cpu` have their back ends already.
    for owner in (schema, parts["Target"]):
        known = {key: {"type": _SCALAR} for key in RESOURCES}
        owner["properties"]["resources"] |= {"properties": known, "additionalProperties": False}
    return schema


def of_program() -> dict[str, Any]:
    schema = _loosened(Command.model_json_schema())
    for name in ("Declaration", "Metric", "Check"):  # These have short forms.
        del schema["$defs"][name]["type"]
    for key in ("run", "build", "env"):  # A bare `{size}` is a mapping.
        schema["properties"][key] = {"description": schema["properties"][key].get("description", "")}
    return schema


def _loosened(schema: dict[str, Any]) -> dict[str, Any]:
    """Numbers may be text such as `2**20`, a list may be its one item, and a mapping may be empty."""
    own = {key: value for key, value in schema.items() if key != "title"}
    for key in own.keys() & {"properties", "$defs"}:
        own[key] = {name: _loosened(part) for name, part in own[key].items()}
    for key in own.keys() & {"items", "additionalProperties"}:
        own[key] = _loosened(own[key]) if isinstance(own[key], dict) else own[key]
    if "anyOf" in own:
        own["anyOf"] = list(map(_loosened, own["anyOf"]))
    if "properties" in own:
        own["additionalProperties"] = False
    if "enum" in own:  # Any letter case passes, and an editor still offers these.
        own["examples"] = own.pop("enum")
    kinds = {"array": ["array", "null", *_SCALAR], "object": ["object", "null"], "null": ["null"]}
    return own | {"type": kinds.get(own["type"], _SCALAR)} if isinstance(own.get("type"), str) else own
