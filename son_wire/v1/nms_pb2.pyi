from son_wire.v1 import arrays_pb2 as _arrays_pb2
from son_wire.v1 import changes_pb2 as _changes_pb2
from son_wire.v1 import measurements_pb2 as _measurements_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AttendRequest(_message.Message):
    __slots__ = ("heartbeat", "uplink")
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    UPLINK_FIELD_NUMBER: _ClassVar[int]
    heartbeat: Heartbeat
    uplink: Uplink
    def __init__(self, heartbeat: _Optional[_Union[Heartbeat, _Mapping]] = ..., uplink: _Optional[_Union[Uplink, _Mapping]] = ...) -> None: ...

class AttendResponse(_message.Message):
    __slots__ = ("lease", "renewal", "downlink")
    LEASE_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_FIELD_NUMBER: _ClassVar[int]
    DOWNLINK_FIELD_NUMBER: _ClassVar[int]
    lease: Lease
    renewal: Renewal
    downlink: Downlink
    def __init__(self, lease: _Optional[_Union[Lease, _Mapping]] = ..., renewal: _Optional[_Union[Renewal, _Mapping]] = ..., downlink: _Optional[_Union[Downlink, _Mapping]] = ...) -> None: ...

class Heartbeat(_message.Message):
    __slots__ = ("address", "pinned", "revision", "sent_s")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SENT_S_FIELD_NUMBER: _ClassVar[int]
    address: str
    pinned: _containers.RepeatedScalarFieldContainer[str]
    revision: str
    sent_s: float
    def __init__(self, address: _Optional[str] = ..., pinned: _Optional[_Iterable[str]] = ..., revision: _Optional[str] = ..., sent_s: _Optional[float] = ...) -> None: ...

class Renewal(_message.Message):
    __slots__ = ("revision", "until_s")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    UNTIL_S_FIELD_NUMBER: _ClassVar[int]
    revision: str
    until_s: float
    def __init__(self, revision: _Optional[str] = ..., until_s: _Optional[float] = ...) -> None: ...

class Lease(_message.Message):
    __slots__ = ("revision", "digest", "epoch", "rules", "limits", "control", "peers", "models")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    CONTROL_FIELD_NUMBER: _ClassVar[int]
    PEERS_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    revision: str
    digest: str
    epoch: int
    rules: CellRules
    limits: Limits
    control: Control
    peers: _containers.RepeatedCompositeFieldContainer[Peer]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    def __init__(self, revision: _Optional[str] = ..., digest: _Optional[str] = ..., epoch: _Optional[int] = ..., rules: _Optional[_Union[CellRules, _Mapping]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., control: _Optional[_Union[Control, _Mapping]] = ..., peers: _Optional[_Iterable[_Union[Peer, _Mapping]]] = ..., models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ...) -> None: ...

class CellRules(_message.Message):
    __slots__ = ("cell", "motor", "locked", "tuned", "tilt_min_deg", "tilt_max_deg", "tilt_step_deg", "power_min_dbm", "power_max_dbm", "baseline_tilt_deg", "baseline_power_dbm", "restore_tilt_deg", "restore_power_dbm", "automatic")
    CELL_FIELD_NUMBER: _ClassVar[int]
    MOTOR_FIELD_NUMBER: _ClassVar[int]
    LOCKED_FIELD_NUMBER: _ClassVar[int]
    TUNED_FIELD_NUMBER: _ClassVar[int]
    TILT_MIN_DEG_FIELD_NUMBER: _ClassVar[int]
    TILT_MAX_DEG_FIELD_NUMBER: _ClassVar[int]
    TILT_STEP_DEG_FIELD_NUMBER: _ClassVar[int]
    POWER_MIN_DBM_FIELD_NUMBER: _ClassVar[int]
    POWER_MAX_DBM_FIELD_NUMBER: _ClassVar[int]
    BASELINE_TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    BASELINE_POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    RESTORE_TILT_DEG_FIELD_NUMBER: _ClassVar[int]
    RESTORE_POWER_DBM_FIELD_NUMBER: _ClassVar[int]
    AUTOMATIC_FIELD_NUMBER: _ClassVar[int]
    cell: _arrays_pb2.Ints
    motor: _arrays_pb2.Ints
    locked: _arrays_pb2.Bools
    tuned: _arrays_pb2.Bools
    tilt_min_deg: _arrays_pb2.Floats
    tilt_max_deg: _arrays_pb2.Floats
    tilt_step_deg: _arrays_pb2.Floats
    power_min_dbm: _arrays_pb2.Floats
    power_max_dbm: _arrays_pb2.Floats
    baseline_tilt_deg: _arrays_pb2.Floats
    baseline_power_dbm: _arrays_pb2.Floats
    restore_tilt_deg: _arrays_pb2.Floats
    restore_power_dbm: _arrays_pb2.Floats
    automatic: _arrays_pb2.Bools
    def __init__(self, cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., motor: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., locked: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., tuned: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., tilt_min_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., tilt_max_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., tilt_step_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_min_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., power_max_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., baseline_tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., baseline_power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., restore_tilt_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., restore_power_dbm: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., automatic: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("max_tilt_step_deg", "max_power_step_db", "max_tilt_drift_deg", "max_power_drift_db", "wait_s", "daily_moves", "verify")
    MAX_TILT_STEP_DEG_FIELD_NUMBER: _ClassVar[int]
    MAX_POWER_STEP_DB_FIELD_NUMBER: _ClassVar[int]
    MAX_TILT_DRIFT_DEG_FIELD_NUMBER: _ClassVar[int]
    MAX_POWER_DRIFT_DB_FIELD_NUMBER: _ClassVar[int]
    WAIT_S_FIELD_NUMBER: _ClassVar[int]
    DAILY_MOVES_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    max_tilt_step_deg: float
    max_power_step_db: float
    max_tilt_drift_deg: float
    max_power_drift_db: float
    wait_s: float
    daily_moves: float
    verify: bool
    def __init__(self, max_tilt_step_deg: _Optional[float] = ..., max_power_step_db: _Optional[float] = ..., max_tilt_drift_deg: _Optional[float] = ..., max_power_drift_db: _Optional[float] = ..., wait_s: _Optional[float] = ..., daily_moves: _Optional[float] = ..., verify: _Optional[bool] = ...) -> None: ...

class Control(_message.Message):
    __slots__ = ("controller", "scheduler", "seed", "options")
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    SCHEDULER_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    controller: str
    scheduler: str
    seed: int
    options: str
    def __init__(self, controller: _Optional[str] = ..., scheduler: _Optional[str] = ..., seed: _Optional[int] = ..., options: _Optional[str] = ...) -> None: ...

class Peer(_message.Message):
    __slots__ = ("name", "address", "cell", "wants")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    WANTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    address: str
    cell: _arrays_pb2.Ints
    wants: _arrays_pb2.Ints
    def __init__(self, name: _Optional[str] = ..., address: _Optional[str] = ..., cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., wants: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("name", "version", "values")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    values: _arrays_pb2.Floats
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., values: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Contribution(_message.Message):
    __slots__ = ("model", "version", "cell", "total")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: int
    cell: _arrays_pb2.Ints
    total: _arrays_pb2.Ints
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., cell: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., total: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ...) -> None: ...

class Uplink(_message.Message):
    __slots__ = ("epoch", "window", "holds", "proposals", "contributions", "refusals")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    PROPOSALS_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    window: _measurements_pb2.Window
    holds: _containers.RepeatedScalarFieldContainer[str]
    proposals: _changes_pb2.Proposals
    contributions: _containers.RepeatedCompositeFieldContainer[Contribution]
    refusals: _changes_pb2.Refusals
    def __init__(self, epoch: _Optional[int] = ..., window: _Optional[_Union[_measurements_pb2.Window, _Mapping]] = ..., holds: _Optional[_Iterable[str]] = ..., proposals: _Optional[_Union[_changes_pb2.Proposals, _Mapping]] = ..., contributions: _Optional[_Iterable[_Union[Contribution, _Mapping]]] = ..., refusals: _Optional[_Union[_changes_pb2.Refusals, _Mapping]] = ...) -> None: ...

class Downlink(_message.Message):
    __slots__ = ("round", "models", "orders", "revision")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    round: int
    models: _containers.RepeatedCompositeFieldContainer[Model]
    orders: _changes_pb2.Orders
    revision: str
    def __init__(self, round: _Optional[int] = ..., models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ..., orders: _Optional[_Union[_changes_pb2.Orders, _Mapping]] = ..., revision: _Optional[str] = ...) -> None: ...
