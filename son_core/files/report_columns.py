"""Which columns of a report file hold what.

A row has one or more slots, each a cell and its RSRP: one in the long form, and the server and
its numbered neighbours in the wide form.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from son_core.errors import InputError
from son_core.files.spellings import meanings
from son_core.files.table import Table
from son_core.files.values import squeeze

OPTION = "--report-column"
SERVER, NEIGHBOUR = -2, -1  # slots without a number
ROW = -3  # in place of a slot, for what the whole row shares

_SERVER = "(serving|server|serv|srv|sc|s|pcell|primary|best)"
_NEIGHBOUR = "(neighbou?r|neigh|nbr|nbor|ngh|ncell|nc|nb|n|detected|nachbar|voisine?|vecin[ao])"
_OF_SLOT = {
    "rsrp_dbm": "(ss|ssb)?rsrp(indbm|dbm)?",
    "pci": "pci|phy(s|sical)?cell(id|identity)",
    "earfcn": "(dl)?(e|n|nr|ssb)?arfcn(dl)?",
    "frequency_mhz": "(dl)?(freq|frequency|carrier|channel)(mhz)?",
    "cell_id": "cell|(cell)?(id|name|identity)|ecellid|eci|nci|[en]?cgi|ci|cid|",
}
_OF_ROW = {
    "report_id": "(report|mr|mdt|sample|meas|measurement|record|msg|message)(id|no|number|index)?",
    "time": "(report|meas|measurement|sample|event)?(time|timestamp|datetime)(utc|s|ms)?|zeit",
    "weight": "(traffic)?weight",
}
_PLACES = ("lat", "lon", "x_m", "y_m")
_NOT_THE_PHONE = re.compile("cell|sector|site|ant|tx|transmitter|enb|enodeb")

Layout = dict[int, dict[str, list[int]]]  # slot, field, the columns that may hold it


@lru_cache(maxsize=4096)
def meaning(header: str) -> tuple[int, str] | None:
    """The slot and the field that a header stands for."""
    key = re.sub("^(lte|nr(?!arfcn|srp)|4g|5g)", "", squeeze(header[:200]))
    for name, spelling in _OF_ROW.items():
        if re.fullmatch(spelling, key):
            return ROW, name
    for name in _PLACES:
        if name in meanings(header):
            return None if _NOT_THE_PHONE.match(key) else (ROW, name)
    if len(numbers := re.findall(r"\d+", key)) < 2:
        words = re.sub(r"\d", "", key)
        for name, spelling in _OF_SLOT.items():
            for slot, role in ((SERVER, f"{_SERVER}?"), (NEIGHBOUR, _NEIGHBOUR)):
                either = f"{role}(cell)?({spelling})|(cell)?({spelling}){role}(cell)?(dbm)?"
                if words not in ("", "id", "name", "n", "s") and re.fullmatch(either, words):
                    return int(numbers[0]) if numbers else slot, name
    for name, slot in (("site_id", ROW), ("cell_id", SERVER)):
        if name in meanings(header) and key not in ("id", "name"):
            return slot, name
    return None


def layout_of(table: Table, columns: Mapping[str, str]) -> Layout:
    """`columns` gives the header of a field, such as `rsrp_dbm` or `n1_pci`."""
    layout: Layout = {ROW: {}}
    named = {
        option: [table.require(header)] if header else [] for option, header in columns.items()
    }
    for column, header in enumerate(table.header):
        if (found := meaning(header)) and [column] not in named.values():
            layout.setdefault(found[0], {}).setdefault(found[1], []).append(column)
    for option, chosen in named.items():
        if not (found := meaning(option)):
            fields = ", ".join([*_OF_ROW, *_PLACES, *_OF_SLOT, "n1_rsrp_dbm"])
            raise InputError(f"{OPTION}: there is no field {option!r}; the fields are {fields}...")
        layout.setdefault(found[0], {})[found[1]] = chosen
    layout = {
        slot: {name: found for name, found in fields.items() if found}
        for slot, fields in sorted(layout.items())
        if slot == ROW or fields.get("rsrp_dbm")
    }
    _check(table, layout)
    if max(layout) >= 0:  # in the wide form, a row is a report
        layout[ROW].pop("report_id", None)
    return layout


def _check(table: Table, layout: Layout) -> None:
    def lacking(what: str, name: str) -> InputError:
        return InputError(
            f"{table.name}: no column gives {what}; name one with {OPTION} {name}=HEADER. "
            f"It has {table.listing}"
        )

    if len(layout) == 1:
        raise lacking("the RSRP", "rsrp_dbm")
    if len(layout) == 2 and "report_id" not in layout[ROW]:
        raise lacking("the report that a row belongs to", "report_id")
    for one, other in (("lat", "lon"), ("lon", "lat"), ("x_m", "y_m"), ("y_m", "x_m")):
        if one in layout[ROW] and other not in layout[ROW]:
            raise lacking(other, other)
    for slot, fields in layout.items():
        prefix = "" if slot < NEIGHBOUR else "n_" if slot == NEIGHBOUR else f"n{slot}_"
        if slot != ROW and not {"cell_id", "pci"} & set(fields):
            rsrp = table.header[fields["rsrp_dbm"][0]]
            raise lacking(f"the cell of {rsrp!r}", f"{prefix}cell_id")
        for name, found in fields.items():
            if len(found) > 1 and name not in ("cell_id", "site_id", "time"):
                headers = " or ".join(f"{table.header[c]!r} (#{c + 1})" for c in found)
                raise InputError(
                    f"{table.name}: {name} may be column {headers}; "
                    f"choose with {OPTION} {prefix}{name}=HEADER"
                )
