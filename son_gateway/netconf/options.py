"""Where the nodes are, and where their models keep tilt and power."""

from math import log10, nan
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from son_gateway.options import Options, Place

_SA5 = "urn:3gpp:sa5:_3gpp-"
NAMESPACES = {
    "ManagedElement": f"{_SA5}common-managed-element",
    "GNBDUFunction": f"{_SA5}nr-nrm-gnbdufunction",
    "NRCellDU": f"{_SA5}nr-nrm-nrcelldu",
    "NRSectorCarrier": f"{_SA5}nr-nrm-nrnetwork-nrsectorcarrier",
    "CommonBeamformingFunction": f"{_SA5}nr-nrm-nrnetwork-commonbeamformingfunction",
    "GNBCUCPFunction": f"{_SA5}nr-nrm-gnbcucpfunction",
    "NRCellCU": f"{_SA5}nr-nrm-nrcellcu",
    "NRCellRelation": f"{_SA5}nr-nrm-nrcellrelation",
}
DU = "ManagedElement[id={element}]/GNBDUFunction[id=*]"
CELL = DU + "/NRCellDU[id={cell}]/attributes"
CARRIER = DU + "/NRSectorCarrier[id={carrier}]"
MILLIWATTS = {"mW": 1.0, "W": 1e3}


class Leaf(Options):
    """A setting. In its unit, it is the leaf's value times `scale`, plus `offset`."""

    path: str
    actual: str | None = None  # a state leaf that shows what is in force, if `path` may not
    scale: float = 1.0  # negative where the equipment counts the other way
    offset: float = 0.0
    decimals: int = Field(0, ge=0, le=18)

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: float) -> float:
        if scale == 0:
            raise ValueError("must not be 0")
        return scale

    def decode(self, text: str) -> float:
        try:
            return round(self._from_unit(float(text) * self.scale + self.offset), 6)
        except ValueError:
            return nan

    def encode(self, value: float) -> str:
        raw = round((self._to_unit(value) - self.offset) / self.scale, self.decimals)
        return f"{raw + 0.0:.{self.decimals}f}"  # adding zero turns -0 into 0

    def _from_unit(self, value: float) -> float:
        return value

    def _to_unit(self, value: float) -> float:
        return value


class Tilt(Leaf):
    """In degrees, positive down."""

    path: str = CARRIER + "/CommonBeamformingFunction[id=*]/attributes/digitalTilt"
    scale: float = 0.1


class Power(Leaf):
    path: str = CARRIER + "/attributes/configuredMaxTxPower"
    # No default: the standard says milliwatts, but some equipment keeps dBm in the same leaf.
    unit: Literal["mW", "W", "dBm"]

    def _from_unit(self, value: float) -> float:
        # To 0.001 dB, so that the 39811 mW written for 46 dBm reads back as 46.
        return value if self.unit == "dBm" else round(10 * log10(value * MILLIWATTS[self.unit]), 3)

    def _to_unit(self, value: float) -> float:
        return value if self.unit == "dBm" else float(10 ** (value / 10) / MILLIWATTS[self.unit])


class Node(Options):
    host: str
    port: int = Field(830, gt=0, lt=2**16)
    host_key: str  # the line of its ssh_host_*_key.pub; no other key is accepted
    sites: tuple[str, ...] = ()  # of the sheet; one node may leave them out, and has the rest

    @field_validator("host_key")
    @classmethod
    def _base64_part(cls, line: str) -> str:
        for word in line.split():
            if word.startswith("AAAA"):
                return word
        raise ValueError('must be a public key, such as "ssh-ed25519 AAAAC3Nz..."')


class NetconfOptions(Options):
    username: str
    key_file: Place | None = None
    password_file: Place | None = None  # holds the password, or the key's passphrase
    nodes: tuple[Node, ...] = Field(min_length=1)
    tilt: Tilt | None = None  # a setting without a table is never read or written
    power: Power | None = None
    carrier: str = CELL + "/nRSectorCarrierRef"  # {carrier} is the last id of this leaf's value
    state: str = CELL + "/administrativeState"  # "" where there is none
    on_air: str = "UNLOCKED"  # the value of `state` for a cell that is on air
    relations: bool = True  # take neighbours from NRCellRelation
    namespaces: dict[str, str] = Field(default_factory=dict)
    timeout_s: float = Field(10.0, gt=0, le=600)  # of each request
    settle_s: float = Field(300.0, ge=0)

    @field_validator("key_file", "password_file")
    @classmethod
    def _there(cls, path: Path) -> Path:
        if not path.is_file():
            raise ValueError(f"there is no such file as {path}")
        return path

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.key_file or self.password_file):
            raise ValueError("needs a key_file or a password_file")
        if not (self.tilt or self.power):
            raise ValueError("needs a tilt table, a power table, or both")
        return self
