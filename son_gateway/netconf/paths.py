"""Paths to YANG leaves, such as `ManagedElement[id={element}]/attributes/userLabel`.

A key is a template over a cell's names. `*` stands for any entry of the list.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from lxml import etree

Element = etree._Element
Keys = tuple[str, ...]  # the key values along a path, from the root down

ANY = "*"
NETCONF = "urn:ietf:params:xml:ns:netconf:base:1.0"
NAME = r"[A-Za-z_][\w.-]*"
KEY = re.compile(rf"\[({NAME})=([^\]]+)\]")
STEP = re.compile(rf"({NAME})((?:\[{NAME}=[^\]]+\])*)(?:/(?=.)|\Z)")


class Step(NamedTuple):
    tag: str  # with its namespace
    key_tags: tuple[str, ...]


@dataclass(frozen=True)
class LeafPath:
    steps: tuple[Step, ...]
    templates: Keys

    @classmethod
    def parse(cls, text: str, namespaces: Mapping[str, str]) -> Self:
        """An element without a namespace of its own in `namespaces` takes its parent's."""
        steps: list[Step] = []
        templates = []
        namespace, position = "", int(text.startswith("/"))
        while position < len(text) or not steps:
            step = STEP.match(text, position)
            if not step:
                raise ValueError(f"expected Name or Name[key=value] at {text[position:]!r}")
            namespace = namespaces.get(step[1], namespace)
            if not namespace:
                raise ValueError(f"`namespaces` has no entry for {step[1]}")
            keys = KEY.findall(step[2])
            tags = [f"{{{namespace}}}{name}" for name in (step[1], *(key for key, _ in keys))]
            steps.append(Step(tags[0], tuple(tags[1:])))
            templates += [template for _, template in keys]
            position = step.end()
        return cls(tuple(steps), tuple(templates))

    def values(self, data: Element) -> Iterator[tuple[Keys, str]]:
        """Every leaf of this shape in a reply, whatever its keys."""
        found: list[tuple[Keys, Element]] = [((), data)]
        for tag, key_tags in self.steps:
            found = [
                ((*keys, *((child.findtext(key) or "").strip() for key in key_tags)), child)
                for keys, parent in found
                for child in parent.iterchildren(tag)
            ]
        return ((keys, (leaf.text or "").strip()) for keys, leaf in found)

    def find(self, data: Element, cells: Iterable[Mapping[str, str]]) -> list[dict[Keys, set[str]]]:
        """For each cell's names, the values of the leaves that they select."""
        fixed = [place for place, template in enumerate(self.templates) if template != ANY]
        index: dict[Keys, dict[Keys, set[str]]] = defaultdict(lambda: defaultdict(set))
        for keys, value in self.values(data):
            index[tuple(keys[place] for place in fixed)][keys].add(value)
        return [
            index.get(tuple(self.templates[place].format_map(names) for place in fixed), {})
            for names in cells
        ]


def subtree_filter(paths: Iterable[LeafPath]) -> Element:
    """Asks for these leaves alone, in every entry of their lists."""
    root = etree.Element(f"{{{NETCONF}}}filter", type="subtree")
    made: dict[object, Element] = {}
    for path in paths:
        _grow(root, made, path, ("",) * len(path.templates))
    return root


def edit(values: Mapping[tuple[LeafPath, Keys], str]) -> Element:
    """Replaces these leaves. With `default-operation=none`, it can create no object."""
    root = etree.Element(f"{{{NETCONF}}}config", nsmap={"nc": NETCONF})
    made: dict[object, Element] = {}
    for (path, keys), value in values.items():
        leaf = _grow(root, made, path, keys)
        leaf.set(f"{{{NETCONF}}}operation", "replace")
        leaf.text = value
    return root


def _grow(parent: Element, made: dict[object, Element], path: LeafPath, keys: Keys) -> Element:
    used = 0
    for tag, key_tags in path.steps:
        own = keys[used : used + len(key_tags)]
        used += len(own)
        place = (parent, tag, own)
        if place not in made:
            default = {None: etree.QName(tag).namespace or ""}
            made[place] = etree.SubElement(parent, tag, nsmap=default)
            for key_tag, value in zip(key_tags, own, strict=True):
                etree.SubElement(made[place], key_tag).text = value or None
        parent = made[place]
    return parent
