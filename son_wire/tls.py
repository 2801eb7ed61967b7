"""Mutual TLS. A certificate names a role, not a host, so services can move and multiply."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import grpc

from son_core.errors import InputError
from son_core.node import NMS, RADIO

AGENT = "agent"
ROLES = (NMS, RADIO, AGENT)
AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE = "ca.crt", "tls.crt", "tls.key"


@dataclass(frozen=True, repr=False)
class Identity:
    authority: bytes
    certificate: bytes
    key: bytes

    @classmethod
    def load(cls, folder: Path, role: str) -> Self:
        names = (AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE)
        try:
            return cls(*((folder / role / name).read_bytes() for name in names))
        except FileNotFoundError as error:
            raise InputError(
                f"{error.filename}: no certificate there. `son certs {folder}` makes a set, "
                "which every service must share"
            ) from error

    def for_server(self) -> grpc.ServerCredentials:
        pair = (self.key, self.certificate)
        return grpc.ssl_server_credentials([pair], self.authority, require_client_auth=True)

    def for_client(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self.authority, self.key, self.certificate)
