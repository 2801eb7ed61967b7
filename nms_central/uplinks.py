"""An agent may speak only for the cells that it holds."""

from dataclasses import replace

from son_core.columns import Ints
from son_core.messages import Holders, Uplink


def own_part(uplink: Uplink, agent: str, holders: Holders) -> Uplink | None:
    """The uplink without anything about other cells, which may just have changed hands."""

    def held(cell: Ints) -> bool:
        return bool(holders.allow(agent, uplink.epoch, cell).all())

    window, cell_count = uplink.window, len(holders.holder)
    cell = window.measurements.cell
    if window.reports and window.reports.cell.max() >= cell_count:
        window = replace(window, reports=None)
    if not held(cell):
        known = window.measurements.take(holders.allow(agent, uplink.epoch, cell))
        window = replace(window, measurements=known).only(known.cell, cell_count)
    if not window.measurements:
        return None
    proposals, refusals = uplink.proposals, uplink.refusals
    if proposals and not held(proposals.cell):
        proposals = proposals.take(holders.allow(agent, uplink.epoch, proposals.cell))
    if refusals and not held(refusals.cell):
        refusals = refusals.take(holders.allow(agent, uplink.epoch, refusals.cell))
    contributions = tuple(each for each in uplink.contributions if held(each.cell))
    return Uplink(uplink.epoch, window, uplink.holds, proposals, contributions, refusals)
