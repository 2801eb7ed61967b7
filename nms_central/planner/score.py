"""The objective, smoothed, and its gradient, in one pass over the reports forwards and one back.

A move is [cell, (degrees of tilt, dB of power)] from the present settings. Signals are natural
logarithms of their ratio to the noise. `blur`, from 0 to about 1, sets how soft the choice of
server and the thresholds are, and how wide the bands around the percentiles.
"""

from typing import NamedTuple

import numpy as np

from nms_central.planner.compiled import compiled
from nms_central.planner.quality import Radio, Sample, Singles, link_qualities, pass_back
from son_core.columns import Floats, Ints
from son_core.kpi import EDGE_WEIGHT

PER_DB = float(np.log(10.0) / 10.0)
BINS, BINS_PER_E = 384, 32.0
MEDIAN_BIN = 256  # roughly
LOAD_STEPS = 2  # load sets interference, which sets load
LOST_USER_PRICE, EXCESS_LOSS_PRICE = 0.5, 20.0


class Score(NamedTuple):
    value: float  # log of the user KPI, or minus log of the badly covered share; plus a constant
    unserved: float  # share of the weight
    gradient: Floats  # of `value - loss_price(unserved)`, by the move
    influence: Floats  # gradient of `value` by each place's weight, up to a constant
    cost: Floats  # of each cell's users


@compiled
def loss_price(unserved: float, limit: float) -> float:
    """Percentiles ignore the users below them, so losing those has a price of its own."""
    return LOST_USER_PRICE * unserved + EXCESS_LOSS_PRICE * max(unserved - limit, 0.0)


@compiled
def score(sample: Sample, radio: Radio, move: Floats, blur: float, limit: float) -> Score:
    """`limit` is the unserved share beyond which users become dear."""
    weight, places, cells = sample.weight, len(sample.weight), len(move)
    power, slope, best = _signals(sample, radio, move)
    # A place is shared between the cells that might serve it: its `choices`, the best first.
    softness = PER_DB * (0.4 + 1.6 * blur)
    first, link_of, share = _choices(power, best, 0.0 if radio.for_coverage else softness)
    mass, server = np.empty(len(share)), np.empty(len(share), dtype=np.int64)
    users = radio.other_users + 0.5 / places
    for place in range(places):
        for choice in range(first[place], first[place + 1]):
            mass[choice] = weight[place] * share[choice]
            server[choice] = sample.cell[place, link_of[choice]]
            users[server[choice]] += mass[choice]

    load, steps = radio.load, LOAD_STEPS if radio.load_per_cost.any() else 0
    for step in range(steps + 1):
        links = link_qualities(sample, radio, power, first, link_of, load)
        cost = np.bincount(server, mass * links.cost, cells).astype(np.float64)
        if step < steps:
            load = np.minimum(np.maximum(radio.load_per_cost * cost, radio.least_load), 1.0)
    kept = links.served[first[:-1]]
    unserved = float((weight * (1.0 - kept)).sum())

    # Gradients by each choice's log SINR and mass, and by each link's signal.
    by_sinr, worth, by_signal = np.zeros(len(share)), np.zeros(len(share)), np.zeros(power.shape)
    if radio.for_coverage:
        rest = links.interference
        value = _coverage(weight, radio, power, best, rest, blur, worth, by_sinr, by_signal)
    else:
        room = np.log(radio.bandwidth / users * (users.sum() / cells))
        value, by_rate = _user_kpi(links.quality + room[server], mass, blur, worth)
        value -= np.log(users.sum())
        by_sinr += by_rate * links.steepness
        worth -= (np.bincount(server, by_rate, cells) / users)[server]
    price = LOST_USER_PRICE + (EXCESS_LOSS_PRICE if unserved > limit else 0.0)
    by_sinr[first[:-1]] += price * weight * 4.0 * kept * (1.0 - kept)
    for step in range(steps + 1):
        by_load = pass_back(sample, radio, power, first, link_of, load, links, by_sinr, by_signal)
        if step < steps:
            follows = (radio.least_load < load) & (load < 1.0)
            by_cost = (by_load * radio.load_per_cost * follows)[server]
            worth += by_cost * links.cost
            by_sinr = by_cost * mass * links.cost_slope

    gradient, influence = np.zeros((cells, 2)), np.zeros(places)
    for place in range(places):
        for choice in range(first[place], first[place + 1]):
            influence[place] += share[choice] * worth[choice]
        for choice in range(first[place], first[place + 1]):
            advantage = mass[choice] * (worth[choice] - influence[place])
            by_signal[place, link_of[choice]] += advantage / softness
        for link in range(power.shape[1]):
            own = sample.cell[place, link]
            gradient[own, 0] += by_signal[place, link] * slope[place, link]
            gradient[own, 1] += by_signal[place, link] * PER_DB
    return Score(value, unserved, gradient, influence, cost)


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
