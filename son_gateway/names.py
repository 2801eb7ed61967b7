"""What the equipment calls each cell of the sheet."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from string import Formatter

from son_core.errors import InputError
from son_core.files.table import read_table
from son_core.network import Cells

Names = list[dict[str, str]]  # for each cell, the fields that templates may use


def read_names(cells: Cells, table_path: Path | None = None) -> Names:
    """`element` and `cell` are the sheet's identifiers, unless a table says otherwise."""
    names = [
        {"cell_id": cell_id, "site_id": site_id, "element": site_id, "cell": cell_id}
        for cell_id, site_id in zip(cells.cell_id.tolist(), cells.site_id.tolist(), strict=True)
    ]
    if table_path is None:
        return names
    table = read_table(table_path)
    columns = {_field(header): table.texts(at) for at, header in enumerate(table.header)}
    if "cell_id" not in columns:
        raise InputError(f"{table_path}: it has no cell_id column")
    row_of: dict[str, int] = {}
    for row, cell_id in enumerate(columns["cell_id"]):
        if row_of.setdefault(cell_id, row) != row:
            raise InputError(f"{table_path}: line {table.lines[row]}: {cell_id} is there twice")
    for fields in names:
        if fields["cell_id"] not in row_of:
            raise InputError(f"{table_path}: it has no row for cell {fields['cell_id']}")
        fields |= {name: texts[row_of[fields["cell_id"]]] for name, texts in columns.items()}
    return names


def fields_of(templates: Iterable[str]) -> set[str]:
    parts = (part for template in templates for part in Formatter().parse(template))
    return {field for _, field, _, _ in parts if field is not None}


def check_templates(key: str, templates: Iterable[str], known: Collection[str]) -> None:
    try:
        unknown = fields_of(templates).difference(known)
    except ValueError as error:
        raise InputError(f"{key}: {error}") from None
    if unknown:
        raise InputError(f"{key}: {{{min(unknown)}}} is not one of {', '.join(known)}")


def parts_of(dn: str) -> dict[str, str]:
    """A distinguished name as {class: id}, in order. A part with no "=" has the class ""."""
    parts = (part.rpartition("=") for part in dn.split(",") if part.strip())
    return {kind.strip().casefold(): name.strip() for kind, _, name in parts}


class ObjectIndex:
    """Finds the cell that a distinguished name stands for.

    A template matches a name that ends with its last part and has its other parts anywhere.
    """

    def __init__(self, templates: Sequence[str], names: Names) -> None:
        check_templates("objects", templates, names[0])
        self._cells: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {}
        for template in templates:
            parts = parts_of(template)
            cells = self._cells.setdefault(tuple(parts), {})
            for cell, fields in enumerate(names):
                ids = tuple(part.format_map(fields) for part in parts.values())
                if (other := cells.setdefault(ids, cell)) != cell:
                    both = f"{names[other]['cell_id']} and {fields['cell_id']}"
                    raise InputError(f"objects: {template} gives {both} the same name")

    def find(self, node: str, name: str) -> int | None:
        own = parts_of(name)
        parts: Mapping[str, str] = _node_parts(node) | own
        last = next(reversed(own), None)
        for kinds, cells in self._cells.items():
            ids = tuple(parts.get(kind, "") for kind in kinds)
            if kinds[-1:] == (last,) and ids in cells:
                return cells[ids]
        return None


def _node_parts(node: str) -> dict[str, str]:
    return parts_of(node if "=" in node else f"ManagedElement={node}")


def _field(header: str) -> str:
    return re.sub(r"\W+", "_", header.strip().casefold())
