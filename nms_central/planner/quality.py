"""From signals and loads to the quality of each place's choices of server, and gradients back.

Whichever cell of a carrier turns out the strongest, its signal is about that of the best, `top`,
and the two trade places as interferers. That keeps the SINR smooth where servers change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nms_central.planner.compiled import compiled
from son_core.columns import Floats, Ints

SERVICE_SINR = 0.1  # -10 dB
MAX_EFFICIENCY = 4.4 / 0.6 * float(np.log(2.0))  # of 0.6 log2(1 + SINR), in units of ln(1 + SINR)

Singles = NDArray[np.float32]


class Sample(NamedTuple):
    """The places on which settings are scored."""

    weight: Floats  # sums to 1
    cell: Ints  # [place, link], padded with -1 at the end
    signal: Floats  # [place, link], at present
    unheard: Floats  # interference from cells that it did not name, as a share of the rest
    curve_row: Ints  # its first link's row of `Radio.curves`; the others follow


class Radio(NamedTuple):
    """The cells that those places hear, and what counts as good."""

    curves: Singles  # [link, knot]: change of signal at tilts 1° apart
    present_knot: Floats  # [cell]
    carrier: Ints
    bandwidth: Floats  # relative to the widest
    other_users: Floats  # served outside the sample, in units of its weight
    load: Floats  # the share of the time that a cell interferes at present
    least_load: Floats
    load_per_cost: Floats  # a user costs its weight over its spectral efficiency
    for_coverage: bool
    weak_signal: float
    overlap: float


class Qualities(NamedTuple):
    """A value for each choice. Slopes are by the logarithm of its SINR."""

    source: Ints  # the choice whose SINR it shares, or itself
    interference: Floats
    served: Floats  # 1 well above the threshold of service
    quality: Floats  # log of its spectral efficiency
    steepness: Floats
    cost: Floats  # the time that its traffic takes
    cost_slope: Floats


@compiled
def link_qualities(
    sample: Sample, radio: Radio, power: Singles, first: Ints, link_of: Ints, load: Floats
) -> Qualities:
    cell, carrier, source = sample.cell, radio.carrier, np.arange(len(link_of))
    table = np.zeros((6, len(link_of)))
    interference, served, quality = table[0], table[1], table[2]
    steepness, cost, cost_slope = table[3], table[4], table[5]
    for place in range(len(cell)):
        lead = first[place]
        for choice in range(lead, first[place + 1]):
            link, own = link_of[choice], carrier[cell[place, link_of[choice]]]
            top = link_of[lead] if own == carrier[cell[place, link_of[lead]]] else link
            if link != top and load[cell[place, link]] + load[cell[place, top]] == 2.0:
                source[choice] = lead
                for row in range(len(table)):
                    table[row, choice] = table[row, lead]
                continue
            total = 0.0
            for other in range(cell.shape[1]):
                rival = cell[place, top if other == link else other]
                if other != top and carrier[rival] == own:
                    total += power[place, other] * load[rival]
            interference[choice] = total * (1.0 + sample.unheard[place])
            sinr = power[place, top] / (interference[choice] + 1.0)
            kept = served[choice] = 1.0 / (1.0 + (SERVICE_SINR / sinr) ** 4)
            if not radio.for_coverage:
                efficiency = min(np.log(1.0 + sinr) + 1e-9, MAX_EFFICIENCY)
                rises = sinr / (1.0 + sinr) / efficiency if efficiency < MAX_EFFICIENCY else 0.0
                quality[choice] = np.log(efficiency * kept + 1e-9)
                steepness[choice] = rises + 4.0 * (1.0 - kept)
                cost[choice] = kept / efficiency
                cost_slope[choice] = cost[choice] * (4.0 * (1.0 - kept) - rises)
    return Qualities(source, interference, served, quality, steepness, cost, cost_slope)


@compiled
def pass_back(
    sample: Sample,
    radio: Radio,
    power: Singles,
    first: Ints,
    link_of: Ints,
    load: Floats,
    links: Qualities,
    by_sinr: Floats,
    by_signal: Floats,
) -> Floats:
    """Add a gradient by each choice's log SINR to `by_signal`, and return it by each load."""
    cell, carrier, by_load = sample.cell, radio.carrier, np.zeros(len(load))
    pooled = np.bincount(links.source, by_sinr, len(by_sinr))
    for place in range(len(cell)):
        lead = first[place]
        for choice in range(lead, first[place + 1]):
            if pooled[choice] == 0.0:
                continue
            link, own = link_of[choice], carrier[cell[place, link_of[choice]]]
            top = link_of[lead] if own == carrier[cell[place, link_of[lead]]] else link
            by_signal[place, top] += pooled[choice]
            harm = pooled[choice] * (1.0 + sample.unheard[place])
            harm /= links.interference[choice] + 1.0
            for other in range(cell.shape[1]):
                rival = cell[place, top if other == link else other]
                if other != top and carrier[rival] == own:
                    by_signal[place, other] -= harm * power[place, other] * load[rival]
                    by_load[rival] -= harm * power[place, other]
    return by_load
