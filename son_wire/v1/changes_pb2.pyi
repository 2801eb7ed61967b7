from son_wire.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Settings(_message.Message):
    __slots__ = ("cell", "tilt_deg", "power_dbm")
    CELL_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    tilt_deg: _arrays_pb2.Floats
    power_dbm: _arrays_pb2.Floats
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Changes(_message.Message):
    __slots__ = ("cell", "tilt_deg", "power_dbm", "old_tilt_deg", "old_power_dbm")
    CELL_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    OLD_TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    OLD_POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    tilt_deg: _arrays_pb2.Floats
    power_dbm: _arrays_pb2.Floats
    old_tilt_deg: _arrays_pb2.Floats
    old_power_dbm: _arrays_pb2.Floats
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., old_tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., old_power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Proposals(_message.Message):
    __slots__ = ("cell", "tilt_deg", "power_dbm", "old_tilt_deg", "old_power_dbm", "reason", "expected_gain_pct")
    CELL_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    OLD_TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    OLD_POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_GAIN_PCT_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    tilt_deg: _arrays_pb2.Floats
    power_dbm: _arrays_pb2.Floats
    old_tilt_deg: _arrays_pb2.Floats
    old_power_dbm: _arrays_pb2.Floats
    reason: _arrays_pb2.Texts
    expected_gain_pct: _arrays_pb2.Floats
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., old_tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., old_power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., reason: _Optional[_Union[_arrays_pb2.Texts, _Mapping]] = ..., expected_gain_pct: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("cell", "tilt_deg", "power_dbm", "old_tilt_deg", "old_power_dbm", "last_move_s", "moves_today", "restores")
    CELL_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    OLD_TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    OLD_POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    LAST_MOVE_S_FIELD_NUMBER: _ClassVar[int]
    MOVES_TODAY_FIELD_NUMBER: _ClassVar[int]
    RESTORES_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    tilt_deg: _arrays_pb2.Floats
    power_dbm: _arrays_pb2.Floats
    old_tilt_deg: _arrays_pb2.Floats
    old_power_dbm: _arrays_pb2.Floats
    last_move_s: _arrays_pb2.Floats
    moves_today: _arrays_pb2.Ints
    restores: _arrays_pb2.Bools
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., old_tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., old_power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., last_move_s: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., moves_today: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., restores: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ...) -> None: ...

class Refusals(_message.Message):
    __slots__ = ("cell", "reason")
    CELL_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    reason: _arrays_pb2.Texts
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., reason: _Optional[_Union[_arrays_pb2.Texts, _Mapping]] = ...) -> None: ...
