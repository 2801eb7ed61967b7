from son_wire.v1 import arrays_pb2 as _arrays_pb2
from son_wire.v1 import changes_pb2 as _changes_pb2
from son_wire.v1 import measurements_pb2 as _measurements_pb2
from son_wire.v1 import mimo_pb2 as _mimo_pb2
from son_wire.v1 import network_pb2 as _network_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ControlRequest(_message.Message):
    __slots__ = ("hello", "commands", "read_back", "handover", "switch_site", "stored")
    HELLO_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    READ_BACK_FIELD_NUMBER: _ClassVar[int]
    HANDOVER_FIELD_NUMBER: _ClassVar[int]
    SWITCH_SITE_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    hello: Hello
    commands: Commands
    read_back: ReadBack
    handover: Handover
    switch_site: SwitchSite
    stored: Stored
    def __init__(self, hello: _Optional[_Union[Hello, _Mapping]] = ..., commands: _Optional[_Union[Commands, _Mapping]] = ..., read_back: _Optional[_Union[ReadBack, _Mapping]] = ..., handover: _Optional[_Union[Handover, _Mapping]] = ..., switch_site: _Optional[_Union[SwitchSite, _Mapping]] = ..., stored: _Optional[_Union[Stored, _Mapping]] = ...) -> None: ...

class ControlResponse(_message.Message):
    __slots__ = ("network", "window", "refusals", "settings", "radio_state")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    RADIO_STATE_FIELD_NUMBER: _ClassVar[int]
    network: _network_pb2.Network
    window: _measurements_pb2.Window
    refusals: _changes_pb2.Refusals
    settings: _changes_pb2.Settings
    radio_state: RadioState
    def __init__(self, network: _Optional[_Union[_network_pb2.Network, _Mapping]] = ..., window: _Optional[_Union[_measurements_pb2.Window, _Mapping]] = ..., refusals: _Optional[_Union[_changes_pb2.Refusals, _Mapping]] = ..., settings: _Optional[_Union[_changes_pb2.Settings, _Mapping]] = ..., radio_state: _Optional[_Union[RadioState, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("digest", "epoch")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    digest: str
    epoch: int
    def __init__(self, digest: _Optional[str] = ..., epoch: _Optional[int] = ...) -> None: ...

class RadioState(_message.Message):
    __slots__ = ("epoch",)
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    def __init__(self, epoch: _Optional[int] = ...) -> None: ...

class Commands(_message.Message):
    __slots__ = ("round", "changes", "scheduling", "epoch")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    SCHEDULING_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    round: int
    changes: _changes_pb2.Changes
    scheduling: _mimo_pb2.Scheduling
    epoch: int
    def __init__(self, round: _Optional[int] = ..., changes: _Optional[_Union[_changes_pb2.Changes, _Mapping]] = ..., scheduling: _Optional[_Union[_mimo_pb2.Scheduling, _Mapping]] = ..., epoch: _Optional[int] = ...) -> None: ...

class ReadBack(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Stored(_message.Message):
    __slots__ = ("round",)
    ROUND_FIELD_NUMBER: _ClassVar[int]
    round: int
    def __init__(self, round: _Optional[int] = ...) -> None: ...

class Holders(_message.Message):
    __slots__ = ("epoch", "agents", "holder", "cell_epoch")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    CELL_EPOCH_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    agents: _containers.RepeatedScalarFieldContainer[str]
    holder: _arrays_pb2.Ints
    cell_epoch: _arrays_pb2.Ints
    def __init__(self, epoch: _Optional[int] = ..., agents: _Optional[_Iterable[str]] = ..., holder: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., cell_epoch: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ...) -> None: ...

class Handover(_message.Message):
    __slots__ = ("digest", "holders", "last_round", "with_reports", "last_time_s")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    HOLDERS_FIELD_NUMBER: _ClassVar[int]
    LAST_ROUND_FIELD_NUMBER: _ClassVar[int]
    WITH_REPORTS_FIELD_NUMBER: _ClassVar[int]
    LAST_TIME_S_FIELD_NUMBER: _ClassVar[int]
    digest: str
    holders: Holders
    last_round: int
    with_reports: bool
    last_time_s: float
    def __init__(self, digest: _Optional[str] = ..., holders: _Optional[_Union[Holders, _Mapping]] = ..., last_round: _Optional[int] = ..., with_reports: _Optional[bool] = ..., last_time_s: _Optional[float] = ...) -> None: ...

class SwitchSite(_message.Message):
    __slots__ = ("site_id", "on_air")
    SITE_ID_FIELD_NUMBER: _ClassVar[int]
    ON_AIR_FIELD_NUMBER: _ClassVar[int]
    site_id: str
    on_air: bool
    def __init__(self, site_id: _Optional[str] = ..., on_air: _Optional[bool] = ...) -> None: ...
