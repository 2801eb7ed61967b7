"""How a cell sheet was understood, as text for a terminal."""

import textwrap

import numpy as np

from son_core.files.sheet import Sheet
from son_core.words import counted

SHOWN = ("height_m", "tilt_deg", "mech_tilt_deg", "power_dbm", "frequency_mhz", "bandwidth_mhz")


def describe_sheet(sheet: Sheet) -> str:
    cells = sheet.cells
    counts = {
        "cell": len(cells),
        "site": len(np.unique(cells.site_id)),
        "carrier": len(np.unique(cells.frequency_mhz)),
    }
    found = ", ".join(counted(count, noun) for noun, count in counts.items())
    mapping = [("Field", "Column", "Read as"), *sheet.choices]
    widths = [max(len(row[place]) for row in mapping) for place in (0, 1)]
    lines = [f"{sheet.name}: {found}, {cells.locked.sum():,} locked", ""]
    lines += [f"{a:{widths[0]}}  {b:{widths[1]}}  {c}".rstrip() for a, b, c in mapping]
    if sheet.unused:
        lines += ["", *textwrap.wrap(f"Not used: {', '.join(sheet.unused)}", 100)]
    lines.append("")
    for name in SHOWN:
        ends = dict.fromkeys(f"{end(getattr(cells, name)):g}" for end in (np.min, np.max))
        lines.append(f"{name:14} {' to '.join(ends)}")
    if sheet.warnings:
        lines += ["", *(f"Note: {warning}" for warning in sheet.warnings)]
    return "\n".join(lines)
