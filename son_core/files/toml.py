"""TOML files, checked against pydantic models, with errors that name the file, key and cause."""

import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from son_core.errors import InputError
from son_core.files.source import Source, decode, name_of, read_bytes

MAX_TOML_BYTES = 2**22
# A key of over 100 parts. The library's time and memory grow with the square of their number.
_DEEP_KEY = re.compile(
    r"""\.(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){100}"""
)

ModelT = TypeVar("ModelT", bound=BaseModel)


def read_toml(source: Source) -> dict[str, Any]:
    name = name_of(source)
    text = decode(read_bytes(source, MAX_TOML_BYTES), name)
    too_deep = InputError(f"{name}: its keys or values are nested too deeply")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(re.sub(r"\r+\n?", "\n", text))
    except ValueError as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None
    except RecursionError:
        raise too_deep from None


def validated(model: type[ModelT], data: Mapping[str, Any], source: str | Path) -> ModelT:
    """Build a model. It should forbid extra keys, so that a typo is an error."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain(model, error, source) from None


def explain(model: type[BaseModel], error: ValidationError, source: str | Path) -> InputError:
    """One line on the first fault. An unknown key comes first: it often causes the others."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path = fault["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path)
    cause = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "extra_forbidden":
        known = _keys(model, path[:-1])
        close = get_close_matches(str(path[-1]).lower(), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
        cause = f"unknown key; {hint}" if known else "unknown key"
    elif fault["type"] == "missing":
        cause = "is required"
    return InputError(": ".join(filter(None, [str(source), key.lstrip("."), cause])))


def _keys(annotation: Any, path: tuple[int | str, ...]) -> list[str]:
    """The keys of the model that lies at `path`, through any lists, unions and dictionaries."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys(inner, path)]
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    for depth, part in enumerate(path):
        if part in fields:
            return _keys(fields[part].annotation, path[depth + 1 :])
    return list(fields)
