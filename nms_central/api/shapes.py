"""The types that many routes share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf, isfinite
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, Row, Table

from nms_central.store import logs

MAX_PAGE = 10_000
MAX_LISTED = 100_000
T = TypeVar("T")

# Databases and spreadsheets cannot all hold control characters.
_PRINTABLE = r"^[^\x00-\x08\x0b\x0c\x0e-\x1f]*$"
Text = Annotated[str, StringConstraints(max_length=1000, pattern=_PRINTABLE)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$")]
Id = Annotated[int, Field(ge=1, le=2**53)]
Ids = Annotated[list[Annotated[Id, Field(strict=True)]], Field(min_length=1, max_length=MAX_LISTED)]
Number = Annotated[float, Field(ge=-1000, le=1000, strict=True)]
Flag = Annotated[bool, Field(strict=True)]


class Body(BaseModel):
    """A request's body. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    reason: Text = Field("", description="For the audit trail.", examples=["Ticket 4711"])


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    limit: int
    offset: int


@dataclass
class _Paging:
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0

    @property
    def part(self) -> slice:
        return slice(self.offset, self.offset + self.limit)

    def page(self, items: Sequence[T], total: int) -> Page[T]:
        return Page(items=list(items), total=total, limit=self.limit, offset=self.offset)

    def cut(self, everything: Sequence[T]) -> Page[T]:
        return self.page(everything[self.part], len(everything))

    def rows(
        self, connection: Connection, table: Table, conditions: Sequence[ColumnElement[bool]]
    ) -> tuple[Sequence[Row[Any]], int]:
        return logs.page(connection, table, conditions, self.limit, self.offset)


@dataclass
class _Period:
    start: Annotated[AwareDatetime | None, Query(examples=["2026-01-05T00:00:00Z"])] = None
    end: Annotated[AwareDatetime | None, Query()] = None

    @property
    def span_s(self) -> tuple[float, float]:
        """Times are served rounded to a microsecond, and one sent back must find its own row."""
        return (
            self.start.timestamp() - 1e-6 if self.start else -inf,
            self.end.timestamp() + 1e-6 if self.end else inf,
        )

    def holds(self, time_s: ColumnElement[float]) -> list[ColumnElement[bool]]:
        return [time_s.between(*self.span_s)] if self.start or self.end else []


Paging = Annotated[_Paging, Depends()]
Period = Annotated[_Period, Depends()]


def moment(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)


def dated(row: Row[Any]) -> dict[str, Any]:
    """A row's columns, with `x_s` as the time `x_at`."""
    values = row._asdict()
    times = {name: values[name] for name in values if name.endswith("_s")}
    return values | {
        "time" if name == "time_s" else f"{name[:-2]}_at": None if at_s is None else moment(at_s)
        for name, at_s in times.items()
    }


def finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def matching(table: Table, **wanted: object) -> list[ColumnElement[bool]]:
    """Conditions for the filters that are given. A list matches any of its values."""
    return [
        table.c[name].in_(value) if isinstance(value, list) else table.c[name] == value
        for name, value in wanted.items()
        if value is not None
    ]
