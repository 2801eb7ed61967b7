"""Bearer tokens. Only a digest of each is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import Connection, select

from nms_central.store.schema import tokens

Role = Literal["viewer", "operator", "admin"]


@dataclass(frozen=True)
class Token:
    name: str
    digest: str
    role: Role
    created_s: float
    expires_s: float | None = None
    revoked_s: float | None = None

    def is_valid(self, now_s: float) -> bool:
        return self.revoked_s is None and (self.expires_s is None or now_s < self.expires_s)

    def may(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)


def new_secret() -> str:
    return f"son_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def load_tokens(connection: Connection) -> dict[str, Token]:
    """By digest."""
    return {row.digest: Token(**row._asdict()) for row in connection.execute(select(tokens))}


def add_token(connection: Connection, token: Token) -> None:
    connection.execute(tokens.insert(), vars(token))


def revoke_token(connection: Connection, name: str, now_s: float) -> None:
    connection.execute(tokens.update().filter_by(name=name, revoked_s=None).values(revoked_s=now_s))


def set_admin_token(connection: Connection, secret: str, now_s: float) -> bool:
    """Make a secret the token called "admin", unless it is known: a revoked one stays revoked."""
    known = load_tokens(connection)
    if digest_of(secret) in known:
        return False
    revoke_token(connection, "admin", now_s)
    retired = tokens.update().filter_by(name="admin").values(name=f"admin~{len(known)}")
    connection.execute(retired)
    add_token(connection, Token("admin", digest_of(secret), "admin", now_s))
    return True
