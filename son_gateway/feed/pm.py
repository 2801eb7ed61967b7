"""3GPP performance files (TS 32.435 and TS 28.532), read as a stream."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree

from son_core.errors import InputError
from son_core.files.source import read_blocks

Element = etree._Element

MAX_BYTES = 2**31
MAX_ELEMENT_BYTES = 2**23  # of one object's values, or of anything between two objects
CHUNK_BYTES = 2**16
NO_ENTITIES = "XML entities are not accepted"
ROOTS = ("measCollecFile", "measDataFile")
NODE_TAGS = ("fileSender", "managedElement", "measEntity")
TAGS = [f"{{*}}{tag}" for tag in (*NODE_TAGS, "measValue", "measInfo", "measData")]

# Some equipment writes a stylesheet instruction first, which XML forbids.
BEFORE_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf|\s|<\?xml-stylesheet[^>]*>)+(?=<\?xml\s)")
DURATION = re.compile(r"P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?")


class Row(NamedTuple):
    """One object's values in one period. An object may have several rows."""

    line: int
    node: str
    object: str
    end_s: float
    duration_s: float
    suspect: bool
    counters: tuple[str, ...]
    texts: list[str | None]  # as written; None for a value that is left out


class _Block(NamedTuple):
    """What the rows of one `measInfo` share."""

    end_s: float
    duration_s: float
    listed: int  # how many counters `measTypes` names
    counters: tuple[str, ...]  # those that are wanted
    keys: dict[Any, None]  # the `p` of each, or its place in that list


def read_pm(
    path: Path, zone: tzinfo | None = None, wanted: Callable[[str], object] = bool
) -> Iterator[Row]:
    """The rows that have a `wanted` counter. A fault, such as a missing end, may come last."""
    sender = node = ""
    block = None
    for element in _elements(path):
        tag = _tag(element)
        try:
            if tag == "measValue":
                block = block or _block(element, zone, wanted)
                if block.counters:
                    yield _row(element, node, block)
            elif tag == "fileSender":
                sender = node = element.get("localDn") or element.get("senderName", "")
            elif tag in NODE_TAGS:
                node = element.get("localDn") or sender
            elif tag == "measInfo":
                block = None
            else:
                node = sender
        except ValueError as error:
            raise InputError(f"{path}: line {element.sourceline}: {error}") from None


def _elements(path: Path) -> Iterator[Element]:
    """Each element of `TAGS` as it ends. Then it is dropped, with all that came before it."""
    parser = etree.XMLPullParser(
        ["end"],
        tag=TAGS,
        resolve_entities=False,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
    )
    held_bytes, checked = 0, False
    try:
        for chunk in _chunks(path):
            parser.feed(chunk)
            held_bytes += len(chunk)
            for _, element in parser.read_events():
                assert isinstance(element, Element)
                if not checked:
                    _check_document(path, element)
                held_bytes, checked = 0, True
                yield element
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
            if held_bytes > MAX_ELEMENT_BYTES:
                limit = f"{MAX_ELEMENT_BYTES // 2**20} MB"
                raise InputError(f"{path}: over {limit} pass without a whole measValue")
        _check_document(path, parser.close())
    except etree.XMLSyntaxError as error:
        cause = NO_ENTITIES if "entity" in error.msg.lower() else "the XML is damaged or cut short"
        raise InputError(f"{path}: {cause}: {error.msg}") from None


def _chunks(path: Path) -> Iterator[bytes]:
    deque(read_blocks(path, MAX_BYTES), maxlen=0)  # refuse a bomb before the slow part
    for number, data in enumerate(read_blocks(path, MAX_BYTES)):
        junk = BEFORE_DECLARATION.match(data[:CHUNK_BYTES]) if number == 0 else None
        for start in range(junk.end() if junk else 0, len(data), CHUNK_BYTES):
            yield data[start : start + CHUNK_BYTES]


def _check_document(path: Path, element: Element) -> None:
    tree = element.getroottree()
    if tree.docinfo.doctype:
        raise InputError(f"{path}: it has a DOCTYPE; {NO_ENTITIES}")
    if (root := _tag(tree.getroot())) not in ROOTS:
        raise InputError(f"{path}: its root is <{root}>, not <{ROOTS[0]}> or <{ROOTS[1]}>")


def _tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _block(first_row: Element, zone: tzinfo | None, wanted: Callable[[str], object]) -> _Block:
    period, listed = None, 0
    names: dict[int | str, str] = {}
    for element in reversed(list(first_row.itersiblings(preceding=True))):
        tag = _tag(element)
        if tag == "measType":
            if wanted(name := (element.text or "").strip()):
                names[element.get("p", "")] = name
        elif tag == "granPeriod":
            period = element
        elif tag == "measTypes":
            listed = len(types := (element.text or "").split())
            names = {place: name for place, name in enumerate(types) if wanted(name)}
    if period is None:
        raise ValueError("no granPeriod comes before this measValue")
    end_s = _time_s(period.get("endTime", ""), zone)
    duration_s = _duration_s(period.get("duration", ""))
    return _Block(end_s, duration_s, listed, tuple(names.values()), dict.fromkeys(names))


def _row(element: Element, node: str, block: _Block) -> Row:
    keys = block.keys
    texts: list[str | None]
    if not block.listed:
        found = {p: r.text or "" for r in element if (p := r.get("p")) in keys}
        texts = list(map(found.get, keys))
    elif results := _child_text(element, "{*}measResults").split():
        if len(results) != block.listed:
            raise ValueError(f"{len(results)} results for {block.listed} counters")
        texts = list(map(results.__getitem__, keys))
    else:
        texts = [None] * len(keys)
    suspect = _child_text(element, "{*}suspect").strip().lower() in ("true", "1")
    line, name = element.sourceline or 0, element.get("measObjLdn", "")
    return Row(line, node, name, block.end_s, block.duration_s, suspect, block.counters, texts)


def _child_text(element: Element, tag: str) -> str:
    child = next(element.iterchildren(tag), None)
    return "" if child is None else child.text or ""


@lru_cache(2**10)
def _time_s(text: str, zone: tzinfo | None) -> float:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"endTime {text!r} is not a time like 2025-03-01T14:15:00Z") from None
    if not (time.tzinfo or zone):
        raise ValueError(f"endTime {text!r} has no time zone: set `timezone`")
    return time.replace(tzinfo=time.tzinfo or zone).timestamp()


@lru_cache(2**10)
def _duration_s(text: str) -> float:
    parts = DURATION.fullmatch(text.strip())
    if not parts or not any(parts.groups()):
        raise ValueError(f"duration {text!r} is not a length like PT900S")
    days, hours, minutes, seconds = map(float, parts.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
