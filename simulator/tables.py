"""The tables of a scenario file. Their defaults are those of a bare cell sheet."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
TiltDeg = Annotated[float, Field(ge=-30, le=45)]
PowerDbm = Annotated[float, Field(ge=-30, le=70)]
SpreadDb = Annotated[float, Field(ge=0, le=30)]
DistanceM = Annotated[float, Field(ge=0, le=100_000)]
PlaceM = Annotated[float, Field(ge=-1e8, le=1e8)]
UserCount = Annotated[int, Field(ge=0, le=2_000_000)]
Factor = Annotated[float, Field(gt=0, le=100)]
HeightM = Annotated[float, Field(ge=2, le=1000)]
# A single number stands for the range that holds only it.
one_or_two = BeforeValidator(
    lambda value: value if isinstance(value, list | tuple) else (value, value)
)


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Layout(Table):
    """Where the cells are: a hexagonal grid, unless a sheet or gain maps say."""

    sheet: str = ""
    columns: dict[str, str] = {}
    assume: dict[str, str] = {}
    where: dict[str, str] = {}
    join: tuple[str, ...] = ()
    distinct: bool = False
    worksheet: str | None = None
    gain_maps: str = ""
    sites: int = Field(7, ge=1, le=20_000)
    spacing_m: float = Field(500.0, ge=100, le=50_000)
    wrap: bool = False
    jitter_m: DistanceM = 0.0
    height_m: Annotated[tuple[HeightM, HeightM], one_or_two] = (25.0, 25.0)
    azimuth_jitter_deg: float = Field(0.0, ge=0, le=180)
    frequencies_mhz: tuple[Annotated[float, Field(ge=100, le=100_000)], ...] = Field(
        (2000.0,), min_length=1, max_length=16
    )

    @property
    def rings(self) -> int | None:
        """How many rings surround the centre site, if the sites make whole rings."""
        return next((r for r in range(82) if 3 * r * (r + 1) + 1 == self.sites), None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.sheet and self.gain_maps:
            raise ValueError("give a sheet or gain_maps, not both")
        if self.wrap and (self.sheet or self.gain_maps):
            raise ValueError("wrap needs a grid, not a sheet or gain_maps")
        if self.wrap and not self.rings:
            raise ValueError("wrap needs whole rings of sites: 7, 19, 37, ...")
        if self.height_m[0] > self.height_m[1]:
            raise ValueError("height_m must give the lower height first")
        if len(set(self.frequencies_mhz)) < len(self.frequencies_mhz):
            raise ValueError("frequencies_mhz names a carrier twice")
        return self


class CellValues(Table):
    """Cell-sheet columns that take one value in every cell."""

    tilt_deg: TiltDeg | None = None
    mech_tilt_deg: TiltDeg | None = None
    power_dbm: PowerDbm | None = None
    bandwidth_mhz: float | None = Field(None, ge=0.18, le=400)
    tilt_min_deg: TiltDeg | None = None
    tilt_max_deg: TiltDeg | None = None
    tilt_step_deg: float | None = Field(None, ge=0.05, le=10)
    power_min_dbm: PowerDbm | None = None
    power_max_dbm: PowerDbm | None = None
    antenna_gain_dbi: float | None = Field(None, ge=-10, le=40)
    h_beamwidth_deg: float | None = Field(None, ge=5, le=360)
    v_beamwidth_deg: float | None = Field(None, ge=1, le=180)


class Antenna(Table):
    """What the antennas really do. Controllers are told of patterns, but not columns or errors."""

    model: Literal["sheet", "column"] = "sheet"
    patterns: tuple[str, ...] = Field((), max_length=200)
    elements: int = Field(10, ge=1, le=64)
    element_spacing: float = Field(0.5, ge=0.1, le=2)  # wavelengths
    tilt_error_deg: float = Field(0.0, ge=0, le=10)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.patterns and self.model == "column":
            raise ValueError('give patterns or model = "column", not both')
        return self


class Reference(Table):
    """The settings that results are compared with; by default, the starting ones."""

    tilt_deg: TiltDeg | None = None
    power_dbm: PowerDbm | None = None


class Propagation(Table):
    model: Literal["uma", "tr36814", "hata"] = "uma"
    wall_loss_db: float = Field(20.0, ge=0, le=60)
    walls: Literal["flat", "low_and_high"] = "flat"
    shadowing_db: SpreadDb | None = None
    decorrelation_m: float = Field(50.0, ge=1, le=5000)
    site_correlation: Share | None = None
    metropolitan: bool = False


class Radio(Table):
    noise_figure_db: float = Field(9.0, ge=0, le=30)
    sharing: Literal["round_robin", "proportional_fair"] = "round_robin"
    hysteresis_db: float = Field(0.0, ge=0, le=20)


class Users(Table):
    per_cell: Annotated[tuple[UserCount, UserCount], one_or_two] = (30, 30)
    scale: float = Field(1.0, ge=0, le=1000)
    min_distance_m: float = Field(35.0, ge=0, le=1000)
    reach_m: float | None = Field(None, ge=50, le=100_000)
    indoor_share: Share = 0.8
    upper_floors: bool = False
    speed_kmh: float = Field(3.0, ge=0, le=500)
    turn_s: float = Field(1.0, gt=0)
    roam_m: float = Field(50.0, ge=0, le=500)
    redrawn: UserCount = 0
    pool: UserCount = 0  # redraw from so many fixed places, which is faster than finding new ones

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.per_cell[0] > self.per_cell[1]:
            raise ValueError("per_cell must give the lower count first")
        if self.pool and not self.redrawn:
            raise ValueError("a pool needs redrawn users")
        return self


class Traffic(Table):
    demand_kbps: float | None = Field(None, gt=0, le=1e7)
    idle_load: Share = 0.1
    hourly: tuple[Factor, ...] | None = Field(None, min_length=24, max_length=24)
    weekly: tuple[Factor, ...] | None = Field(None, min_length=7, max_length=7)  # from Monday
    site_variation: float | None = Field(None, ge=0, le=2)  # σ of ln(a site's traffic on a day)
    site_surges_per_week: float | None = Field(None, ge=0, le=100)  # at each site

    @property
    def varies_by_site(self) -> bool:
        return bool(self.site_variation or self.site_surges_per_week)


class Reporting(Table):
    noise_db: SpreadDb = 1.0
    position_error_m: DistanceM = 20.0
    share: float = Field(1.0, gt=0, le=1)


class Spell(Table):
    """Something that lasts from one round until another, given by number or share of the run."""

    from_round: int | None = Field(None, ge=0)
    until_round: int | None = Field(None, ge=0)
    from_share: Share | None = None
    until_share: Share | None = None

    def holds(self, round_: int, rounds: int) -> bool:
        first = _round(self.from_round, self.from_share, rounds) or 0
        end = _round(self.until_round, self.until_share, rounds)
        return first <= round_ and (end is None or round_ < end)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if None not in (self.from_round, self.from_share):
            raise ValueError("give from_round or from_share, not both")
        if None not in (self.until_round, self.until_share):
            raise ValueError("give until_round or until_share, not both")
        for first, end in (self.from_round, self.until_round), (self.from_share, self.until_share):
            if end is not None and end <= (first or 0):
                raise ValueError("it must end after it starts")
        return self


class Outage(Spell):
    site: str = ""  # by default, the one nearest the centre


class Surge(Spell):
    factor: float = Field(gt=0, le=100)


class Crowds(Spell):
    count: int = Field(1, ge=1, le=20_000)
    users: UserCount
    sigma_m: float = Field(45.0, ge=1, le=10_000)
    offset_m: DistanceM = 50.0
    at_m: tuple[PlaceM, PlaceM] | None = None
    commute: bool = False


def _round(number: int | None, share: float | None, rounds: int) -> int | None:
    return number if share is None else int(share * rounds + 1e-9)
