from son_wire.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Cells(_message.Message):
    __slots__ = ("cell_id", "site_id", "x_m", "y_m", "height_m", "azimuth_deg", "tilt_deg", "mech_tilt_deg", "power_dbm", "frequency_mhz", "bandwidth_mhz", "tilt_min_deg", "tilt_max_deg", "tilt_step_deg", "power_min_dbm", "power_max_dbm", "locked", "motor_id", "pci", "antenna", "antenna_gain_dbi", "h_beamwidth_deg", "v_beamwidth_deg")
    CELL_ID_FIELD_NUMBER: _ClassVar[int]
    SITE_ID_FIELD_NUMBER: _ClassVar[int]
    X_M_FIELD_NUMBER: _ClassVar[int]
    Y_M_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_M_FIELD_NUMBER: _ClassVar[int]
    AZIMUTH_DEG_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    MECH_TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    FREQUENCY_MHZ_FIELD_NUMBER: _ClassVar[int]
    BANDWIDTH_MHZ_FIELD_NUMBER: _ClassVar[int]
    TILT_MIN_DEG_FIELD_NUMBER: _ClassVar[int]
    TILT_MAX_DEG_FIELD_NUMBER: _ClassVar[int]
    TILT_STEP_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_MIN_DBM_FIELD_NUMBER: _ClassVar[int]
    POWER_MAX_DBM_FIELD_NUMBER: _ClassVar[int]
    LOCKED_FIELD_NUMBER: _ClassVar[int]
    MOTOR_ID_FIELD_NUMBER: _ClassVar[int]
    PCI_FIELD_NUMBER: _ClassVar[int]
    ANTENNA_FIELD_NUMBER: _ClassVar[int]
    ANTENNA_GAIN_DBI_FIELD_NUMBER: _ClassVar[int]
    H_BEAMWIDTH_DEG_FIELD_NUMBER: _ClassVar[int]
    V_BEAMWIDTH_DEG_FIELD_NUMBER: _ClassVar[int]
    cell_id: _arrays_pb2.Texts
    site_id: _arrays_pb2.Texts
    x_m: _arrays_pb2.Floats
    y_m: _arrays_pb2.Floats
    height_m: _arrays_pb2.Floats
    azimuth_deg: _arrays_pb2.Floats
    tilt_deg: _arrays_pb2.Floats
    mech_tilt_deg: _arrays_pb2.Floats
    power_dbm: _arrays_pb2.Floats
    frequency_mhz: _arrays_pb2.Floats
    bandwidth_mhz: _arrays_pb2.Floats
    tilt_min_deg: _arrays_pb2.Floats
    tilt_max_deg: _arrays_pb2.Floats
    tilt_step_deg: _arrays_pb2.Floats
    power_min_dbm: _arrays_pb2.Floats
    power_max_dbm: _arrays_pb2.Floats
    locked: _arrays_pb2.Bools
    motor_id: _arrays_pb2.Texts
    pci: _arrays_pb2.Ints
    antenna: _arrays_pb2.Texts
    antenna_gain_dbi: _arrays_pb2.Floats
    h_beamwidth_deg: _arrays_pb2.Floats
    v_beamwidth_deg: _arrays_pb2.Floats
    def __init__(self, cell_id: _Optional[_Union[_arrays_pb2.Texts, _Mapping]] = ..., site_id: _Optional[_Union[_arrays_pb2.Texts, _Mapping]] = ..., x_m: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., y_m: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., height_m: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., azimuth_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., mech_tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., frequency_mhz: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., bandwidth_mhz: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., tilt_min_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., tilt_max_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., tilt_step_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_min_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_max_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., locked: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., motor_id: _Optional[_Union[_arrays_pb2.Texts, _Mapping]] = ..., pci: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., antenna: _Optional[_Union[_arrays_pb2.Texts, _Mapping]] = ..., antenna_gain_dbi: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., h_beamwidth_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., v_beamwidth_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Pattern(_message.Message):
    __slots__ = ("name", "gain_dbi", "tilt_deg", "horizontal_db", "vertical_db")
    NAME_FIELD_NUMBER: _ClassVar[int]
    GAIN_DBI_FIELD_NUMBER: _ClassVar[int]
    TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    HORIZONTAL_DB_FIELD_NUMBER: _ClassVar[int]
    VERTICAL_DB_FIELD_NUMBER: _ClassVar[int]
    name: str
    gain_dbi: float
    tilt_deg: float
    horizontal_db: _arrays_pb2.Floats
    vertical_db: _arrays_pb2.Floats
    def __init__(self, name: _Optional[str] = ..., gain_dbi: _Optional[float] = ..., tilt_deg: _Optional[float] = ..., horizontal_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., vertical_db: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Capabilities(_message.Message):
    __slots__ = ("sets_tilt", "sets_power", "has_kpis", "has_reports", "has_mimo", "simulated", "settle_s")
    SETS_TILT_FIELD_NUMBER: _ClassVar[int]
    SETS_POWER_FIELD_NUMBER: _ClassVar[int]
    HAS_KPIS_FIELD_NUMBER: _ClassVar[int]
    HAS_REPORTS_FIELD_NUMBER: _ClassVar[int]
    HAS_MIMO_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    SETTLE_S_FIELD_NUMBER: _ClassVar[int]
    sets_tilt: bool
    sets_power: bool
    has_kpis: bool
    has_reports: bool
    has_mimo: bool
    simulated: bool
    settle_s: float
    def __init__(self, sets_tilt: _Optional[bool] = ..., sets_power: _Optional[bool] = ..., has_kpis: _Optional[bool] = ..., has_reports: _Optional[bool] = ..., has_mimo: _Optional[bool] = ..., simulated: _Optional[bool] = ..., settle_s: _Optional[float] = ...) -> None: ...

class Network(_message.Message):
    __slots__ = ("name", "cells", "neighbours", "capabilities", "limits_profile", "patterns", "wrap_m", "origin_lat", "origin_lon")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    LIMITS_PROFILE_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    WRAP_M_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_LAT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_LON_FIELD_NUMBER: _ClassVar[int]
    name: str
    cells: Cells
    neighbours: _arrays_pb2.IntRows
    capabilities: Capabilities
    limits_profile: str
    patterns: _containers.RepeatedCompositeFieldContainer[Pattern]
    wrap_m: _arrays_pb2.FloatRows
    origin_lat: float
    origin_lon: float
    def __init__(self, name: _Optional[str] = ..., cells: _Optional[_Union[Cells, _Mapping]] = ..., neighbours: _Optional[_Union[_arrays_pb2.IntRows, _Mapping]] = ..., capabilities: _Optional[_Union[Capabilities, _Mapping]] = ..., limits_profile: _Optional[str] = ..., patterns: _Optional[_Iterable[_Union[Pattern, _Mapping]]] = ..., wrap_m: _Optional[_Union[_arrays_pb2.FloatRows, _Mapping]] = ..., origin_lat: _Optional[float] = ..., origin_lon: _Optional[float] = ...) -> None: ...
