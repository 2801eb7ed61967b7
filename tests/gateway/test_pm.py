import csv
import gzip
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_core.errors import InputError
from son_gateway.feed import pm
from son_gateway.feed.pm import read_pm
from tests.gateway.rig import NOON_S, meas_info, pm_file

SMALL = pm_file(meas_info(NOON_S, {"Cell=1": {"a": 1, "b": 22}, "Cell=2": {"b": 333}}))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("pm") / "file.xml"

    def read(data, *more):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_pm(path, *more))

    return read


def flat(rows):
    return [
        (row.object, counter, row.end_s, text)
        for row in rows
        for counter, text in zip(row.counters, row.texts, strict=True)
        if text is not None
    ]


def test_every_public_file_gives_its_expected_values(shared_data):
    with (shared_data / "pm" / "EXPECTED.tsv").open() as file:
        expectations = list(csv.DictReader(file, delimiter="\t"))
    assert {each["file"] for each in expectations} == {
        path.name for path in (shared_data / "pm").glob("*.xml*")
    }
    for expected in expectations:
        rows = list(read_pm(shared_data / "pm" / expected["file"]))
        texts = [text.strip() for *_, text in flat(rows)]
        found = {
            "meas_value_rows": len(rows),
            "distinct_objects": len({(row.node, row.object) for row in rows}),
            "values": len(texts),
            "blank_values": texts.count(""),
            "histogram_values": sum("," in text for text in texts),
            "suspect_rows": sum(row.suspect for row in rows),
            "period_ends": len({row.end_s for row in rows}),
        }
        assert found == {name: int(expected[name]) for name in found}, expected["file"]
        for spot in ("spot1", "spot2") if rows else ():
            name, counter, end, value = (
                expected[f"{spot}_{part}"] for part in ("object", "counter", "end", "value")
            )
            assert (name, counter, datetime.fromisoformat(end).timestamp(), value) in flat(rows)


COUNTERS = st.from_regex(r"[A-Z]{1,3}\.[a-z0-9.]{1,4}", fullmatch=True)
VALUES = st.integers(0, 10**12).map(str) | st.sampled_from(["NIL", "14.000000", "1,2,3"])
OBJECTS = st.text("aZ1=, <&\"'é中", max_size=8)
ROWS = st.dictionaries(
    OBJECTS, st.dictionaries(COUNTERS, VALUES, min_size=1, max_size=4), max_size=4
)
BLOCKS = st.lists(st.tuples(st.integers(0, 2**31), ROWS, st.booleans()), max_size=4)


@given(BLOCKS, st.booleans(), st.booleans(), st.integers(1, 300))
def test_what_is_written_is_read_in_any_form(read, blocks, nr, packed, chunk_bytes):
    infos = [meas_info(end_s, rows, listed=listed) for end_s, rows, listed in blocks]
    data = pm_file(*infos, nr=nr).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pm, "CHUNK_BYTES", chunk_bytes)
        found = flat(read(gzip.compress(data) if packed else data))
    written = [
        (name, counter, end_s, value)
        for end_s, rows, _ in blocks
        for name, row in rows.items()
        for counter, value in row.items()
    ]
    assert sorted(v for v in found if v[3] != "NIL") == sorted(v for v in written if v[3] != "NIL")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_file_cut_anywhere_is_refused(read, share, packed):
    data = gzip.compress(SMALL.encode()) if packed else SMALL.strip().encode()
    with pytest.raises(InputError):
        read(data[: int(share * len(data))])


@given(st.integers(0, len(SMALL)), st.integers(0, 60), st.binary(max_size=4))
def test_damage_gives_rows_or_a_message_but_no_crash(read, start, length, junk):
    data = SMALL.encode()
    with suppress(InputError):
        assert len(read(data[:start] + junk + data[start + length :])) <= 2


def test_a_time_without_a_zone_needs_the_setting(read):
    local = SMALL.replace("12:00:00+00:00", "13:00:00")
    assert read(local, ZoneInfo("Europe/Berlin"))[0].end_s == NOON_S
    with pytest.raises(InputError, match=r"line \d+: endTime .* has no time zone"):
        read(local)


@pytest.mark.parametrize(("text", "seconds"), [("PT1M", 60), ("PT1H", 3600), ("P1D", 86400)])
def test_durations(read, text, seconds):
    assert read(SMALL.replace("PT900S", text))[0].duration_s == seconds


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.timeout(30)
@pytest.mark.parametrize("place", [">22<", '"Cell=1"', '"S0"'])
@pytest.mark.parametrize("entities", [LAUGHS, '<!ENTITY e12 SYSTEM "{}">', '<!ENTITY e12 "7">'])
def test_entities_are_refused(read, tmp_path, entities, place):
    (own := tmp_path / "own.txt").write_text("private")
    declared = SMALL.replace("?>", f"?><!DOCTYPE x [{entities.format(own.as_uri())}]>")
    with pytest.raises(InputError, match="entities are not accepted") as error:
        read(declared.replace(place, f"{place[0]}&e12;{place[-1]}"))
    assert "private" not in str(error.value)


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress(SMALL.encode() + b" " * 2**26), "unpacks to over"),
        (lambda: gzip.compress(pm_file("<measInfo/>" * 2**21).encode()), "unpacks to over"),
        (lambda: SMALL.replace(">22<", f">{'2' * 2**24}<"), "without a whole measValue"),
        (lambda: SMALL.replace(">22<", f">{'<a>' * 10**5}<"), "damaged"),
        (lambda: "<html><body/></html>", "its root is <html>"),
        (lambda: SMALL.replace("granPeriod", "period"), "line 8: no granPeriod"),
    ],
)
def test_absurd_input_is_refused(read, make, message):
    with pytest.raises(InputError, match=message):
        read(make())


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(pm, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        read(SMALL)


def test_lists_of_unequal_length_are_refused_rather_than_shifted(read):
    listed = pm_file(meas_info(NOON_S, {"Cell=1": {"a": 1, "b": 22}}, listed=True))
    with pytest.raises(InputError, match="1 results for 2 counters"):
        read(listed.replace("1 22", "22"))
