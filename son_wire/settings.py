"""What every service is configured with: a TOML file, overridden by `SON_*` variables."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from son_core.files.toml import explain, read_toml


def _host_and_port(address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("should have the form HOST:PORT")
    return address


Address = Annotated[str, AfterValidator(_host_and_port)]
RADIO_ADDRESS = "127.0.0.1:50051"
NMS_ADDRESS = "127.0.0.1:50052"


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SON_", extra="forbid", env_ignore_empty=True)

    certs_dir: Path = Path("son-data/certs")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_listen: Address | None = None  # for Prometheus

    @classmethod
    def load(cls, path: Path | None = None, **options: object) -> Self:
        """Options that are not None come first, then the variables, then the file."""
        values = (read_toml(path) if path else {}) | EnvSettingsSource(cls)()
        values |= {name: value for name, value in options.items() if value is not None}
        try:
            return cls(**values)
        except ValidationError as error:
            raise explain(cls, error, str(path or "SON_* settings")) from error


class RadioSettings(ServiceSettings):
    radio_listen: Address = RADIO_ADDRESS
    deadline_s: float = Field(default=2.0, gt=0, allow_inf_nan=False)  # for agents to answer
