"""An operator's daily jobs, as clients of the NMS's REST API."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import typer

from son_core.errors import InputError
from son_core.words import counted

app = typer.Typer()
PANEL = "Operating (set SON_TOKEN, and SON_URL unless the NMS is local)"
URL = "http://127.0.0.1:8000"
TIMEOUT_S, PAGE = 30.0, 10_000
FIGURES = {
    "user_kpi_kbps": "User KPI (kbit/s)",
    "edge_kbps": "Edge (kbit/s)",
    "median_kbps": "Median (kbit/s)",
    "tx_power_w": "Power a sector (W)",
}

Columns = dict[str, Callable[[Any], str]]  # by heading: a change's text
Url = Annotated[str, typer.Option(envvar="SON_URL", help="Where the NMS is.")]
TokenFile = Annotated[
    Path | None, typer.Option(envvar="SON_TOKEN_FILE", help="Holds the token, if not SON_TOKEN.")
]
Reason = Annotated[str, typer.Option(help="For the audit trail.")]
Ids = Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="Of changes.")]
Plan = Annotated[int | None, typer.Option(help="All the changes of this plan.")]
All = Annotated[bool, typer.Option("--all", help="All that wait.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's own answer.")]


@app.command(rich_help_panel=PANEL)
def status(url: Url = URL, token_file: TokenFile = None, as_json: AsJson = False) -> None:
    """Are users better off, what changed, and what needs me?"""
    summary = _call(url, token_file, "/summary")
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    network, needs, changed = summary["network"], summary["needs_me"], summary["changed"]
    if network:
        state = "STOPPED" if summary["stopped"] else f"running {summary['controller']}"
        size = f"{counted(network['cells'], 'cell')}, {counted(summary['agents'], 'agent')}"
        _say(f"{network['name']}: {size}, {state}")
    now, baseline, change, margin = (
        summary[name] or {} for name in ("now", "baseline", "change_pct", "margin_pct")
    )
    rows = [
        [
            label,
            *(_figure(group.get(name), "{:,.1f}") for group in (now, baseline)),
            _gain(change.get(name), margin.get(name)),
        ]
        for name, label in FIGURES.items()
    ]
    _table(["", "Latest period", "Baseline, estimated", "Change"], rows)
    if summary["comparison"]:
        _say(summary["comparison"])
    if summary["uncertain_cells"]:
        _say(f"The latest figures of {counted(summary['uncertain_cells'], 'cell')} are uncertain.")
    _say(
        f"{counted(changed['cells_off_baseline'], 'cell')} off the baseline; "
        f"{counted(changed['under_way'], 'change')} under way, and {changed['being_judged']:,} "
        "being judged."
    )
    waiting = counted(needs["proposals"], "proposal"), counted(needs["alarms"], "alarm")
    _say(f"Waiting for you: {', '.join(waiting)}.")
    if needs["on_hold"]:
        _say(f"{counted(needs['on_hold'], 'cell')} on hold until `son release`.")
    for problem in needs["problems"]:
        _say(problem)


@app.command(rich_help_panel=PANEL)
def proposals(url: Url = URL, token_file: TokenFile = None, as_json: AsJson = False) -> None:
    """List the changes that wait for a decision."""
    items: list[Any] = []
    while True:
        page = _call(url, token_file, f"/changes?state=proposed&limit={PAGE}&offset={len(items)}")
        items += page["items"]
        if len(page["items"]) < PAGE:
            break
    columns: Columns = {
        "Expected": lambda item: _figure(item["expected_gain_pct"], "{:+.1f}%"),
        "Reason": lambda item: item["reason"],
    }
    _changes(items[::-1], columns, as_json, "Nothing waits for a decision.")


@app.command(rich_help_panel=PANEL)
def changes(
    limit: Annotated[int, typer.Option(min=1, max=PAGE)] = 20,
    url: Url = URL,
    token_file: TokenFile = None,
    as_json: AsJson = False,
) -> None:
    """List the latest changes, and what became of them."""
    items = _call(url, token_file, f"/changes?limit={limit}")["items"]
    columns: Columns = {
        "Effect": lambda item: _gain(item["effect_pct"], item["margin_pct"]),
        "State": lambda item: item["state"],
        "Outcome": lambda item: item["outcome"],
    }
    _changes(items, columns, as_json, "There has been no change.")


@app.command(rich_help_panel=PANEL)
def approve(
    ids: Ids = None,
    plan: Plan = None,
    all_: All = False,
    reason: Reason = "",
    url: Url = URL,
    token_file: TokenFile = None,
) -> None:
    """Approve proposals. They go out in the next change window."""
    body = _one_of({"ids": ids, "plan": plan, "all": all_}) | {"reason": reason}
    _done("Approved", _call(url, token_file, "/changes/approve", body))


@app.command(rich_help_panel=PANEL)
def reject(
    ids: Ids = None,
    plan: Plan = None,
    all_: All = False,
    reason: Reason = "",
    url: Url = URL,
    token_file: TokenFile = None,
) -> None:
    """Reject proposals. Their cells get no other for a while."""
    body = _one_of({"ids": ids, "plan": plan, "all": all_}) | {"reason": reason}
    _done("Rejected", _call(url, token_file, "/changes/reject", body))


@app.command(rich_help_panel=PANEL)
def rollback(
    ids: Ids = None,
    plan: Plan = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Go back to a baseline, such as current.")
    ] = None,
    reason: Reason = "",
    url: Url = URL,
    token_file: TokenFile = None,
) -> None:
    """Undo changes, or go back to a baseline."""
    from urllib.parse import quote

    body, path = _one_of({"ids": ids, "plan": plan, "baseline": baseline}), "/changes/rollback"
    if baseline:
        body, path = {}, f"/baselines/{quote(baseline, safe='')}/restore"
    _done("Queued, to roll back,", _call(url, token_file, path, body | {"reason": reason}))


@app.command(rich_help_panel=PANEL)
def release(
    cells: Annotated[
        list[str] | None, typer.Argument(metavar="[CELL]...", help="By default, all on hold.")
    ] = None,
    reason: Reason = "",
    url: Url = URL,
    token_file: TokenFile = None,
) -> None:
    """Give cells that are on hold back to the controllers."""
    done = _call(url, token_file, "/release", {"cell_ids": cells or None, "reason": reason})
    _say(f"Released {counted(done['cells'], 'cell')}.")


@app.command(rich_help_panel=PANEL)
def stop(reason: Reason = "", url: Url = URL, token_file: TokenFile = None) -> None:
    """Stop every change, until `son resume`."""
    _call(url, token_file, "/stop", {"reason": reason})
    _say("Stopped. Cells stay as they are until `son resume`.")


@app.command(rich_help_panel=PANEL)
def resume(reason: Reason = "", url: Url = URL, token_file: TokenFile = None) -> None:
    """Let changes go out again."""
    _call(url, token_file, "/resume", {"reason": reason})
    _say("Resumed.")


def _call(url: str, token_file: Path | None, path: str, body: object = None) -> Any:
    import httpx

    token = os.environ.get("SON_TOKEN") or os.environ.get("SON_ADMIN_TOKEN", "")
    token = (token_file.read_text("utf-8-sig", "replace") if token_file else token).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("set SON_TOKEN to your token, or give --token-file")
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": uuid4().hex}
    try:
        # Plain HTTP must not hand the token to a proxy, and needs no certificates loaded.
        secure = url.lower().startswith("https:")
        with httpx.Client(timeout=TIMEOUT_S, trust_env=secure, verify=secure) as client:
            method, address = "GET" if body is None else "POST", f"{url.rstrip('/')}/api/v1{path}"
            response = client.request(method, address, headers=headers, json=body)
        answer = response.json()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"no answer from the NMS at {url}: {error}") from None
    except ValueError:
        raise InputError(f"{url} is not a son-controller NMS") from None
    if not response.is_success:
        raise InputError(_printable(str(answer.get("detail", response.reason_phrase))))
    return answer


def _one_of(ways: dict[str, object]) -> dict[str, object]:
    if len(given := {name: value for name, value in ways.items() if value}) != 1:
        options = " or ".join(f"--{name}" for name in list(ways)[1:])
        raise InputError(f"give the changes' ids, {options}, and only one of these")
    return given


def _done(verb: str, answer: Any) -> None:
    _say(f"{verb} {counted(len(answer['ids']), 'change')}.")
    for key, label in ("skipped", "No longer possible"), ("locked", "Locked, so left"):
        if answer.get(key):
            _say(f"{label}: {', '.join(map(str, answer[key]))}")
    if answer.get("on_hold"):
        _say(f"{counted(answer['on_hold'], 'cell')} on hold until `son release`.")


def _changes(items: list[Any], columns: Columns, as_json: bool, if_none: str) -> None:
    def move(item: Any, name: str) -> str:
        old, new = (f"{item[key]:.1f}" for key in (f"old_{name}", name))
        return old if old == new else f"{old} → {new}"

    rows = [
        [
            *(str(item[key]) for key in ("id", "plan", "cell_id")),
            *(move(item, name) for name in ("tilt_deg", "power_dbm")),
            *(text_of(item) for text_of in columns.values()),
        ]
        for item in items
    ]
    if as_json:
        print(json.dumps(items, indent=2))
    elif rows:
        _table(["Id", "Plan", "Cell", "Tilt (°)", "Power (dBm)", *columns], rows)
    else:
        _say(if_none)


def _figure(value: float | None, form: str) -> str:
    return "–" if value is None else form.format(value)


def _gain(value_pct: float | None, margin_pct: float | None) -> str:
    """With no margin there is no claim. A margin of zero is an exact figure."""
    if value_pct is None or margin_pct is None:
        return "–"
    return f"{value_pct:+.1f}%" + f" ± {margin_pct:.1f}" * (margin_pct > 0)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in header, *rows:
        _say("  ".join(map(str.ljust, row, widths)).rstrip())


def _say(line: str) -> None:
    print(_printable(line))


def _printable(text: str) -> str:
    """A cell's name must not be able to steer the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)
