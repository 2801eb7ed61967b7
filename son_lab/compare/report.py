"""A comparison as one HTML page."""

from collections.abc import Iterator, Sequence

from son_core.controllers import FIXED
from son_core.page import Chart, Section, Table, render
from son_lab.compare import charts, pictures, tables
from son_lab.compare.comparison import Comparison
from son_lab.compare.methods import BEST_UNIFORM, FULL_KNOWLEDGE
from son_lab.compare.workers import release

BASELINE_NOTES = {
    FIXED: "changes nothing",
    BEST_UNIFORM: "is the best single tilt and power for all cells",
    "load-rule": "sets tilt and power from a cell's load against its neighbours'",
    FULL_KNOWLEDGE: "searches every cell's tilt and power",
    "pfo": "serves the top users by proportional fairness",
    "fo": "holds one tuned pair of thresholds",
}


def report(comparison: Comparison, more: Sequence[Section] = ()) -> str:
    scenario, entries = comparison.scenario, comparison.entries
    measures = tables.headline(comparison)
    results: list[str | Chart | Table] = [
        _reference_note(comparison),
        tables.results(comparison, measures),
        charts.changes(comparison, measures),
    ]
    if len(entries) > 1:
        results.append(tables.head_to_head(comparison))
    if scenario.mimo:
        traces, spreads = ["case", "cese"], _efficiency_distributions(comparison)
    else:
        traces = ["user_kpi_kbps", "jkpi_kbps"]
        caption = "Throughput of all users in the last round, with all seeds pooled."
        spreads = [charts.distribution(comparison, "user_kbps", "Throughput (kbit/s)", caption)]
    sections = [
        Section("Results", results),
        Section("Over time", [charts.over_time(comparison, measure) for measure in traces]),
        Section("Distributions", spreads),
    ]
    # Schedulers alone change no tilt or power.
    if not scenario.mimo or any(entry.method.controller != FIXED for entry in entries):
        energy: list[str | Chart | Table] = [
            "Efficiency is a user's mean throughput over a sector's mean power. Mains power is "
            "that of a macro sector in the EARTH project's linear model.",
            tables.results(comparison, tables.ENERGY),
            charts.trade_off(comparison),
            charts.over_time(comparison, "tx_power_w"),
        ]
        costs = tables.costs(comparison)
        sections += [
            Section("Coverage", [pictures.sinr_maps(comparison)]),
            Section("Energy", energy),
            Section("The cost of getting there", [costs] if costs.rows else []),
            Section("What RL-FNN learned", list(_learned(comparison))),
        ]
    about = [scenario.description, tables.scope(comparison), f"son-controller {release()}"]
    return render(
        f"{'Schedulers' if scenario.mimo else 'Controllers'} compared on {scenario.name}",
        " · ".join(filter(None, about)),
        [*sections, *more, Section("How the input was read", scenario.notes)],
    )


def _reference_note(comparison: Comparison) -> str:
    scenario, entries = comparison.scenario, comparison.entries
    power_dbm, tilt_deg = scenario.reference.power_dbm, scenario.reference.tilt_deg
    power = "its starting power" if power_dbm is None else f"{power_dbm:g} dBm"
    tilt = "its starting tilt" if tilt_deg is None else f"{tilt_deg:g}°"
    scheduler = ", scheduled by pfo" if scenario.mimo else ""
    text = f"The reference holds every cell at {power} and {tilt}{scheduler}."
    notes = [f"{e.label} {BASELINE_NOTES[e.label]}" for e in entries if e.label in BASELINE_NOTES]
    if notes:
        text += f" Of the baselines, {'; '.join(notes)}."
    if any(entry.method.search for entry in entries):
        text += (
            " A search sees the simulator's truth about the very users it is scored on, which no "
            "controller can, and aims at the user KPI alone."
        )
    if scenario.mimo:
        return text + (
            " CASE and CESE are the median and 5th percentile of a sector's summed rate over time;"
            " only the edge users' rate measures coverage."
        )
    return text + (
        " The user KPI is 0.7 × edge (5th percentile) + 0.3 × median, over all users. JKPI "
        "averages sectors instead, so emptying one inflates it."
    )


def _efficiency_distributions(comparison: Comparison) -> list[Chart]:
    samples = {
        "sum_se": ("Sector's sum rate (bit/s/Hz)", "Every sector's sum rate in every scored slot"),
        "user_se": ("User's mean rate (bit/s/Hz)", "Users' mean rates over the scored slots"),
    }
    return [
        charts.distribution(comparison, sample, label, f"{caption}, with all seeds pooled.")
        for sample, (label, caption) in samples.items()
    ]


def _learned(comparison: Comparison) -> Iterator[str | Chart | Table]:
    for entry in comparison.entries:
        picture, name = entry.trials[0].picture, entry.method.controller
        if not picture or not name.startswith("rlfnn") or name not in picture.last_models:
            continue
        if entry.method.options[name].get("averaging") is False:
            yield f"In {entry.label}, each sector keeps its own model, so there is none to show."
            continue
        label, last = f"{entry.label} on seed {comparison.seeds[0]}", picture.last_models[name]
        yield pictures.memberships(label, picture.first_models[name], last)
        yield tables.rule_table(label, last)
