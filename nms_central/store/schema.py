"""The tables. A change here needs a migration in `migrations/versions`.

Columns ending in `_s` hold Unix time: the network's for changes, alarms and KPIs, and the
NMS's own for the rest.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

REVISION = "0002"
metadata = MetaData()

# Only a column declared INTEGER is SQLite's row number.
Id = BigInteger().with_variant(Integer, "sqlite")


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _serial() -> Column[Any]:
    return Column("id", Id, primary_key=True)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


# The NMS that may write. It has one row.
owner = Table("owner", metadata, _key("name", Text), *_required(BigInteger, "last_write"))

# Each network, real or simulated, keeps its own state and history.
networks = Table("networks", metadata, _serial(), Column("name", Text, nullable=False, unique=True))

# State that is read and written whole. Network 0 holds what belongs to no network.
documents = Table(
    "documents",
    metadata,
    _key("network", Integer),
    _key("name", Text),
    *_required(Integer, "format"),
    *_required(LargeBinary, "data"),
)

# A cell keeps its slot, and what operators set for it, when the cell sheet changes.
cells = Table(
    "cells",
    metadata,
    _key("network", Integer),
    _key("cell_id", Text),
    *_required(Integer, "slot"),
    *_required(Text, "cluster"),
    *_required(Boolean, "locked", "needs_visit"),
    Column("on_hold", Boolean, nullable=False, server_default=false()),
    *_optional(Double, "tilt_min_deg", "tilt_max_deg", "power_min_dbm", "power_max_dbm"),
    *_optional(Double, "baseline_tilt_deg", "baseline_power_dbm", "held_until_s"),
    *_optional(Double, "x_m", "y_m", "z_m", "azimuth_deg", "frequency_mhz"),  # it is known by these
)

# A row holds one period of a block of slots, as little-endian float32 [slot, width].
kpis = Table(
    "kpis",
    metadata,
    _key("network", Integer),
    _key("block", Integer),
    _key("time_s", Double),
    *_required(Double, "duration_s"),
    *_required(Integer, "span_s", "width"),
    *_required(LargeBinary, "data"),
)

changes = Table(
    "changes",
    metadata,
    _key("id", Id),
    *_required(Integer, "network"),
    *_required(BigInteger, "plan"),
    *_required(Text, "cell_id", "source", "actor", "state", "reason", "outcome"),
    *_required(Double, "old_tilt_deg", "tilt_deg", "old_power_dbm", "power_dbm"),
    *_optional(Double, "expected_gain_pct", "effect_pct", "applied_s"),
    *_optional(Double, "margin_pct", "sent_s", "steady_since_s"),
    *_required(Double, "proposed_s", "updated_s"),
    Index("changes_by_cell", "network", "cell_id", "id"),
    Index("changes_by_state", "network", "state", "id"),
)

alarms = Table(
    "alarms",
    metadata,
    _serial(),
    *_required(Integer, "network"),
    *_required(Text, "kind", "cell_id", "detail"),
    *_required(Double, "raised_s"),
    *_optional(Double, "cleared_s"),
    *_optional(Text, "acknowledged_by"),
    *_required(Boolean, "notified"),  # the webhook has had its present state
    Index("alarms_active", "network", "cleared_s", "kind", "cell_id"),
    Index("alarms_to_notify", "notified", "id"),
    sqlite_autoincrement=True,
)

audit = Table(
    "audit",
    metadata,
    _serial(),
    *_required(Double, "time_s"),
    *_required(Text, "actor", "action", "target", "reason", "outcome"),
    *_required(Text, "before", "after"),  # JSON
    sqlite_autoincrement=True,
)

models = Table(
    "models",
    metadata,
    _key("name", Text),
    _key("version", BigInteger),
    *_required(Double, "time_s"),
    *_required(Text, "origin"),
    *_required(LargeBinary, "data"),  # little-endian float64
)

baselines = Table(
    "baselines",
    metadata,
    _key("network", Integer),
    _key("name", Text),
    *_required(Double, "time_s"),
    *_required(Text, "actor"),
    *_required(Integer, "cells"),
    *_required(LargeBinary, "data"),  # NumPy's .npz
)

tokens = Table(
    "tokens",
    metadata,
    _key("name", Text),
    Column("digest", Text, nullable=False, unique=True),
    *_required(Text, "role"),
    *_required(Double, "created_s"),
    *_optional(Double, "expires_s", "revoked_s"),
)

# The answers to writes that carried an Idempotency-Key.
receipts = Table(
    "receipts",
    metadata,
    _key("actor", Text),
    _key("key", Text),
    *_required(Text, "fingerprint", "answer"),
    *_required(Double, "time_s"),
    Index("receipts_by_age", "time_s"),
)
