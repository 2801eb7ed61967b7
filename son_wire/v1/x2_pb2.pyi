from son_wire.v1 import measurements_pb2 as _measurements_pb2
from son_wire.v1 import mimo_pb2 as _mimo_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ShareRequest(_message.Message):
    __slots__ = ("status",)
    STATUS_FIELD_NUMBER: _ClassVar[int]
    status: Status
    def __init__(self, status: _Optional[_Union[Status, _Mapping]] = ...) -> None: ...

class ShareResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Status(_message.Message):
    __slots__ = ("round", "measurements", "interference")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    INTERFERENCE_FIELD_NUMBER: _ClassVar[int]
    round: int
    measurements: _measurements_pb2.Measurements
    interference: _mimo_pb2.InterferenceTable
    def __init__(self, round: _Optional[int] = ..., measurements: _Optional[_Union[_measurements_pb2.Measurements, _Mapping]] = ..., interference: _Optional[_Union[_mimo_pb2.InterferenceTable, _Mapping]] = ...) -> None: ...
