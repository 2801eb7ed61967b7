"""Models as JSON, for files and the REST API, and the models that a network starts from."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from son_core import fuzzy, policy
from son_core.columns import Floats
from son_core.decco import DECCO, model_names, runs_decco
from son_core.errors import InputError
from son_core.files.source import read_bytes, write_atomic
from son_core.learning import Model
from son_core.messages import Control
from son_core.network import Network

FORMAT = "son-model"
FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "models"
MAX_FILE_BYTES = 32 * 2**20
MAX_VALUE = 1e3  # so that updates, which are of the values' own size, can always be summed

# For each family: why some finite values are not such a model, or None if they are.
FAULTS: dict[str, Callable[[Floats], str | None]] = {
    "rlfnn": fuzzy.fault,
    "rlfnn-paper": fuzzy.fault,
    DECCO: policy.fault,
}


def starting_models(control: Control, network: Network) -> tuple[Model, ...]:
    """The models that the chosen controllers need before anything has been learned."""
    models = []
    if control.controller == "rlfnn":
        models.append(read_model(SHIPPED / "rlfnn.json"))
    if control.controller == "rlfnn-paper":
        models.append(Model("rlfnn-paper", 0, fuzzy.blank_values()))
    if runs_decco(control, network):
        shipped = read_model(SHIPPED / "decco.json")
        models += [
            replace(shipped, name=name) for name in sorted(set(model_names(control, network)))
        ]
    return tuple(models)


def in_place_of(given: Iterable[Model], names: Iterable[str]) -> list[Model]:
    """The given models under the names in use. One without a group serves its whole family."""
    placed, names = [], list(names)
    for model in given:
        own = [name for name in names if model.name in (name, name.partition("/")[0])]
        if not own:
            used = ", ".join(names) or "none"
            raise InputError(f"the controllers use no model {model.name}; theirs are: {used}")
        placed += [replace(model, name=name) for name in own]
    return placed


def model_to_dict(model: Model, about: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Plain data. `about` says where the model came from; readers ignore it."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "version": int(model.version),
        **({"about": dict(about)} if about else {}),
        "values": model.values.tolist(),
    }


def model_from_dict(data: object, source: str = "model") -> Model:
    """Check and undo `model_to_dict`. Errors begin with `source`."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f'{source}: not a model: it should be an object with "format": "{FORMAT}"')
    if data.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{source}: format_version: this release reads only {FORMAT_VERSION}")
    name, version, values = data.get("name"), data.get("version"), data.get("values")
    named = re.fullmatch(r"([^/]+)(/[\w.-]{1,64})?", name) if isinstance(name, str) else None
    if not named or named[1] not in FAULTS:
        raise InputError(f"{source}: name: must be one of {', '.join(FAULTS)}, with any /group")
    if type(version) is not int or not 0 <= version < 2**53:
        raise InputError(f"{source}: version: must be a whole number, 0 or more")
    if not isinstance(values, list):
        raise InputError(f"{source}: values: must be a list of numbers")
    for index, value in enumerate(values):
        if type(value) not in (int, float) or not abs(value) <= MAX_VALUE:
            raise InputError(f"{source}: values[{index}]: must be a number within ±{MAX_VALUE:g}")
    array = np.array(values, dtype=np.float64)
    if fault := FAULTS[named[1]](array):
        raise InputError(f"{source}: values: {fault}")
    return Model(named[0], version, array)


def read_model(path: Path) -> Model:
    content = read_bytes(path, MAX_FILE_BYTES)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a JSON model file: {error}") from None
    return model_from_dict(data, str(path))


def write_model(path: Path, model: Model, about: Mapping[str, Any] | None = None) -> None:
    """Write a model that `read_model` accepts. A failure leaves any older file as it was."""
    data = model_to_dict(model, about)
    model_from_dict(data, str(path))
    write_atomic(path, json.dumps(data, indent=1) + "\n")
