from son_wire.v1 import arrays_pb2 as _arrays_pb2
from son_wire.v1 import mimo_pb2 as _mimo_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Measurements(_message.Message):
    __slots__ = ("cell", "on_air", "tilt_deg", "power_dbm", "users", "load", "traffic_kbps", "edge_kbps", "median_kbps", "edge_se", "median_se", "histogram")
    CELL_FIELD_NUMBER: _ClassVar[int]
    ON_AIR_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_KBPS_FIELD_NUMBER: _ClassVar[int]
    EDGE_KBPS_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_KBPS_FIELD_NUMBER: _ClassVar[int]
    EDGE_SE_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_SE_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    on_air: _arrays_pb2.Bools
    tilt_deg: _arrays_pb2.Floats
    power_dbm: _arrays_pb2.Floats
    users: _arrays_pb2.Floats
    load: _arrays_pb2.Floats
    traffic_kbps: _arrays_pb2.Floats
    edge_kbps: _arrays_pb2.Floats
    median_kbps: _arrays_pb2.Floats
    edge_se: _arrays_pb2.Floats
    median_se: _arrays_pb2.Floats
    histogram: _arrays_pb2.FloatRows
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., on_air: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., users: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., load: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., traffic_kbps: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., edge_kbps: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., median_kbps: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., edge_se: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., median_se: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., histogram: _Optional[_Union[_arrays_pb2.FloatRows, _Mapping]] = ...) -> None: ...

class Reports(_message.Message):
    __slots__ = ("x_m", "y_m", "weight", "cell", "rsrp_dbm")
    X_M_FIELD_NUMBER: _ClassVar[int]
    Y_M_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    RSRP_DBM_FIELD_NUMBER: _ClassVar[int]
    x_m: _arrays_pb2.Floats
    y_m: _arrays_pb2.Floats
    weight: _arrays_pb2.Floats
    cell: _arrays_pb2.IntRows
    rsrp_dbm: _arrays_pb2.FloatRows
    def __init__(self, x_m: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., y_m: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., weight: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., cell: _Optional[_Union[_arrays_pb2.IntRows, _Mapping]] = ..., rsrp_dbm: _Optional[_Union[_arrays_pb2.FloatRows, _Mapping]] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("time_s", "duration_s", "measurements", "reports", "mimo", "delay_s", "round", "deadline_s", "uncertain", "backfill", "warnings", "wants_receipt")
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    MIMO_FIELD_NUMBER: _ClassVar[int]
    DELAY_S_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_S_FIELD_NUMBER: _ClassVar[int]
    UNCERTAIN_FIELD_NUMBER: _ClassVar[int]
    BACKFILL_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    WANTS_RECEIPT_FIELD_NUMBER: _ClassVar[int]
    time_s: float
    duration_s: float
    measurements: Measurements
    reports: Reports
    mimo: _mimo_pb2.MimoWindow
    delay_s: float
    round: int
    deadline_s: float
    uncertain: _arrays_pb2.Ints
    backfill: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    wants_receipt: bool
    def __init__(self, time_s: _Optional[float] = ..., duration_s: _Optional[float] = ..., measurements: _Optional[_Union[Measurements, _Mapping]] = ..., reports: _Optional[_Union[Reports, _Mapping]] = ..., mimo: _Optional[_Union[_mimo_pb2.MimoWindow, _Mapping]] = ..., delay_s: _Optional[float] = ..., round: _Optional[int] = ..., deadline_s: _Optional[float] = ..., uncertain: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., backfill: _Optional[bool] = ..., warnings: _Optional[_Iterable[str]] = ..., wants_receipt: _Optional[bool] = ...) -> None: ...
