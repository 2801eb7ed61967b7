"""Neighbour relations in the 3GPP NR model."""

from collections import defaultdict
from collections.abc import Iterable

from son_gateway.names import Names, parts_of
from son_gateway.netconf.options import NAMESPACES
from son_gateway.netconf.paths import Element, Keys, LeafPath

_DU = "ManagedElement[id=*]/GNBDUFunction[id=*]"
_CU = "ManagedElement[id=*]/GNBCUCPFunction[id=*]"
_RELATION = _CU + "/NRCellCU[id=*]/NRCellRelation[id=*]/attributes"
PATHS = [
    LeafPath.parse(text, NAMESPACES)
    for text in (
        _DU + "/attributes/gNBId",
        _DU + "/NRCellDU[id=*]/attributes/cellLocalId",
        _CU + "/attributes/gNBId",
        _CU + "/NRCellCU[id=*]/attributes/cellLocalId",
        _RELATION + "/adjacentNRCellRef",
        _RELATION + "/isHOAllowed",
    )
]


def related_cells(replies: Iterable[Element], names: Names) -> list[tuple[int, int]]:
    """Pairs of the sheet's cells between which handover is allowed.

    Relations join CU cells, and the sheet names DU cells. They share a gNB id and a local id.
    """
    leaves: dict[LeafPath, dict[Keys, str]] = defaultdict(dict)
    for data in replies:
        for path in PATHS:
            leaves[path].update(path.values(data))
    du_gnb, du_local, cu_gnb, cu_local, adjacent, allowed = (leaves[path] for path in PATHS)

    row = {(fields["element"], fields["cell"]): cell for cell, fields in enumerate(names)}
    by_identity = {
        (du_gnb[keys[:2]], local): row.get((keys[0], keys[2]))
        for keys, local in du_local.items()
        if keys[:2] in du_gnb
    }
    by_cu = {
        keys: by_identity.get((cu_gnb.get(keys[:2], ""), local)) for keys, local in cu_local.items()
    }
    pairs = []
    for keys, reference in adjacent.items():
        parts = parts_of(reference)
        target = tuple(
            parts.get(kind, default)
            for kind, default in (
                ("managedelement", keys[0]),
                ("gnbcucpfunction", keys[1]),
                ("nrcellcu", ""),
            )
        )
        cell, other = by_cu.get(keys[:3]), by_cu.get(target)
        if cell is not None and other is not None and allowed.get(keys) != "false":
            pairs.append((cell, other))
    return pairs
