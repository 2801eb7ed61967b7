"""State that is read and written whole, each kind in a versioned format."""

import io
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter
from sqlalchemy import Connection, select

from nms_central.store.database import put
from nms_central.store.schema import documents
from son_core.errors import InputError

FORMAT = 1
T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Documents:
    connection: Connection
    network: int = 0

    def put(self, name: str, data: bytes) -> None:
        put(self.connection, documents, network=self.network, name=name, format=FORMAT, data=data)

    def get(self, name: str) -> bytes | None:
        row = self.connection.execute(select(documents).filter_by(**self._key(name))).first()
        if row and row.format > FORMAT:
            raise InputError(f"the database's {name} was written by a later release")
        return row.data if row else None

    def remove(self, name: str) -> None:
        self.connection.execute(documents.delete().filter_by(**self._key(name)))

    def put_json(self, name: str, value: object) -> None:
        kind: Any = type(value)
        self.put(name, _adapter(kind).dump_json([value])[1:-1])

    def get_json(self, name: str, kind: type[T]) -> T | None:
        data = self.get(name)
        return _adapter(kind).validate_json(b"[%b]" % data)[0] if data else None  # type: ignore[arg-type]

    def put_arrays(self, name: str, arrays: Arrays) -> None:
        self.put(name, pack(arrays))

    def get_arrays(self, name: str) -> Arrays | None:
        data = self.get(name)
        return unpack(data) if data else None

    def _key(self, name: str) -> dict[str, object]:
        return {"network": self.network, "name": name}


def pack(arrays: Arrays) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def unpack(data: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(data)))


@cache
def _adapter(kind: Any) -> TypeAdapter[list[Any]]:
    # A dataclass takes this setting only from a container around it.
    return TypeAdapter(list[kind], config=ConfigDict(ser_json_inf_nan="constants"))
