"""Between protobuf messages and the dataclasses of the same name, field by field."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message

from son_core import changes, learning, limits, measurements, messages, mimo, network
from son_core.columns import Columns
from son_core.kpi import BIN_COUNT

CLASSES = {
    name: value
    for module in (changes, learning, limits, measurements, messages, mimo, network)
    for name, value in vars(module).items()
    if is_dataclass(value) and isinstance(value, type)
}
DTYPES = {"Floats": "<f8", "FloatRows": "<f8", "Ints": "<i8", "IntRows": "<i8", "Bools": "?"}
WIDTHS = {
    "Measurements.histogram": BIN_COUNT,
    "Reports.cell": measurements.CELLS_PER_REPORT,
    "Reports.rsrp_dbm": measurements.CELLS_PER_REPORT,
}
MAX_TEXT_LENGTH = 2000

Convert = Callable[[Any], Any]


class MalformedError(ValueError):
    """What a peer sent is not a valid message."""


def encode(message: object, envelope: type[Message]) -> bytes:
    """The bytes of a request or response whose `oneof` holds this message."""
    field = _variants(envelope.DESCRIPTOR)[type(message).__name__]
    return envelope(**{field.name: _encoder(field.message_type)(message)}).SerializeToString()


def decode(data: bytes, envelope: type[Message]) -> object:
    try:
        for field, value in envelope.FromString(data).ListFields():
            return _decoder(field.message_type)(value)
        raise ValueError("it is empty, or of a kind that this version does not know")
    except (DecodeError, ValueError) as error:
        raise MalformedError(f"malformed {envelope.DESCRIPTOR.name}: {error}") from error


@cache
def _variants(schema: Any) -> dict[str, Any]:
    return {field.message_type.name: field for field in schema.fields}


@cache
def _encoder(schema: Any) -> Convert:
    """To nested dictionaries, from which protobuf builds a whole message in one call."""
    if schema is None:
        return lambda scalar: scalar
    if schema.name == "Texts":
        return lambda texts: {"values": texts.tolist()}
    if dtype := DTYPES.get(schema.name):
        if schema.name.endswith("Rows"):
            return lambda rows: {
                "packed": np.asarray(rows, dtype).tobytes(),
                "width": rows.shape[1],
            }
        return lambda values: {"packed": np.asarray(values, dtype).tobytes()}
    fields = [(field.name, _for_field(field, _encoder)) for field in schema.fields]
    return lambda message: {
        name: convert(value)
        for name, convert in fields
        if (value := getattr(message, name)) is not None
    }


@cache
def _decoder(schema: Any) -> Convert:
    if schema is None:
        return lambda scalar: scalar
    if schema.name == "Texts":
        return _texts
    if dtype := DTYPES.get(schema.name):
        if schema.name.endswith("Rows"):
            return partial(_rows, dtype)
        return lambda values: np.frombuffer(values.packed, dtype)
    # `optional` gives a field a oneof of its own.
    fields = [
        (field.name, _for_field(field, _decoder), field.containing_oneof is not None)
        for field in schema.fields
    ]
    build = CLASSES[schema.name]

    def convert_message(message: Message) -> object:
        built = build(
            **{
                name: None
                if optional and not message.HasField(name)
                else convert(getattr(message, name))
                for name, convert, optional in fields
            }
        )
        if isinstance(built, Columns):
            _check_table(built)
        return built

    return convert_message


def _for_field(field: Any, converter: Callable[[Any], Convert]) -> Convert:
    convert = converter(field.message_type)
    return (lambda values: tuple(map(convert, values))) if field.is_repeated else convert


def _texts(texts: Any) -> object:
    # Every row of a text array is as wide as the longest.
    if max(map(len, texts.values), default=0) > MAX_TEXT_LENGTH:
        raise ValueError(f"a text is longer than {MAX_TEXT_LENGTH} characters")
    return np.array(list(texts.values), dtype=str)


def _rows(dtype: str, rows: Any) -> object:
    if not rows.width:
        raise ValueError("a table has no width")
    return np.frombuffer(rows.packed, dtype).reshape(-1, rows.width)


def _check_table(table: Columns) -> None:
    kind, length = type(table).__name__, len(table)
    for name, column in vars(table).items():
        if len(column) != length:
            raise ValueError(f"{kind}.{name} has {len(column)} rows, not {length}")
        if column.ndim == 2 and column.shape[1] != WIDTHS.get(f"{kind}.{name}", column.shape[1]):
            raise ValueError(f"{kind}.{name} is {column.shape[1]} wide")
    if isinstance(table, measurements.Measurements) and length:
        cell = table.cell
        if cell[0] < 0 or (cell[1:] <= cell[:-1]).any():
            raise ValueError("Measurements.cell must rise from zero or more")
