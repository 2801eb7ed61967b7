"""Counters as an OSS exports them, and as nodes write them (TS 32.435)."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from son_core.files.writing import csv_text


class Row(NamedTuple):
    end_s: float
    site_id: str
    cell_id: str
    values: list[str]


def table(rows: Sequence[Row], counters: Sequence[str]) -> str:
    lines = ([row.cell_id, _stamp(row.end_s), *row.values] for row in rows)
    return csv_text(["cell_id", "end_time", *counters], lines)


def pm_xml(rows: Sequence[Row], counters: Sequence[str], period_s: float) -> str:
    """One file for many nodes, as an element manager gathers them."""
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<measCollecFile xmlns="http://www.3gpp.org/ftp/specs/archive/32_series/32.435#measCollec">',
    ]
    for (end_s, site_id), own in groupby(rows, lambda row: (row.end_s, row.site_id)):
        lines += [
            f"<measData><managedElement localDn={quoteattr(f'ManagedElement={site_id}')}/>",
            f'<measInfo><granPeriod duration="PT{period_s:.0f}S" endTime="{_stamp(end_s)}"/>',
            f"<measTypes>{' '.join(counters)}</measTypes>",
            *(
                f"<measValue measObjLdn={quoteattr(f'NRCellDU={row.cell_id}')}>"
                f"<measResults>{' '.join(row.values)}</measResults></measValue>"
                for row in own
            ),
            "</measInfo></measData>",
        ]
    return "\n".join([*lines, "</measCollecFile>\n"])


@lru_cache(maxsize=16)
def _stamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat()
