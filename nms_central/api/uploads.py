"""Cell sheets and measurement reports, as engineers have them."""

import hashlib
import time
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from nms_central.api.access import Act, live_of
from nms_central.api.baselines import check_unused, keep_baseline
from nms_central.api.shapes import Name
from nms_central.live import Live
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.records import differ
from son_core.changes import Settings
from son_core.columns import Ints
from son_core.errors import InputError
from son_core.files.reports import read_reports
from son_core.files.sheet import Sheet, read_sheet
from son_core.files.source import Upload
from son_core.files.summary import describe_sheet
from son_core.options import pairs

router = APIRouter(tags=["uploads"])
MOST_NAMED = 100
Options = Annotated[list[str] | None, Form(description="Each as NAME=VALUE, as in `son cells`.")]


@dataclass(frozen=True)
class SheetOptions:
    """How the stored sheet is read."""

    name: str
    column: dict[str, str]
    assume: dict[str, str]
    where: dict[str, str]
    distinct: bool
    worksheet: str | None

    def read(self, data: bytes) -> Sheet:
        return read_sheet(
            Upload(self.name, data),
            self.column,
            self.assume,
            simulation=True,  # a missing power is never taken for a setting: see `_settings`
            where=self.where,
            distinct=self.distinct,
            worksheet=self.worksheet,
        )


class SheetRead(BaseModel):
    summary: str = Field(description="How it was understood.")
    cells: int
    matched: int = Field(description="With cells of the network.")
    unknown: list[str] = Field(description=f"Up to {MOST_NAMED} that the network lacks.")
    differing: list[str] = Field(description="Likewise, whose live settings are not the sheet's.")
    standard_csv: str


class ReportsRead(BaseModel):
    reports: int
    set_aside: dict[str, int]
    notes: list[str]


@router.post("/sheet")
def upload_sheet(
    act: Act,
    file: UploadFile,
    column: Options = None,
    assume: Options = None,
    where: Options = None,
    distinct: Annotated[bool, Form()] = False,
    worksheet: Annotated[str | None, Form()] = None,
    baseline: Annotated[Name | None, Form(description="Save its settings under this name.")] = None,
) -> SheetRead:
    """Read a sheet and compare it with the network. No cell changes.

    If it matches any cell, `/exports/sheet.csv` uses its columns from then on.
    """
    name, data = _received(act, file, column, assume, where, distinct, worksheet, baseline)
    options = SheetOptions(name, pairs(column), pairs(assume), pairs(where), distinct, worksheet)
    sheet = options.read(data)
    summary, standard = describe_sheet(sheet), sheet.standard_csv()

    def look_up(connection: Connection) -> None:
        if baseline:
            check_unused(connection, live_of(act.nms), baseline)

    def work(_: None) -> SheetRead:
        live = live_of(act.nms)
        row = rows_in(live, sheet)
        stated = _settings(sheet, row)
        if baseline and not stated:
            raise ConflictError(f"{name} names no cell of the network")
        if baseline:
            keep_baseline(act, baseline, stated, f"from {name}")
        if stated:
            act.store(lambda tx: live.state.documents(tx).put("sheet", data))
            act.store(lambda tx: live.state.documents(tx).put_json("sheet options", options))
        tilt_deg, power_dbm = live.book.settings(stated.cell)
        apart = differ(tilt_deg, stated.tilt_deg) | differ(power_dbm, stated.power_dbm)
        act.audit("sheet.upload", name, "", after={"cells": len(row), "matched": len(stated)})
        return SheetRead(
            summary=summary,
            cells=len(row),
            matched=len(stated),
            unknown=sheet.cells.cell_id[row < 0][:MOST_NAMED].tolist(),
            differing=live.network.cells.cell_id[stated.cell[apart]][:MOST_NAMED].tolist(),
            standard_csv=standard,
        )

    return act.run_with(SheetRead, look_up, work)


@router.post("/reports", status_code=202)
def upload_reports(act: Act, file: UploadFile, column: Options = None) -> ReportsRead:
    """Plan from reports taken under the settings in force. The plan always waits for approval."""
    name, data = _received(act, file, column)
    live = live_of(act.nms)
    read = read_reports(Upload(name, data), live.network, pairs(column))

    def work() -> ReportsRead:
        if act.nms.live is not live or live.book.scope.policy.stopped:
            raise ConflictError("everything is stopped, or the network has just changed")
        if not (request := act.nms.central.plan_from(read.required(), time.monotonic())):
            raise ConflictError("the planner is busy: try again shortly")
        live.take_reports(read.reports, at_baseline=not live.book.off_baseline.any())
        act.nms.send(request)
        act.audit("reports.upload", name, "", after={"reports": len(read.reports)})
        return ReportsRead(reports=len(read.reports), set_aside=read.set_aside, notes=read.notes)

    return act.run(ReportsRead, work)


def rows_in(live: Live, sheet: Sheet) -> Ints:
    """The network's row for each of the sheet's cells, or -1."""
    return np.array([live.slots.row_of.get(each, -1) for each in sheet.cells.cell_id.tolist()])


def _settings(sheet: Sheet, row: Ints) -> Settings:
    power_dbm = np.where(sheet.typical.get("power_dbm", False), np.nan, sheet.cells.power_dbm)
    return Settings(row, sheet.cells.tilt_deg, power_dbm).take(row >= 0)


def _received(act: Act, file: UploadFile, *options: object) -> tuple[str, bytes]:
    data = file.file.read()
    if not data:
        raise InputError("the file is empty")
    act.fingerprint += hashlib.sha256(data + repr(options).encode()).hexdigest()
    return "".join(filter(str.isprintable, file.filename or ""))[-200:] or "upload", data
