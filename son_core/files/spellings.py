"""What operators, planning tools and vendors call each field, and its units and range."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import inf, log10, nan
from typing import NamedTuple

from son_core.files.values import squeeze


class Unit(NamedTuple):
    """How to get from a unit to the field's own."""

    label: str
    scale: float = 1.0
    offset: float = 0.0
    is_watts: bool = False

    def convert(self, value: float) -> float:
        if not self.is_watts:
            return value * self.scale + self.offset
        if value <= 0:
            raise ValueError("is not a power above zero")
        return 10 * log10(value * self.scale) + 30

    def shift(self, value: float, change: float) -> float:
        """A value in this unit, after a change in the field's own."""
        return value * 10 ** (change / 10) if self.is_watts else value + change / self.scale


def _units(**spelt: Unit) -> dict[str, Unit]:
    return {word: unit for words, unit in spelt.items() for word in words.strip("_").split("_")}


ANGLE = _units(
    deg_degree_degrees_o_grad_graus_grados_degres_град_度=Unit("degrees"),
    _01deg_01degree_01_tenths=Unit("0.1°", 0.1),
)
LENGTH = _units(
    m_meter_meters_metre_metres_metros_mts_mtr_mtrs_м_米=Unit("m"),
    ft_feet=Unit("ft", 0.3048),
    km=Unit("km", 1000),
)
POWER = _units(
    dbm_дбм=Unit("dBm"),
    w_watt_watts_вт=Unit("W", is_watts=True),
    mw=Unit("mW", 1e-3, is_watts=True),
    dbw=Unit("dBW", offset=30),
    _01dbm=Unit("0.1 dBm", 0.1),
)
HERTZ = _units(
    mhz_m_мгц=Unit("MHz"), khz=Unit("kHz", 1e-3), ghz=Unit("GHz", 1e3), hz=Unit("Hz", 1e-6)
)
GAIN = _units(dbi_db=Unit("dBi"), dbd=Unit("dBd", offset=2.15))
COORDINATE = _units(deg_degree_degrees_dd_dec_decimal_wgs84_o_n_e=Unit("degrees"))


@dataclass(frozen=True)
class Field:
    # Regular expressions for squeezed headers, the most telling first, separated by spaces.
    spellings: str
    units: Mapping[str, Unit] = field(default_factory=dict)  # the field's own comes first
    low: float = -inf
    high: float = inf
    # If no unit is written: each that it may be, and where the largest value would then lie.
    unwritten: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    large: bool = False  # whether `1,234` may mean over a thousand
    zero: float = 0.0  # NaN where 0 stands for "not known"

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        units = "|".join(self.units)
        return [
            re.compile(f"(?:lte|nr|4g|5g)?(?:{spelling})(?:(?:in|en|em)?(?P<unit>{units}))?")
            for spelling in self.spellings.split()
        ]


_ID = "(id|identity|identifier|code|no|number|index)"
_OF = "(cell|sector|site|antenna|ant|tx|transmitter|enb|enodeb|gps|wgs84|ue)?"
_ANTENNA = "(antenna|antenne|antena|ant)"
_TILT = "(down)?(tilt|dt|neigung|absenkung|inclinaison|inclinacion|inclinacao)(angle)?"
_ELECTRICAL = "(e|el|elec|elect|electr|ele[ck]tri[a-z]{2,5}|elettrico|eletrico|remoteelectrical)"
_MECHANICAL = "(m|mec|mech|mech?ani[a-z]{2,5}|meccanico)"
_POWER = "(power|pwr|puissance|potencia|potenza|leistung)"
_SENT = "(cell|carrier|total|dl|pa)?(tx|transmit|transmission|output|sende)?"
_FREQUENCY = "(frequency|freq|frequence|frequenz|frequencia|frecuencia|frequenza|частота|频率)"
_BEAM = "(beamwidth|bw|hpbw|width|beam|halfpowerbeamwidth)"
_POWER_UNWRITTEN = {"dbm": (-inf, 70), "w": (0, 500), "01dbm": (200, 700), "mw": (1000, inf)}
_HERTZ_UNWRITTEN = {"mhz": (100, 1e5), "khz": (4e5, 1e8), "hz": (1e8, inf), "ghz": (0, 100)}

FIELDS = {
    "cell_id": Field(
        f"cellid (eutran|nr)?cell(name)?|eutrancell[ft]dd(id)?|nrcell[cd]u(id)?|lncelname"
        "|(nom|nombre|nome)?(de|da)?(cellule|celda|celula|cella)|zelle|zell(en)?name|小区名称?"
        "|(имя)?сот[аы] transmitter(name|id)?|txid|emetteur sector(id|name)"
        f" ecellid|eci|nci|[en]?cgi|globalcellid (local)?cell{_ID}|lcrid|lncel(id)?|ci|cid"
        f"|小区(id|标识) (sector|secteur|sektor|setor|settore|сектор|扇区){_ID}? name id"
    ),
    "site_id": Field(
        f"siteid (existing|physical)?site{_ID}? sitename|(nom|nombre|nome|code|codigo)?(du|de|do)?"
        f"(site|sitio|sito)|standort(name|id)?|сайт|бс|(基站|站点)(名称?|id)?|站名"
        f" ([eg]nodeb|[eg]nb|mrbts|lnbts|bts|node|station){_ID}?|(num)?estac(ao|ion)"
        " ([eg]nodeb|[eg]nb|bts|node|station)name"
    ),
    "lat": Field(
        f"{_OF}(lat|latitude?|latitudine|breitengrad|широта|纬度|緯度|위도) {_OF}lat(itude)?dms",
        COORDINATE, -90, 90,
    ),
    "lon": Field(
        f"{_OF}(lon|long|lng|longitude?|longitudine|lae?ngengrad|долгота|经度|経度|경도)"
        f" {_OF}long?(itude)?dms",
        COORDINATE, -180, 180,
    ),
    "lat_lon": Field("lat(itude)?(lon|long|lng|longitude)|(lon|long|lng|longitude)lat(itude)?"),
    "x_m": Field(f"{_OF}(utm|pos|coord)?(x|easting)(pos|coord|coordinate)?|rechtswert",
                 LENGTH, -4e7, 4e7, large=True),
    "y_m": Field(f"{_OF}(utm|pos|coord)?(y|northing)(pos|coord|coordinate)?|hochwert",
                 LENGTH, -4e7, 4e7, large=True),
    "height_m": Field(
        f"{_ANTENNA}n?(height|ht|hgt|h|hoe?he)(agl)?|(height|hauteur|altura|altezza)(de|da)?l?"
        f"{_ANTENNA}|hba|acl|radcenter|radiationcent(er|re)|высота(подвеса|антенны)|(天线)?挂高"
        "|天线高度 (cell|sector|tx)?(height|ht)(agl)?|agl|hauteur|altura|altezza|hoe?he"
        "|высота|站高",
        LENGTH, 1, 700, zero=nan,
    ),
    "azimuth_deg": Field(
        f"{_OF}(az|azi|azim|azimuth?|azimute|acimut)(angle)?|азимут|方[位向]角|방위각"
        f" {_OF}(bearing|direction|dir|orientation|orientacion|richtung|hauptstrahlrichtung)",
        ANGLE, -360, 360,
    ),
    "tilt_deg": Field(
        f"{_OF}{_ELECTRICAL}{_ANTENNA}?{_TILT}|{_TILT}{_ELECTRICAL}|ret{_TILT}|电子?下?倾角"
        "|电调下?倾角|электрическии(наклон|тилт) ret|et|cellel",
        ANGLE, -30, 30,
    ),
    "mech_tilt_deg": Field(
        f"{_OF}{_MECHANICAL}{_ANTENNA}?{_TILT}|{_TILT}{_MECHANICAL}|机械下?倾角"
        "|механическии(наклон|тилт) mt",
        ANGLE, -90, 90,
    ),
    "total_tilt_deg": Field(
        f"(total|tot|sum|gesamt){_TILT}|{_TILT}totale?|总下?倾角", ANGLE, -90, 90,
    ),
    "some_tilt_deg": Field(f"{_OF}{_TILT}|下倾角|(угол)?наклона?", ANGLE, -30, 30),
    "added_tilt_deg": Field(f"add(itional)?{_ELECTRICAL}{_TILT}", ANGLE, -30, 30),
    "power_dbm": Field(
        f"{_SENT}{_POWER}(de)?(transmissao|transmision|emission)?|ptx|мощность|(发射)?功率"
        f" (configured)?max(imum)?{_SENT}{_POWER}|pmax|{_POWER}max(ima|imale)?|最大发射功率",
        POWER, -20, 70, _POWER_UNWRITTEN, large=True,
    ),
    "rs_power_dbm": Field(
        f"(c?rs|ref(erence)?(signal)?|sspbchblock|ssb|sss)({_POWER}|epre(perantennaport)?)"
        "|参考信号功率|rs功率",
        POWER, -60, 40, {"dbm": (-inf, 40), "01dbm": (40, 400)},
    ),
    "frequency_mhz": Field(
        f"(cell)?(dl|downlink|tx)?(carrier|center|centre)?{_FREQUENCY}(dl|tx)?|fc|中心频率",
        HERTZ, 300, 1e5, _HERTZ_UNWRITTEN, large=True,
    ),
    "earfcn": Field("(dl|downlink)?earfcn(dl)?|(下行|中心)?频点号?", large=True),
    "nr_arfcn": Field("(dl|downlink)?(nr?)?arfcn(dl)? ssb(nr)?arfcn", large=True),
    "low_edge_mhz": Field(f"{_FREQUENCY}(inicial|start)|start{_FREQUENCY}",
                          HERTZ, 300, 1e5, large=True),
    "high_edge_mhz": Field(f"{_FREQUENCY}(final|end|stop)|(end|stop){_FREQUENCY}",
                           HERTZ, 300, 1e5, large=True),
    "band": Field(
        f"({_FREQUENCY}|operating)?band[ae]?(de{_FREQUENCY}s?|indicator|name)?"
        "|faixa|диапазон|频段",
        {"mhz": HERTZ["mhz"]},
    ),
    "carrier": Field("carrier|layer|channel(number)?|porteuse|portadora", {"mhz": HERTZ["mhz"]}),
    "bandwidth_mhz": Field(
        "(dl|downlink|cell|bs)?(channel|ch|carrier|system)?(bandw[idth]{3,4}|bw)(dl)?|channelwidth"
        "|bandbreite|largeurdebande|(ancho|largura)debanda|(ширина)?полос[аы]|(下行)?带宽 emissao",
        HERTZ | _units(rb_prb_rbs_prbs=Unit("resource blocks", 0.2)), 0.18, 2000,
        {"mhz": (0, 400), "khz": (1000, 4e5), "hz": (1e6, inf)}, large=True, zero=nan,
    ),
    "tilt_min_deg": Field(f"min(imum)?{_ELECTRICAL}?{_TILT}|{_ELECTRICAL}?{_TILT}min",
                          ANGLE, -30, 30),
    "tilt_max_deg": Field(f"max(imum)?{_ELECTRICAL}?{_TILT}|{_ELECTRICAL}?{_TILT}max",
                          ANGLE, -30, 30),
    "tilt_step_deg": Field(f"{_ELECTRICAL}?{_TILT}(step|resolution)", ANGLE, 0.01, 10),
    "power_min_dbm": Field("powermin|minpower", POWER, -40, 70, _POWER_UNWRITTEN, large=True),
    "power_max_dbm": Field("powerlimit|powercap", POWER, -20, 70, _POWER_UNWRITTEN, large=True),
    "locked": Field("(is)?locked|lock|frozen"),
    "motor_id": Field(f"(tilt|ret)?motor{_ID}?|retid"),
    "pci": Field("pci|phy(s|sical)?(layer)?cell(id|identity)|物理小区标识", {}, -1, 1007),
    "antenna": Field(
        f"({_ANTENNA})?pattern(file)?|antennafile (main)?{_ANTENNA} {_ANTENNA}(model|type|name)"
    ),
    "antenna_gain_dbi": Field(
        f"{_ANTENNA}?n?(gain|gewinn)|(gain|ganho|ganancia){_ANTENNA}?|天线增益", GAIN, -10, 45
    ),
    "h_beamwidth_deg": Field(
        f"{_ANTENNA}?(h|hor|horiz|horizontal|az|azimuth){_BEAM} {_ANTENNA}?(beamwidth|hpbw)"
        "|angulomeiapotencia|水平(波瓣宽度|半功率角)",
        ANGLE, 3, 360, zero=nan,
    ),
    "v_beamwidth_deg": Field(
        f"{_ANTENNA}?(v|ver|vert|vertical|el|elevation){_BEAM}|垂直(波瓣宽度|半功率角)",
        ANGLE, 1, 360, zero=nan,
    ),
    "technology": Field("technology|technologie|tecnologia|tech|rat|radio|system"),
    "operator": Field("operator(name)?|operadora?|operateur|entidade|betreiber|licensee"),
}  # fmt: skip


class Match(NamedTuple):
    rank: int  # 0 for the standard name
    unit: str  # a key of the field's units, or "" if the header has none


@lru_cache(maxsize=4096)
def meanings(header: str) -> dict[str, Match]:
    """The fields that a header may stand for."""
    key, found = squeeze(header[:200].replace("%", "percent")), {}
    standard = header.casefold().replace(" ", "_")
    if standard in FIELDS:
        unit = standard.rpartition("_")[2]
        return {standard: Match(0, unit if unit in FIELDS[standard].units else "")}
    for name, spec in FIELDS.items():
        for rank, pattern in enumerate(spec.patterns, 1):
            if match := pattern.fullmatch(key):
                found[name] = Match(rank, match["unit"] or "")
                break
    if len(found) > 1:  # "Tilt M" is mechanical, and "Tilt E" electrical
        found.pop("some_tilt_deg", None)
    return found
