"""What runs, within which limits, and the one control that stops it all."""

import json
import time
from dataclasses import asdict, replace
from math import inf
from typing import Annotated, Self
from zoneinfo import available_timezones

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from nms_central.api.access import ADMIN, Act, IfMatch, Service, check_tag, live_of, tag_of
from nms_central.api.shapes import Body, Flag, Name, finite
from nms_central.live import Live
from nms_central.nms import Choice, Nms
from nms_central.options import check_control
from nms_central.store.documents import Documents
from nms_central.workflow import actions
from nms_central.workflow.actions import ConflictError
from son_core.controllers import controller_names
from son_core.limits import Limits
from son_core.messages import SwitchSite
from son_core.node import RADIO, Envelope

router = APIRouter(tags=["control"])
Bound = Annotated[float, Field(ge=0, le=1000, strict=True)]
Seconds = Annotated[float, Field(ge=0, le=1e9, strict=True)]


class Stopped(BaseModel):
    stopped: bool


class Running(BaseModel):
    controller: str
    scheduler: str = Field(description="Of a massive-MIMO network. It is set in the radio.")
    options: dict[str, dict[str, JsonValue]]
    available: list[str]


class Switch(Body):
    controller: Name = Field(examples=["planner"])
    options: dict[Name, dict[Name, Flag | int | float | Name]] | None = Field(
        None,
        description="By controller, the defaults to override. Left out, they stay.",
        examples=[{"planner": {"objective": "coverage"}}],
    )


class Bounds(BaseModel):
    """Null is no bound, and must be stated."""

    model_config = ConfigDict(extra="forbid")
    max_tilt_step_deg: Bound | None = Field(examples=[1.0])
    max_power_step_db: Bound | None = Field(examples=[1.0])
    max_tilt_drift_deg: Bound | None = Field(description="From the baseline.", examples=[4.0])
    max_power_drift_db: Bound | None = Field(examples=[6.0])
    daily_moves: Bound | None = Field(description="Of a tilt motor.", examples=[2])
    wait_s: Seconds = Field(description="Between a cell's changes.", examples=[21600])
    verify: Flag = Field(description="Judge changes, and undo harmful ones.", examples=[True])

    @classmethod
    def of(cls, limits: Limits) -> Self:
        return cls(**{k: v if k == "verify" else finite(v) for k, v in asdict(limits).items()})


class Settings(BaseModel):
    timezone: str
    limits: Bounds
    own_limits: bool = Field(description="False while they are the network's profile.")
    cooldown_s: float
    proposal_life_s: float | None


class SettingsEdit(Body):
    """What is left out stays."""

    timezone: str | None = Field(None, examples=["Europe/Berlin"])
    limits: Bounds | None = Field(None, description="Null goes back to the network's profile.")
    cooldown_s: Seconds | None = None
    proposal_life_s: Seconds | None = None

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError("should be a name like Europe/Berlin")
        return name


class SiteEdit(Body):
    on_air: Flag


class Site(BaseModel):
    site_id: str
    on_air: bool


@router.post("/stop")
def stop(act: Act, body: Body | None = None) -> Stopped:
    """No further change goes out, and waiting ones are cancelled. It needs no database."""
    return act.run_at_once(lambda: _set_stopped(act, True, body))


@router.post("/resume")
def resume(act: Act, body: Body | None = None) -> Stopped:
    return act.run(Stopped, lambda: _set_stopped(act, False, body))


@router.get("/control")
def get_control(nms: Service, response: Response) -> Running:
    response.headers["ETag"] = tag_of(running := _running(nms))
    return running


@router.put("/control")
def switch_controller(act: Act, body: Switch, if_match: IfMatch = None) -> Running:
    """It takes effect in the next round. What each controller has learned is kept."""
    nms = act.nms
    control = replace(nms.central.control, controller=body.controller)
    if body.options is not None:
        control = replace(control, options=json.dumps(body.options))
    check_control(control, live_of(nms).network)

    def work() -> Running:
        check_tag(if_match, tag_of(before := _running(nms)))
        nms.send(nms.central.set_control(control, time.monotonic()))
        act.store(lambda tx: Documents(tx).put_json("control", Choice(nms.configured, control)))
        was, now = (each.model_dump(exclude={"available"}) for each in (before, _running(nms)))
        act.audit("control.switch", body.controller, body.reason, was, now)
        return _running(nms)

    return act.run(Running, work)


@router.get("/settings")
def get_settings(nms: Service, response: Response) -> Settings:
    response.headers["ETag"] = tag_of(settings := _settings(live_of(nms)))
    return settings


@router.patch("/settings", dependencies=ADMIN)
def edit_settings(act: Act, edit: SettingsEdit, if_match: IfMatch = None) -> Settings:
    def work() -> Settings:
        live = live_of(act.nms)
        check_tag(if_match, tag_of(before := _settings(live)))
        given = edit.model_dump(exclude={"reason", "limits"}, exclude_none=True)
        if "limits" in edit.model_fields_set:
            bounds = edit.limits.model_dump().items() if edit.limits else ()
            limits = {name: inf if value is None else value for name, value in bounds}
            given["limits"] = Limits(**limits) if limits else None  # type: ignore[arg-type]
        live.book.set_policy(replace(live.book.scope.policy, **given))
        act.nms.send(act.nms.central.reissue(time.monotonic()))
        after = _settings(live)
        act.audit("settings.edit", "settings", edit.reason, before.model_dump(), after.model_dump())
        return after

    return act.run(Settings, work)


@router.put("/sites/{site_id:path}", status_code=202)
def switch_site(act: Act, site_id: str, body: SiteEdit) -> Site:
    """Switch a simulated site off or on, to see the network heal."""

    def work() -> Site:
        live = live_of(act.nms)
        if not live.network.capabilities.simulated:
            raise ConflictError("only a simulated site can be switched")
        if site_id not in live.sites.tolist():
            raise HTTPException(404, f"there is no site {site_id}")
        act.nms.send([Envelope(RADIO, SwitchSite(site_id, body.on_air))])
        act.audit("site.switch", site_id, body.reason, after={"on_air": body.on_air})
        return Site(site_id=site_id, on_air=body.on_air)

    return act.run(Site, work)


def _set_stopped(act: Act, stopped: bool, body: Body | None) -> Stopped:
    book = live_of(act.nms).book
    was = {"stopped": book.scope.policy.stopped}
    actions.set_stopped(book, stopped)
    action, reason = "stop" if stopped else "resume", body.reason if body else ""
    act.audit(f"control.{action}", "network", reason, was, {"stopped": stopped})
    return Stopped(stopped=stopped)


def _running(nms: Nms) -> Running:
    control = nms.central.control
    return Running(
        controller=control.controller,
        scheduler=control.scheduler,
        options=json.loads(control.options),
        available=controller_names(),
    )


def _settings(live: Live) -> Settings:
    policy = live.book.scope.policy
    return Settings(
        timezone=policy.timezone,
        limits=Bounds.of(live.workflow.limits),
        own_limits=policy.limits is not None,
        cooldown_s=policy.cooldown_s,
        proposal_life_s=finite(policy.proposal_life_s),
    )
