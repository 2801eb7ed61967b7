"""Which rows of a sheet are cells, and what each is called."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from son_core.columns import Bools, Floats
from son_core.errors import InputError
from son_core.files.mapping import Choice, Mapper
from son_core.files.table import Table
from son_core.files.values import is_blank, squeeze

MAX_ID_CHARS = 200
SITE_RADIUS_M = 100.0
_OTHER_TECHNOLOGY = re.compile(r"(gsm|dcs|umts|w?cdma|hspa|evdo|tdscdma|[23]g)\d*")
_RUINED = re.compile(r"\d([.,]\d+)?E\+\d\d", re.I)  # by a spreadsheet, as in 4.04862E+13


def joined(table: Table, other: Table) -> Table:
    """Add the columns of a table that has one row for each cell, or for each site."""
    ours, theirs = Mapper(table, {}, {}), Mapper(other, {}, {})
    pairs = list(product(ours.candidates("cell_id"), theirs.candidates("cell_id")))
    named = [column for column in [other.find("name")] if column is not None]
    pairs += product(ours.candidates("site_id"), theirs.candidates("site_id") + named)
    best: tuple[int, int, list[int | None]] = (0, 0, [])
    for our_key, their_key in pairs:
        row_of = {text: row for row, text in enumerate(other.texts(their_key))}
        rows = [row_of.get(text) if text else None for text in table.texts(our_key)]
        if len(row_of) == len(other) and len(rows) - rows.count(None) > best[0]:
            best = len(rows) - rows.count(None), their_key, rows
    matched, key, rows = best
    if not matched:
        raise InputError(
            f"{other.name}: it cannot be joined to {table.name}; "
            "it needs a column that names the same cells or sites, each once"
        )
    added = [column for column in range(len(other.header)) if column != key]
    order = pa.array(rows, pa.int64())
    return replace(
        table,
        header=table.header + [other.header[column] for column in added],
        columns=table.columns + [other.columns[c].take(order).fill_null("") for c in added],
        mark=table.mark if other.mark in ("", table.mark) else "" if table.mark else other.mark,
    )


def chosen_rows(mapper: Mapper, where: Mapping[str, str]) -> Bools:
    """One operator's LTE and NR rows, among those that the user chose."""
    table = mapper.table
    keep = np.ones(len(table), dtype=bool)
    for header, wanted in where.items():
        column, values = table.require(header), set(map(squeeze, wanted.split("|")))
        keep &= [key in values for key in table.each(column, squeeze)]
        if not keep.any():
            seen = ", ".join(map(repr, table.distinct(column)[0][:10]))
            raise mapper.error(f"no row is left with {header}={wanted}; the column holds {seen}")
    filled = sum(pc.binary_length(column).to_numpy() > 0 for column in table.columns)
    left_out = {"it is a note, with a single value": np.asarray(filled) == 1}
    left_out["it repeats the header"] = np.logical_and.reduce(
        [table.each(column, name.__eq__) for column, name in enumerate(table.header[:3])]
    )
    for column in mapper.candidates("technology")[:1]:
        other = table.each(column, lambda text: bool(_OTHER_TECHNOLOGY.fullmatch(squeeze(text))))
        left_out[f"{table.header[column]!r} is not LTE or NR"] = np.array(other)
    for cause, rows in left_out.items():
        if (rows & keep).any():
            mapper.warnings.append(f"left out {mapper.where(rows & keep)}: {cause}")
            keep &= ~rows
    if not keep.any():
        raise mapper.error("it has no LTE or NR cells")
    for column in mapper.candidates("operator")[:1]:
        names = {squeeze(text): text for text in table.take(keep).texts(column) if text}
        if len(names) > 1 and column not in map(table.require, where):
            raise mapper.error(
                f"it holds {len(names)} operators ({', '.join(list(names.values())[:8])}); "
                f'choose one with `son cells --where "{table.header[column]}=NAME"`'
            )
    return keep


def site_ids(mapper: Mapper, x_m: Floats, y_m: Floats) -> list[str]:
    """The sheet's sites. Cells without one are grouped by position, to the metre."""
    sites = [""] * len(x_m)
    for column in mapper.candidates("site_id"):
        texts = _identifiers(mapper.table, column)
        if not any(map(_RUINED.fullmatch, texts)):
            sites = texts
            mapper.note("site_id", column)
            break
    else:
        mapper.choices["site_id"] = Choice("site_id", "", "grouped by position")
    places = list(zip(x_m.round().tolist(), y_m.round().tolist(), strict=True))
    name_at = {place: site for place, site in zip(places, sites, strict=True) if site}
    taken = set(sites)
    free = (name for n in range(2 * len(sites)) if (name := f"site{n + 1}") not in taken)
    for place in places:
        if place not in name_at:
            name_at[place] = next(free)
    return [site or name_at[place] for site, place in zip(sites, places, strict=True)]


def cell_ids(mapper: Mapper, sites: list[str]) -> list[str]:
    """The first column that tells the cells apart: alone, or else after the site's name."""
    table, columns = mapper.table, mapper.candidates("cell_id")
    if not columns:
        raise mapper.error(
            "no column names the cells; choose one with --column cell_id=HEADER. "
            f"It has {table.listing}"
        )
    found = {column: _identifiers(table, column) for column in columns}
    whole = {
        c: ids for c, ids in found.items() if all(ids) and not any(map(_RUINED.fullmatch, ids))
    }
    for column, ids in whole.items():
        if len(set(ids)) == len(ids):
            mapper.note("cell_id", column)
            return ids
    for column, ids in whole.items():
        full = [f"{site}-{cell}" for site, cell in zip(sites, ids, strict=True)]
        # One long name that occurs twice is a mistake, not a numbering within each site.
        is_local = 2 * len(set(ids)) <= len(ids) or all(re.fullmatch(r"\d{1,3}|.", i) for i in ids)
        if is_local and len(set(full)) == len(full):
            mapper.note("cell_id", column, f"after the site, as in {full[0]}")
            return full
    ids = found[columns[0]]
    _, first = np.unique(ids, return_index=True)
    faults = {
        "is blank": np.array(ids) == "",
        "has lost digits in a spreadsheet": np.array([bool(_RUINED.fullmatch(i)) for i in ids]),
        "names an earlier cell too": ~np.isin(np.arange(len(ids)), first),
    }
    cause = next(cause for cause, rows in faults.items() if rows.any())
    hint = "; correct it, or name the cells with --column cell_id=HEADER"
    raise table.fault(faults[cause], columns[0], cause + hint)


def motor_ids(mapper: Mapper, sites: list[str], x_m: Floats, y_m: Floats) -> list[str]:
    """Vendors number the motors within each site; the standard column names them outright."""
    motors = mapper.texts("motor_id")
    _, first, group = np.unique(motors, return_index=True, return_inverse=True)
    apart = np.hypot(x_m - x_m[first[group]], y_m - y_m[first[group]]) > SITE_RADIUS_M
    is_local = (apart & (np.array(motors) != "")).any()
    if not is_local or mapper.header("motor_id").lower() in ("", "motor_id"):
        return motors
    mapper.choices["motor_id"] = mapper.choices["motor_id"]._replace(unit="within each site")
    return [motor and f"{site}-{motor}" for site, motor in zip(sites, motors, strict=True)]


def _identifiers(table: Table, column: int) -> list[str]:
    def checked(text: str) -> str:
        if len(text) > MAX_ID_CHARS:
            raise ValueError(f"is over {MAX_ID_CHARS} characters long")
        return "" if is_blank(text) and not text.isalpha() else text

    ids = table.each(column, checked)
    if all(re.fullmatch(r"(\d+[.,]0)?", text) for text in ids):  # whole numbers, saved as floats
        return [text[:-2] for text in ids]
    return ids
