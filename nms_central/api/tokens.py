"""Tokens and their roles."""

import time
from dataclasses import replace
from datetime import datetime
from typing import Self

from fastapi import APIRouter, HTTPException
from pydantic import AwareDatetime, BaseModel, Field

from nms_central.api.access import ADMIN, Act, Caller, Service
from nms_central.api.shapes import Body, Name, Page, Paging, moment
from nms_central.store.tokens import Role, Token, add_token, digest_of, new_secret, revoke_token
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.records import EXTERNAL, SYSTEM

router = APIRouter(tags=["tokens"])
LAST_TIME_S = 2.5e11  # the year 9892, which any time zone can still write


class Holder(BaseModel):
    name: str
    role: Role
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    @classmethod
    def of(cls, token: Token) -> Self:
        return cls(
            name=token.name,
            role=token.role,
            created_at=moment(token.created_s),
            expires_at=moment(token.expires_s) if token.expires_s else None,
            revoked_at=moment(token.revoked_s) if token.revoked_s else None,
        )


class Issued(Holder):
    token: str | None = Field(None, description="Shown once: a repeated request gets null.")


class NewToken(Body):
    name: Name = Field(description="Appears in the audit trail.", examples=["night-shift"])
    role: Role = Field(examples=["operator"])
    expires_at: AwareDatetime | None = None


@router.get("/me")
def get_me(token: Caller) -> Holder:
    return Holder.of(token)


@router.get("/tokens", dependencies=ADMIN)
def list_tokens(nms: Service, paging: Paging) -> Page[Holder]:
    return paging.cut([Holder.of(t) for t in sorted(nms.tokens.values(), key=lambda t: t.name)])


@router.post("/tokens", status_code=201, dependencies=ADMIN)
def create_token(act: Act, body: NewToken) -> Issued:
    secret, nms = new_secret(), act.nms

    def work() -> Issued:
        if body.name in (SYSTEM, EXTERNAL, *(token.name for token in nms.tokens.values())):
            raise ConflictError(f"the name {body.name} is taken, even if its token is revoked")
        expires_s = min(body.expires_at.timestamp(), LAST_TIME_S) if body.expires_at else None
        if expires_s is not None and expires_s <= time.time():
            raise ConflictError("expires_at has passed already")
        token = Token(body.name, digest_of(secret), body.role, time.time(), expires_s)
        nms.tokens = nms.tokens | {token.digest: token}
        act.store(lambda tx: add_token(tx, token))
        act.audit("token.create", body.name, body.reason, after={"role": body.role})
        return Issued.of(token)

    # The answer that `run` stores for a repeat must not hold the secret.
    issued = act.run(Issued, work)
    return issued.model_copy(update={"token": secret if digest_of(secret) in nms.tokens else None})


@router.delete("/tokens/{name}", dependencies=ADMIN)
def revoke(act: Act, name: Name) -> Holder:
    nms = act.nms

    def work() -> Holder:
        now_s = time.time()
        if not (token := next((each for each in nms.tokens.values() if each.name == name), None)):
            raise HTTPException(404, f"there is no token {name}")
        admins = [
            each for each in nms.tokens.values() if each.may("admin") and each.is_valid(now_s)
        ]
        if admins == [token]:
            raise ConflictError("this is the last admin token: create another first")
        token = replace(token, revoked_s=token.revoked_s or now_s)
        nms.tokens = nms.tokens | {token.digest: token}
        act.store(lambda tx: revoke_token(tx, name, now_s))
        act.audit("token.revoke", name, "")
        return Holder.of(token)

    return act.run(Holder, work)
