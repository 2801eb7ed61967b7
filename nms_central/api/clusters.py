"""Clusters of cells: each has a mode, change windows and freezes."""

from dataclasses import asdict
from datetime import time
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from nms_central.api.access import Act, IfMatch, Service, check_tag, live_of, tag_of
from nms_central.api.shapes import Body, Name, Page, Paging, Text
from nms_central.live import Live
from nms_central.workflow import actions, policy
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.policy import DAYS, Day, Mode

router = APIRouter(tags=["clusters"])
MAX_CLUSTERS = 1000
Clock = Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$")]


class ChangeWindow(BaseModel):
    """Hours in the settings' time zone. One that passes midnight belongs to its first day."""

    model_config = ConfigDict(extra="forbid")
    start: Clock = Field(examples=["23:00"])
    end: Clock = Field(examples=["05:00"])
    days: list[Day] = Field(list(DAYS), min_length=1, max_length=7)


class Freeze(BaseModel):
    model_config = ConfigDict(extra="forbid")
    start: AwareDatetime = Field(examples=["2027-12-24T00:00:00Z"])
    end: AwareDatetime = Field(examples=["2028-01-02T00:00:00Z"])
    reason: Text = ""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end <= self.start:
            raise ValueError("it must end after it starts")
        return self


class Rules(BaseModel):
    mode: Mode = Field(description="`off` proposes nothing, `advise` waits for approval.")
    windows: list[ChangeWindow] = Field(description="With none, changes go out at any hour.")
    freezes: list[Freeze]


class Cluster(Rules):
    name: str
    cells: int
    open_now: bool


class ClusterEdit(Body):
    """What is left out stays, so that a change of mode cannot drop a freeze."""

    mode: Mode | None = Field(None, examples=["advise"])
    windows: list[ChangeWindow] | None = Field(None, max_length=100)
    freezes: list[Freeze] | None = Field(None, max_length=100)


class Removed(BaseModel):
    name: str


@router.get("/clusters")
def list_clusters(nms: Service, paging: Paging) -> Page[Cluster]:
    if not (live := nms.live):
        return paging.page([], 0)
    return paging.cut([_cluster(live, name) for name in sorted(live.book.scope.policy.clusters)])


@router.get("/clusters/{name}")
def get_cluster(nms: Service, name: Name, response: Response) -> Cluster:
    cluster = _cluster(live_of(nms), name)
    response.headers["ETag"] = tag_of(Rules(**cluster.model_dump()))
    return cluster


@router.put("/clusters/{name}")
def put_cluster(act: Act, name: Name, edit: ClusterEdit, if_match: IfMatch = None) -> Cluster:
    """Change a cluster, or create it in `advise`. `PATCH /cells` moves cells into it."""

    def work() -> Cluster:
        live = live_of(act.nms)
        known = live.book.scope.policy.clusters
        if name not in known and len(known) >= MAX_CLUSTERS:
            raise ConflictError(f"the limit is {MAX_CLUSTERS:,} clusters")
        before = _rules(known.get(name, policy.Cluster("advise")))
        check_tag(if_match, tag_of(before))
        after = Rules(**before.model_dump() | edit.model_dump(exclude_none=True))
        actions.set_cluster(live.book, name, _as_policy(after))
        was = before.model_dump(mode="json") if name in known else None
        act.audit("cluster.set", name, edit.reason, was, after.model_dump(mode="json"))
        return _cluster(live, name)

    return act.run(Cluster, work)


@router.delete("/clusters/{name}")
def remove_cluster(act: Act, name: Name) -> Removed:
    def work() -> Removed:
        live = live_of(act.nms)
        before = _cluster(live, name)
        actions.remove_cluster(live.book, name)
        act.audit("cluster.remove", name, "", before.model_dump(mode="json"))
        return Removed(name=name)

    return act.run(Removed, work)


def _cluster(live: Live, name: str) -> Cluster:
    scope = live.book.scope
    if not (cluster := scope.policy.clusters.get(name)):
        raise HTTPException(404, f"there is no cluster {name}")
    return Cluster(
        **_rules(cluster).model_dump(),
        name=name,
        cells=int((scope.cells.cluster == name).sum()),
        open_now=cluster.is_open(scope.time_s, scope.policy.timezone),
    )


def _rules(cluster: policy.Cluster) -> Rules:
    windows = [
        ChangeWindow(start=f"{each.start:%H:%M}", end=f"{each.end:%H:%M}", days=list(each.days))
        for each in cluster.windows
    ]
    freezes = [Freeze(**asdict(each)) for each in cluster.freezes]
    return Rules(mode=cluster.mode, windows=windows, freezes=freezes)


def _as_policy(rules: Rules) -> policy.Cluster:
    windows = (
        policy.ChangeWindow(time.fromisoformat(w.start), time.fromisoformat(w.end), tuple(w.days))
        for w in rules.windows
    )
    freezes = (policy.Freeze(each.start, each.end, each.reason) for each in rules.freezes)
    return policy.Cluster(rules.mode, tuple(windows), tuple(freezes))
