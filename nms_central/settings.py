"""What the NMS is configured with."""

import json
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from son_core.errors import InputError
from son_core.files.source import decode, read_bytes
from son_core.messages import Control
from son_wire.settings import NMS_ADDRESS, RADIO_ADDRESS, Address, ServiceSettings

MAX_SECRET_BYTES = 2**20


class NmsSettings(ServiceSettings):
    nms_listen: Address = NMS_ADDRESS
    radio_address: Address = RADIO_ADDRESS
    http_listen: Address = "127.0.0.1:8000"
    https_cert: FilePath | None = None
    https_key: FilePath | None = None
    rate_limit_per_s: float = Field(default=500.0, gt=0, allow_inf_nan=False)  # for each token

    # Each secret may come from a file instead.
    database_url: SecretStr = SecretStr("sqlite:///son-data/son.db")
    database_url_file: Path | None = None
    database_password: SecretStr = SecretStr("")
    database_password_file: Path | None = None
    admin_token: SecretStr = SecretStr("")
    admin_token_file: Path | None = None  # a generated token is written here if there is no file
    webhook_url: SecretStr = SecretStr("")
    webhook_url_file: Path | None = None

    database_wait_s: float = Field(default=120.0, ge=0)  # at the start
    retention_days: float = Field(default=400.0, ge=1, allow_inf_nan=False)

    controller: str = "rlfnn"
    scheduler: str = ""
    seed: int = Field(default=0, ge=0, lt=2**63)
    options: str = "{}"
    expected_agents: int = Field(default=0, ge=0)  # the first leases wait for this many

    @field_validator("options", mode="before")
    @classmethod
    def _as_json(cls, options: object) -> str:
        tables = json.loads(options) if isinstance(options, str) else options
        if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
            raise ValueError('should hold a table for each controller, as {"decco": {"eta": 0.8}}')
        return json.dumps(tables, default=str)

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if bool(self.https_cert) != bool(self.https_key):
            raise ValueError("HTTPS needs both https_cert and https_key")
        return self

    @property
    def control(self) -> Control:
        return Control(self.controller, self.scheduler, self.seed, self.options)

    @property
    def webhook(self) -> str:
        url = self.secret("webhook_url")
        try:
            usable = urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname)
        except ValueError:
            usable = False
        if url and not usable:
            raise InputError("webhook_url: should be an http:// or https:// address")
        return url

    def secret(self, name: str) -> str:
        if not (path := getattr(self, f"{name}_file")):
            return str(getattr(self, name).get_secret_value()).strip()
        if not (secret := decode(read_bytes(path, MAX_SECRET_BYTES), str(path)).strip()):
            raise InputError(f"{name}_file: {path} is empty")
        return secret
