from son_wire.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SectorEfficiency(_message.Message):
    __slots__ = ("cell", "case", "cese", "sinr_min_db", "gauss_ratio", "users", "user_sinr_db", "worst_sinr_db")
    CELL_FIELD_NUMBER: _ClassVar[int]
    CASE_FIELD_NUMBER: _ClassVar[int]
    CESE_FIELD_NUMBER: _ClassVar[int]
    SINR_MIN_DB_FIELD_NUMBER: _ClassVar[int]
    GAUSS_RATIO_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
    USER_SINR_DB_FIELD_NUMBER: _ClassVar[int]
    WORST_SINR_DB_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    case: _arrays_pb2.Floats
    cese: _arrays_pb2.Floats
    sinr_min_db: _arrays_pb2.Floats
    gauss_ratio: _arrays_pb2.Floats
    users: _arrays_pb2.Floats
    user_sinr_db: _arrays_pb2.Floats
    worst_sinr_db: _arrays_pb2.Floats
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., case: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., cese: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., sinr_min_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., gauss_ratio: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., users: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., user_sinr_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., worst_sinr_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class InterferenceTable(_message.Message):
    __slots__ = ("cell", "user", "interferer", "sinr_db")
    CELL_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    INTERFERER_FIELD_NUMBER: _ClassVar[int]
    SINR_DB_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    user: _arrays_pb2.Ints
    interferer: _arrays_pb2.Ints
    sinr_db: _arrays_pb2.Floats
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., user: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., interferer: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., sinr_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class MimoWindow(_message.Message):
    __slots__ = ("efficiency", "interference")
    EFFICIENCY_FIELD_NUMBER: _ClassVar[int]
    INTERFERENCE_FIELD_NUMBER: _ClassVar[int]
    efficiency: SectorEfficiency
    interference: InterferenceTable
    def __init__(self, efficiency: _Optional[_Union[SectorEfficiency, _Mapping]] = ..., interference: _Optional[_Union[InterferenceTable, _Mapping]] = ...) -> None: ...

class Scheduling(_message.Message):
    __slots__ = ("cell", "sinr_min_db", "gauss_ratio", "protect")
    CELL_FIELD_NUMBER: _ClassVar[int]
    SINR_MIN_DB_FIELD_NUMBER: _ClassVar[int]
    GAUSS_RATIO_FIELD_NUMBER: _ClassVar[int]
    PROTECT_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    sinr_min_db: _arrays_pb2.Floats
    gauss_ratio: _arrays_pb2.Floats
    protect: _arrays_pb2.IntRows
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., sinr_min_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., gauss_ratio: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., protect: _Optional[_Union[_arrays_pb2.IntRows, _Mapping]] = ...) -> None: ...
