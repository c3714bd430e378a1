"""A YAML file read into pydantic models, with errors that name the line. Kernels may import this."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator

from kernelsweep.errors import unknown
from kernelsweep.study.axes import Axis
from kernelsweep.study.document import Document
from kernelsweep.study.values import to_float

Number = Annotated[float, BeforeValidator(to_float)]


class AtKey(ValueError):
    """An error about one key of the mapping that is being validated."""

    def __init__(self, key: str, message: object) -> None:
        super().__init__(message)
        self.key = key


def mapped(value: Any) -> Any:
    return value or {}


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value == "" else [value]


def choice(*choices: str) -> BeforeValidator:
    """In any letter case."""
    return BeforeValidator(Axis("", "tuning", [{"enum": list(choices)}]).convert)


class Section(BaseModel, frozen=True, defer_build=True):
    """A mapping that refuses a key which it does not know."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given, keys = mapped(given), [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(given, dict):
            raise ValueError(f"expected keys and values, such as {keys[0]}: ...")
        for key in given.keys() - keys:
            hint = (
                ". If it belongs to a value with a comma, put that in quotes" if str(given[key]) == "" else ""
            )
            raise AtKey(key, unknown("key", key, keys) + hint)
        return given


def validated[Model: BaseModel](document: Document, model: type[Model]) -> Model:
    try:
        return model.model_validate(document.content)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        cause = first.get("ctx", {}).get("error")
        place = (*first["loc"], cause.key) if isinstance(cause, AtKey) else first["loc"]
        message = f"the key {place[-1]!r} is missing" if first["type"] == "missing" else cause or first["msg"]
        raise document.error(place, message) from None


def read[Model: BaseModel](
    given: Path | dict[str, Any], model: type[Model], name: str = "the input"
) -> Model:
    """A file, or the dict called `name` that `kernelsweep.solve` got in its place."""
    document = Document.read(given) if isinstance(given, Path) else Document.of(given, name)
    return validated(document, model)
