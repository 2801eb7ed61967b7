"""A gateway's folder, the files that arrive in it, and a clock."""

import json
import os
from datetime import UTC, datetime
from itertools import count
from xml.sax.saxutils import escape, quoteattr

import httpx

from son_core.files.sheet import standard_csv
from son_gateway import files_only, o1
from son_gateway.service import GatewaySettings
from tests.doubles import row_of_sites

NOON_S = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
SON = ["-c", "from son_cli.main import main; main()"]  # for any Python that has it
ARCHIVE = "http://www.3gpp.org/ftp/specs/archive/"


def iso(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat()


def meas_info(end_s, rows, duration_s=900, listed=False, suspect=()):
    """`rows` is {object: {counter: value}}."""
    counters = list(dict.fromkeys(name for row in rows.values() for name in row))
    xml = f'<measInfo><granPeriod duration="PT{duration_s}S" endTime="{iso(end_s)}"/>\n'
    if listed:
        xml += f"<measTypes>{' '.join(counters)}</measTypes>\n"
    else:
        xml += "".join(f'<measType p="{p}">{n}</measType>\n' for p, n in enumerate(counters, 1))
    for name, row in rows.items():
        xml += f"<measValue measObjLdn={quoteattr(name)}>"
        if listed:
            texts = (str(row.get(counter, "NIL")) for counter in counters)
            xml += f"<measResults>{' '.join(texts)}</measResults>"
        else:
            xml += "".join(
                f'<r p="{counters.index(counter) + 1}">{escape(str(value))}</r>'
                for counter, value in row.items()
            )
        xml += "<suspect>true</suspect>" * (name in suspect) + "</measValue>\n"
    return xml + "</measInfo>\n"


def pm_file(*infos, node="S0", nr=False):
    """TS 32.435, or TS 28.532 if `nr`."""
    root, entity, times, namespace = (
        ("measDataFile", "measEntity", "measData", "28_series/28.532#measData")
        if nr
        else ("measCollecFile", "managedElement", "measCollec", "32_series/32.435#measCollec")
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="{ARCHIVE}{namespace}">\n'
        f'<fileHeader><fileSender/><{times} beginTime="{iso(0)}"/></fileHeader>\n'
        f"<measData><{entity} localDn={quoteattr(node)}/>\n{''.join(infos)}</measData>\n"
        f'<fileFooter><{times} endTime="{iso(0)}"/></fileFooter>\n</{root}>\n'
    )


def dn(cell, kind="NRCellDU"):
    """Of a cell of `row_of_sites`."""
    return f"ManagedElement=S{cell // 3},GNBDUFunction=7,{kind}=C{cell}"


def summary(api):
    """Empty until the NMS answers."""
    try:
        return api.get("/summary").raise_for_status().json()
    except httpx.ConnectError:
        return {}


def items(api, path, **query):
    return api.get(path, params=query).raise_for_status().json()["items"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


def netconf(*servers_and_sites, **settings):
    server = servers_and_sites[0][0]
    return {
        "username": server.user,
        "key_file": server.client_key,
        "nodes": [server.node(*sites) for server, *sites in servers_and_sites],
        "tilt": {},
        "power": {"unit": "mW"},
    } | settings


class Rig:
    def __init__(self, folder, network=None, name="o1", top=None, **adapter):
        self.folder, self.now_s, self._name = folder, NOON_S + 60, name
        self.network = network or row_of_sites()
        self.adapter = None
        self._written = count()
        for inbox in ("counters", "reports", "sheets", "changes"):
            (folder / inbox).mkdir(exist_ok=True)
        (folder / "cells.csv").write_text(standard_csv(self.network))
        table = {"name": name, "sheet": "cells.csv", "quiet_s": 2, "read_back_s": 2} | adapter
        self.config = folder / "gateway.toml"
        settings = (top or {}) | {"adapter": {k: v for k, v in table.items() if v is not None}}
        self.config.write_text("".join(f"{k} = {toml(v)}\n" for k, v in settings.items()))

    def start(self):
        """Or restart."""
        self.close()
        create = {"o1": o1.create, "files": files_only.create}[self._name]
        setup = GatewaySettings.load(self.config).setup(self.config)
        self.adapter = create(setup, lambda: self.now_s)
        return self.adapter

    def close(self):
        if self.adapter:
            self.adapter.close()
        self.adapter = None

    def drop(self, name, data):
        path = self.folder / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        os.utime(path, (self.now_s, self.now_s + next(self._written) / 1000))
        return path

    def run(self, seconds=10, step_s=2):
        """The windows with counters or reports that come while the clock runs on."""
        windows, until_s = [], self.now_s + seconds
        while self.now_s < until_s:
            while window := self.adapter.measure(True):
                windows += [window] * bool(window.duration_s or window.reports)
            self.now_s += step_s
        return windows
