"""The objective, smoothed, and its gradient, in one pass over the reports forwards and one back.

A move is [cell, (degrees of tilt, dB of power)] from the present settings. Signals are natural
logarithms of their ratio to the noise. `blur`, from 0 to about 1, sets how soft the choice of
server and the thresholds are, and how wide the bands around the percentiles.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nms_central.planner.compiled import compiled
from son_core.columns import Floats, Ints
from son_core.kpi import EDGE_WEIGHT

PER_DB = float(np.log(10.0) / 10.0)
SERVICE_SINR = 0.1  # -10 dB
MAX_EFFICIENCY = 4.4 / 0.6 * float(np.log(2.0))  # of 0.6 log2(1 + SINR), in units of ln(1 + SINR)
BINS, BINS_PER_E = 384, 32.0
MEDIAN_BIN = 256  # roughly
LOST_USER_PRICE, EXCESS_LOSS_PRICE = 0.5, 20.0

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
    idle_activity: Floats  # a cell interferes for at least this share of the time,
    activity_per_user: Floats  # and else for this much a user, up to all of it
    for_coverage: bool
    weak_signal: float
    overlap: float


class Score(NamedTuple):
    value: float  # log of the user KPI, or minus log of the badly covered share; plus a constant
    unserved: float  # share of the weight
    gradient: Floats  # of `value - loss_price(unserved)`, by the move
    influence: Floats  # gradient of `value` by each place's weight, up to a constant


@compiled
def loss_price(unserved: float, limit: float) -> float:
    """Percentiles ignore the users below them, so losing those has a price of its own."""
    return LOST_USER_PRICE * unserved + EXCESS_LOSS_PRICE * max(unserved - limit, 0.0)


@compiled
def score(sample: Sample, radio: Radio, move: Floats, blur: float, limit: float) -> Score:
    """`limit` is the unserved share beyond which users become dear."""
    weight, cell, carrier = sample.weight, sample.cell, radio.carrier
    places, cells = len(weight), len(move)
    power, slope, best = _signals(sample, radio, move)
    # A place is shared between the cells that might serve it: its `choices`, the best first.
    softness = PER_DB * (0.4 + 1.6 * blur)
    first, link_of, share = _choices(power, best, 0.0 if radio.for_coverage else softness)
    users = radio.other_users + 0.5 / places
    for place in range(places):
        for choice in range(first[place], first[place + 1]):
            users[cell[place, link_of[choice]]] += weight[place] * share[choice]
    activity = np.minimum(np.maximum(radio.activity_per_user * users, radio.idle_activity), 1.0)
    room = np.log(radio.bandwidth / users * (users.sum() / cells))

    # Whichever cell of a carrier turns out the strongest, its signal is about that of the best, `top`,
    # and the two trade places as interferers. At full load that changes nothing.
    source = np.empty(len(share), dtype=np.int64)
    interference, quality = np.empty(len(share)), np.empty(len(share))
    steepness, served = np.empty(len(share)), np.empty(len(share))
    unserved = 0.0
    for place in range(places):
        for choice in range(first[place], first[place + 1]):
            link, own = link_of[choice], carrier[cell[place, link_of[choice]]]
            top = best[place] if own == carrier[cell[place, best[place]]] else link
            if link != top and activity[cell[place, link]] + activity[cell[place, top]] == 2.0:
                source[choice], quality[choice] = first[place], quality[first[place]]
                continue
            total = 0.0
            for other in range(cell.shape[1]):
                rival = cell[place, top if other == link else other]
                if other != top and carrier[rival] == own:
                    total += power[place, other] * activity[rival]
            source[choice], interference[choice] = choice, total * (1.0 + sample.unheard[place])
            sinr = power[place, top] / (interference[choice] + 1.0)
            served[choice] = 1.0 / (1.0 + (SERVICE_SINR / sinr) ** 4)
            if not radio.for_coverage:
                efficiency = np.log(1.0 + sinr)
                rises = sinr / (1.0 + sinr) / efficiency if efficiency < MAX_EFFICIENCY else 0.0
                quality[choice] = np.log(min(efficiency, MAX_EFFICIENCY) * served[choice] + 1e-9)
                steepness[choice] = rises + 4.0 * (1.0 - served[choice])
        unserved += weight[place] * (1.0 - served[first[place]])

    # Gradients by each choice's log SINR, each link's signal and each cell's users.
    by_sinr, by_signal, by_users = np.zeros(len(share)), np.zeros(power.shape), np.zeros(cells)
    worth = np.zeros(len(share))
    if radio.for_coverage:
        value = _coverage(weight, radio, power, best, interference, blur, worth, by_sinr, by_signal)
    else:
        mass, server = np.empty(len(share)), np.empty(len(share), dtype=np.int64)
        for place in range(places):
            for choice in range(first[place], first[place + 1]):
                mass[choice] = weight[place] * share[choice]
                server[choice] = cell[place, link_of[choice]]
                quality[choice] += room[server[choice]]
        value, by_rate = _user_kpi(quality, mass, blur, worth)
        value -= np.log(users.sum())
        for choice in range(len(share)):
            by_sinr[source[choice]] += by_rate[choice] * steepness[source[choice]]
            by_users[server[choice]] -= by_rate[choice] / users[server[choice]]

    price = LOST_USER_PRICE + (EXCESS_LOSS_PRICE if unserved > limit else 0.0)
    for place in range(places):
        kept = served[first[place]]
        by_sinr[first[place]] += price * weight[place] * 4.0 * kept * (1.0 - kept)
        for choice in range(first[place], first[place + 1]):
            if source[choice] != choice:
                continue
            link, own = link_of[choice], carrier[cell[place, link_of[choice]]]
            top = best[place] if own == carrier[cell[place, best[place]]] else link
            by_signal[place, top] += by_sinr[choice]
            harm = by_sinr[choice] * (1.0 + sample.unheard[place]) / (interference[choice] + 1.0)
            for other in range(cell.shape[1]):
                rival = cell[place, top if other == link else other]
                if other != top and carrier[rival] == own:
                    by_signal[place, other] -= harm * power[place, other] * activity[rival]
                    if radio.idle_activity[rival] < activity[rival] < 1.0:
                        by_users[rival] -= (
                            harm * power[place, other] * radio.activity_per_user[rival]
                        )

    gradient, influence = np.zeros((cells, 2)), np.zeros(places)
    for place in range(places):
        for choice in range(first[place], first[place + 1]):
            worth[choice] += by_users[cell[place, link_of[choice]]]
            influence[place] += share[choice] * worth[choice]
        for choice in range(first[place], first[place + 1]):
            advantage = share[choice] * (worth[choice] - influence[place])
            by_signal[place, link_of[choice]] += weight[place] * advantage / softness
        for link in range(cell.shape[1]):
            gradient[cell[place, link], 0] += by_signal[place, link] * slope[place, link]
            gradient[cell[place, link], 1] += by_signal[place, link] * PER_DB
    return Score(value, unserved, gradient, influence)


@compiled
def _signals(sample: Sample, radio: Radio, move: Floats) -> tuple[Singles, Singles, Ints]:
    """Each link's power over the noise and its log's slope by tilt; each place's best link."""
    cell, signal, curves = sample.cell, sample.signal, radio.curves
    power, slope = np.zeros(cell.shape, np.float32), np.zeros(cell.shape, np.float32)
    best = np.zeros(len(cell), dtype=np.int64)
    knot, beyond = np.empty(len(move), dtype=np.int64), np.empty(len(move))
    for own in range(len(move)):
        at = radio.present_knot[own] + move[own, 0]
        knot[own] = min(max(int(at), 0), curves.shape[1] - 2)
        beyond[own] = at - knot[own]
    for place in range(len(cell)):
        row, strongest = sample.curve_row[place], -np.inf
        for link in range(cell.shape[1]):
            own = cell[place, link]
            if own < 0:
                break
            left = curves[row + link, knot[own]]
            slope[place, link] = curves[row + link, knot[own] + 1] - left
            level = signal[place, link] + left + beyond[own] * slope[place, link]
            level += PER_DB * move[own, 1]
            power[place, link] = np.exp(np.float32(level))
            if level > strongest:
                strongest, best[place] = level, link
    return power, slope, best


@compiled
def _choices(power: Singles, best: Ints, softness: float) -> tuple[Ints, Ints, Floats]:
    """Where each place's choices start, and each choice's link and probability."""
    first = np.zeros(len(power) + 1, dtype=np.int64)
    link_of, share = np.empty(power.size, dtype=np.int64), np.empty(power.size)
    hopeless, count = np.exp(-4.5 * softness), 0
    for place in range(len(power)):
        strongest, total = power[place, best[place]], 1.0
        link_of[count], share[count] = best[place], 1.0
        count += 1
        for link in range(power.shape[1]):
            if power[place, link] > hopeless * strongest and link != best[place]:
                odds = (power[place, link] / strongest) ** np.float32(1.0 / softness)
                link_of[count], share[count] = link, odds
                total += odds
                count += 1
        for choice in range(first[place], count):
            share[choice] /= total
        first[place + 1] = count
    return first, link_of[:count], share[:count]


@compiled
def _user_kpi(log_rate: Floats, mass: Floats, blur: float, worth: Floats) -> tuple[float, Floats]:
    """Log of the KPI and its gradient by `log_rate`; `worth` gets its gradient by `mass`.

    Each percentile is a bell-weighted mean of the ranks around it. That is the integral, over
    rates, of the bells' weight above each rate's rank, which a histogram gives without sorting.
    """
    at, histogram = np.empty(len(mass)), np.zeros(BINS + 1)
    for choice in range(len(mass)):
        at[choice] = min(max(MEDIAN_BIN + BINS_PER_E * log_rate[choice], 0.0), BINS - 1.001)
        left = int(at[choice])
        histogram[left] += mass[choice] * (left + 1 - at[choice])
        histogram[left + 1] += mass[choice] * (at[choice] - left)
    band, growth = min(0.012 + 0.04 * blur, 0.049), np.exp(1.0 / BINS_PER_E)
    kpi = rate = np.exp(-MEDIAN_BIN / BINS_PER_E)
    rank, utility = 0.0, np.zeros(BINS + 1)
    for left in range(BINS):
        rank += histogram[left]
        width, rate = rate * (growth - 1.0), rate * growth
        utility[left + 1] = utility[left]
        for part, centre, reach in ((EDGE_WEIGHT, 0.05, band), (1 - EDGE_WEIGHT, 0.5, 4 * band)):
            inside = min(max((rank - centre) / reach, -1.0), 1.0)
            kpi += part * width * (0.5 - 0.75 * inside + 0.25 * inside**3)
            utility[left + 1] += part * width * 0.75 * (1.0 - inside**2) / reach
    by_rate = np.empty(len(mass))
    for choice in range(len(mass)):
        left = int(at[choice])
        rise = (utility[left + 1] - utility[left]) / kpi
        worth[choice] = utility[left] / kpi + (at[choice] - left) * rise
        by_rate[choice] = mass[choice] * rise * BINS_PER_E
    return np.log(kpi), by_rate


@compiled
def _coverage(
    weight: Floats,
    radio: Radio,
    power: Singles,
    best: Ints,
    interference: Floats,
    blur: float,
    worth: Floats,
    by_sinr: Floats,
    by_signal: Floats,
) -> float:
    """Minus log of the share that is weak or overlapped. Fills the last three arguments."""
    softness = PER_DB * (0.4 + 2.4 * blur)
    bad = 0.01  # keeps the logarithm sane where coverage is all but perfect
    for place in range(len(weight)):
        signal, rest = np.log(power[place, best[place]]), interference[place] + 1e-9
        strong = 1.0 / (1.0 + np.exp((radio.weak_signal - signal) / softness))
        clear = 1.0 / (1.0 + np.exp((radio.overlap + np.log(rest) - signal) / softness))
        worth[place] = strong * clear
        bad += weight[place] * (1.0 - worth[place])
        rise = weight[place] * worth[place] / softness
        # Overlap leaves out the noise that SINR includes.
        by_sinr[place] = rise * (1.0 - clear) * (rest + 1.0) / rest
        by_signal[place, best[place]] = rise * (2.0 - strong - clear) - by_sinr[place]
    for place in range(len(weight)):
        worth[place] /= bad
        by_sinr[place] /= bad
        by_signal[place, best[place]] /= bad
    return float(-np.log(bad))
