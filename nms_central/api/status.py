"""The first screen: are users better off, what changed, and what needs me?"""

import time
from contextlib import suppress
from datetime import datetime
from math import isfinite, nan
from typing import Self

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import func, select

from nms_central.api.access import Service
from nms_central.api.changes import Change
from nms_central.api.shapes import Page, Paging, finite, moment
from nms_central.evidence.comparison import EDGE, MEDIAN, USER_KPI
from nms_central.live import Live
from nms_central.nms import Nms
from nms_central.samples import network_figures
from nms_central.store.schema import alarms, changes
from nms_central.store.writer import PASSING
from son_core.columns import Floats
from son_core.controllers import FIXED
from son_core.kpi import watts
from son_core.node import LEASE_S
from son_core.times import in_utc

router = APIRouter(tags=["status"])
RECENT = 10
MEASURES = {"user_kpi_kbps": USER_KPI, "edge_kbps": EDGE, "median_kbps": MEDIAN}


class Kpis(BaseModel):
    user_kpi_kbps: float | None = Field(description="0.7 × edge + 0.3 × median, over all cells.")
    edge_kbps: float | None
    median_kbps: float | None
    jkpi_kbps: float | None
    tx_power_w: float | None = Field(description="The mean of the cells on air.")
    users: float | None
    load: float | None
    traffic_kbps: float | None
    cells_reporting: float | None
    case: float | None
    cese: float | None

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls.named({name: float(x) for name, x in network_figures(values).items()})

    @classmethod
    def named(cls, figures: dict[str, float]) -> Self:
        return cls(**{name: finite(value) for name, value in figures.items()})


class About(BaseModel):
    name: str
    simulated: bool
    cells: int
    sites: int
    has_mimo: bool
    has_reports: bool
    on_globe: bool = Field(description="Its cells have a latitude and a longitude.")


class Changed(BaseModel):
    cells_off_baseline: int = 0
    under_way: int = Field(0, description="Approved or sent, and not yet read back.")
    being_judged: int = 0
    recent: list[Change] = Field([], description="The newest that reached the network.")


class NeedsMe(BaseModel):
    proposals: int = 0
    alarms: int = Field(0, description="Active, and not acknowledged.")
    on_hold: int = Field(0, description="Cells that controllers leave alone until `/release`.")
    problems: list[str]


class Summary(BaseModel):
    network: About | None = None
    round: int
    time: datetime | None = None
    controller: str
    stopped: bool = False
    agents: int
    now: Kpis | None = None
    uncertain_cells: int = Field(0, description="Whose figures in `now` may predate a change.")
    baseline: Kpis | None = Field(None, description="`now`, less `change_pct`.")
    change_pct: Kpis | None = Field(
        None, description="From the baseline, at like hours and traffic. Null is no claim."
    )
    margin_pct: Kpis | None = Field(None, description="Of `change_pct`: about a 95% interval.")
    comparison: str = Field("", description="What was compared, or why nothing was.")
    same_hour: bool = Field(False, description="There is a comparison at like hours.")
    changed: Changed = Changed()
    needs_me: NeedsMe


class Agent(BaseModel):
    name: str
    address: str
    cells: int
    pinned: bool
    silent_s: float = Field(description="Since its last heartbeat.")


@router.get("/summary")
def get_summary(nms: Service) -> Summary:
    """It answers even while the database is away."""
    live = nms.live
    summary = Summary(
        round=nms.round,
        controller=nms.central.running.controller,
        agents=len(nms.central.roster.members),
        needs_me=NeedsMe(problems=_problems(nms, live)),
    )
    if live:
        _describe(summary, live)
        if not nms.writer.frozen:
            with suppress(*PASSING):
                _look_up(summary, nms, live)
    return summary


@router.get("/agents")
def list_agents(nms: Service, paging: Paging) -> Page[Agent]:
    roster, now_s = nms.central.roster, time.monotonic()
    holders = roster.holders
    counts = np.bincount(holders.holder + 1)[1:].tolist()
    cells = dict(zip(holders.agents, counts, strict=False))
    agents = [
        Agent(
            name=name,
            address=member.address,
            cells=cells.get(name, 0),
            pinned=bool(member.pinned),
            silent_s=round(max(now_s - member.seen_s, 0.0), 1),
        )
        for name, member in sorted(roster.members.copy().items())
    ]
    return paging.cut(agents)


def _describe(summary: Summary, live: Live) -> None:
    network, book, sample = live.network, live.book, live.sample
    summary.network = About(
        name=network.name,
        simulated=network.capabilities.simulated,
        cells=len(network.cells),
        sites=len(live.sites),
        has_mimo=network.capabilities.has_mimo,
        has_reports=network.capabilities.has_reports,
        on_globe=bool(np.isfinite(network.origin_lat)),
    )
    summary.time = moment(book.time_s) if book.time_s else None
    summary.stopped = book.scope.policy.stopped
    waiting = book.waiting.rows
    summary.needs_me.proposals = int(np.count_nonzero(waiting.state == "proposed"))
    summary.needs_me.alarms = len(book.alarms)
    summary.needs_me.on_hold = int(book.scope.cells.on_hold.sum())
    summary.changed = Changed(
        cells_off_baseline=int(book.off_baseline.sum()),
        under_way=len(waiting) - summary.needs_me.proposals + len(book.sent.rows),
        being_judged=len(book.applied.rows),
    )
    if sample:
        summary.now = Kpis.of(sample.network)
        summary.uncertain_cells = int(np.count_nonzero(sample.figure("uncertain") > 0))
        _compare(summary, live, network_figures(sample.network))


def _compare(summary: Summary, live: Live, now: dict[str, Floats]) -> None:
    gain, book, on_air = live.gain, live.book, live.workflow.arrivals.on_air
    change_pct, margin_pct = dict.fromkeys(now, nan), dict.fromkeys(now, nan)
    for name, measure in MEASURES.items():
        change_pct[name], margin_pct[name] = (
            gain.gain_pct[measure, -1],
            gain.margin_pct[measure, -1],
        )
    baseline = {name: float(now[name] / (1 + change_pct[name] / 100)) for name in now}
    if not book.off_baseline.any():
        baseline = {name: float(value) for name, value in now.items()}
    if on_air.any():  # power is set, not measured, so it compares exactly
        powers_dbm = book.motion.power_dbm, book.scope.cells.baseline_power_dbm
        now_w, baseline_w = (float(watts(dbm[on_air]).mean()) for dbm in powers_dbm)
        baseline["tx_power_w"] = baseline_w
        summary.now = Kpis.named({name: float(now[name]) for name in now} | {"tx_power_w": now_w})
        change_pct["tx_power_w"], margin_pct["tx_power_w"] = 100 * (now_w / baseline_w - 1), 0.0
    summary.baseline, summary.comparison = Kpis.named(baseline), gain.basis
    if isfinite(change_pct["user_kpi_kbps"]):
        summary.change_pct, summary.margin_pct = Kpis.named(change_pct), Kpis.named(margin_pct)
        summary.same_hour = True


def _look_up(summary: Summary, nms: Nms, live: Live) -> None:
    # "+ 0" makes the database walk back along the key, instead of sorting the network's rows.
    own = select(changes).where(changes.c.network + 0 == live.slots.id)
    recent = own.where(changes.c.applied_s.is_not(None)).order_by(changes.c.id.desc()).limit(RECENT)
    unseen = select(func.count()).select_from(alarms)
    unseen = unseen.filter_by(network=live.slots.id, cleared_s=None, acknowledged_by=None)
    with nms.database.read() as connection:
        summary.changed.recent = [Change.of(row) for row in connection.execute(recent).all()]
        summary.needs_me.alarms = connection.scalar(unseen) or 0


def _problems(nms: Nms, live: Live | None) -> list[str]:
    now_s, central, found = time.monotonic(), nms.central, []
    if fault := nms.writer.fault:
        found.append(f"Nothing can be stored, so no cell is changed. The database: {fault}.")
    if now_s > nms.radio_seen_s + LEASE_S:
        found.append("The radio does not answer.")
    if not central.roster.members:
        found.append("No agent is connected.")
    elif central.roster.holders.agents and (idle := (central.roster.holders.holder < 0).sum()):
        found.append(f"No agent holds {idle:,} of the cells.")
    if central.problem:
        found.append(f"Every cell is held: {central.problem}.")
    if nms.planner.problem:
        found.append(f"The planner gave no plan: {nms.planner.problem}.")
    if live and live.sample and live.workflow.arrivals.stopped:
        found.append(f"No counters have come since {in_utc(live.sample.time_s)}.")
    elif live and central.running.controller != FIXED:
        waiting = live.workflow.lacks_reference() & live.book.scope.auto & live.workflow.rules.tuned
        if count := int(waiting.sum()):
            found.append(
                f"Automatic changes wait for {count:,} of the cells, until there is a day of "
                "their throughput counters to judge a change against."
            )
    return found
