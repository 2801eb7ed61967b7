"""Which counters mean what."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from son_gateway.options import Options


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Formula(Options):
    """The sum of `counter`, over the sum of `per` if that is given, times `scale`."""

    counter: Names = Field(min_length=1)
    per: Names = ()
    scale: float = Field(1.0, gt=0)


def _formulas(value: Any) -> Any:
    return [{"counter": each} if isinstance(each, str) else each for each in _listed(value)]


# Alternatives: each cell takes the first whose counters it has.
Formulas = Annotated[tuple[Formula, ...], BeforeValidator(_formulas)]


def _default(*formulas: str | dict[str, Any]) -> Any:
    return Field(formulas, validate_default=True)


class Histogram(Options):
    counter: str  # holds a list of all bins; or, with {bin} in it, names a counter per bin
    first_bin: int = 1
    edges_kbps: tuple[Annotated[float, Field(ge=0)], ...] = Field(min_length=3, max_length=1001)

    @field_validator("edges_kbps")
    @classmethod
    def _rising(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError("must rise")
        return edges


class Cqi(Options):
    counter: str  # may hold {rank}; without {cqi}, it is a list of the 16 counts
    table: Literal[1, 2, 3] = 1


class CounterMap(Options):
    """The defaults read TS 28.552 (NR), TS 32.425 (LTE), and columns named as the keys are."""

    users: Formulas = _default("DRB.MeanActiveUeDl", "DRB.UEActiveDl", "RRC.ConnMean", "users")
    load: Formulas = _default(
        {"counter": "RRU.PrbTotDl", "scale": 0.01},
        {"counter": "RRU.PrbUsedDl", "per": "RRU.PrbAvailDl"},
        "load",
        {"counter": "load_pct", "scale": 0.01},
    )
    traffic_kbps: Formulas = _default("traffic_kbps")
    volume_kbit: Formulas = _default(
        {"counter": "DRB.PdcpSduVolumeDL", "scale": 1000}, "volume_kbit"
    )
    mean_kbps: Formulas = _default("DRB.UEThpDl", "DRB.IPThpDl", "mean_kbps")
    edge_kbps: Formulas = _default("edge_kbps")
    median_kbps: Formulas = _default("median_kbps")
    mean_se: Formulas = _default("mean_se")
    edge_se: Formulas = _default("edge_se")
    median_se: Formulas = _default("median_se")
    downtime_s: Formulas = _default("downtime_s")
    histogram: Histogram | None = None  # of throughput; its edges are the vendor's
    cqi: tuple[Cqi, ...] = (
        Cqi(counter="CARR.WBCQIDist.Bin{cqi}"),
        *(
            Cqi(counter=f"CARR.WBCQIDist.{bin_}{{cqi}}.{bin_}{{rank}}.{bin_}{table}", table=table)
            for bin_ in ("Bin", "")
            for table in (1, 2, 3)
        ),
    )
    spread: float = Field(0.8, gt=0, le=3)  # σ of ln(throughput) in a cell, where only means come
