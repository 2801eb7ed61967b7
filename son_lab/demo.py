"""`son demo`: the whole system as separate processes, and a line now and then on how users fare."""

import os
import signal
import tempfile
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from simulator.scenario import Scenario
from son_core.errors import InputError
from son_core.messages import Control
from son_core.words import counted
from son_lab.cluster import Cluster

MAX_OWN_PROCESSES = 30  # cells; a larger network shares a few agents
SHARED_AGENTS = 8
POLL_S = 0.25
LONGEST_SILENCE_S = 10.0
COLUMNS = {
    "user_kpi_kbps": "User KPI, kbit/s",
    "edge_kbps": "Cell edge, kbit/s",
    "tx_power_w": "Power a sector, W",
}

Summary = dict[str, Any]


def run_demo(
    scenario: Scenario,
    control: Control,
    agents: int | None,
    port: int,
    period_s: float,
    data_dir: Path | None,
    browser: bool,
    say: Callable[[str], None],
) -> None:
    """Until SIGINT, SIGTERM or SIGHUP. Without `data_dir`, nothing is left behind."""
    cell_count = scenario.cell_count
    agents = agents or (cell_count if cell_count <= MAX_OWN_PROCESSES else SHARED_AGENTS)
    given_token = os.environ.get("SON_ADMIN_TOKEN", "").strip()
    _on_stop(_interrupt)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        data_dir = data_dir or Path(stack.enter_context(tempfile.TemporaryDirectory(None, "son-")))
        cluster = stack.enter_context(closing(Cluster(data_dir, port, given_token)))
        stack.callback(_on_stop, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
        parts = f"{counted(cell_count, 'cell')}, the NMS and {counted(agents, 'agent')}"
        say(f"Starting a simulator with {parts}…")
        cluster.start_simulator(scenario, control, period_s=period_s, deadline_s=5.0)
        cluster.start_nms(control, agents)
        for index in range(agents):
            cluster.start_agent(index)

        summaries = _summaries(cluster, say)
        next(summaries)
        link = f"{cluster.url}/#token={quote(cluster.token, safe='')}"
        say(f"\n  Dashboard  {cluster.url + '/' if given_token else link}")
        say(f"  REST API   {cluster.url}/docs")
        say(f"  Token      {'from SON_ADMIN_TOKEN' if given_token else cluster.token}")
        method = " + ".join(filter(None, [control.controller, control.scheduler]))
        say(f"\n{method} is tuning {scenario.name}. Ctrl-C stops.")
        say("Figures are the latest round's, and changes are like for like against the start.\n")
        if browser and _has_screen():
            webbrowser.open(link)
        for line in _lines(summaries):
            say(line)
    say("\nStopped.")


def _summaries(cluster: Cluster, say: Callable[[str], None]) -> Iterator[Summary]:
    """The NMS's view, for as long as it and the simulator live."""
    with cluster.api() as api:
        while True:
            for name in cluster.processes.ended(POLL_S):
                if name in ("nms", "simulator"):
                    raise InputError(f"the {name} ended: {cluster.processes.last_words(name)}")
                say(f"{name} has ended. The other agents take over its cells.")
            with suppress(httpx.HTTPError):
                yield api.get("/summary").raise_for_status().json()


def _lines(summaries: Iterator[Summary]) -> Iterator[str]:
    """Rounds at growing intervals, since most of the gain comes early."""
    yield f"{'Round':>6}" + "".join(f"{heading:>24}" for heading in COLUMNS.values())
    began_s, due_s, shown, why_not = None, 0.0, -1, ""
    for summary in summaries:
        if summary["round"] <= shown or not summary["now"] or time.monotonic() < due_s:
            continue
        shown, now_s = summary["round"], time.monotonic()
        began_s = began_s or now_s
        due_s = now_s + min((now_s - began_s) / 3, LONGEST_SILENCE_S)
        if not summary["change_pct"] and summary["comparison"] != why_not:
            why_not = summary["comparison"]
            yield f"No gain is claimed. {why_not}"
        yield f"{shown:>6,}" + "".join(_figure(summary, name) for name in COLUMNS).rstrip()


def _figure(summary: Summary, name: str) -> str:
    value, change, margin = (
        (summary[key] or {}).get(name) for key in ("now", "change_pct", "margin_pct")
    )
    claim = "" if change is None else f"{change:+.0f}%" + f" ± {margin:.0f}" * bool(margin)
    return f"{'–' if value is None else f'{value:,.1f}':>12} {claim:<11}"


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser over our output."""
    return os.uname().sysname != "Linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ})


def _on_stop(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt
