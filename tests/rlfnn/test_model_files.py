import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from son_core import fuzzy
from son_core.errors import InputError
from son_core.learning import Model
from son_core.messages import Control
from son_core.model_files import (
    model_from_dict,
    model_to_dict,
    read_model,
    starting_models,
    write_model,
)
from tests.rlfnn.bench import network

BLANK = Model("rlfnn", 3, fuzzy.blank_values())


def with_value(index, value):
    values = BLANK.values.tolist()
    values[index] = value
    return {"values": values}


def test_a_file_keeps_every_bit(tmp_path):
    values = BLANK.values.copy()
    values[: fuzzy.Q_SIZE] = np.random.default_rng(0).normal(size=fuzzy.Q_SIZE)
    write_model(tmp_path / "m.json", Model("rlfnn/north", 7, values), {"seed": 1})
    model = read_model(tmp_path / "m.json")
    assert (model.name, model.version) == ("rlfnn/north", 7)
    assert np.array_equal(model.values, values)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_still_opens(tmp_path, encoding):
    text = json.dumps(model_to_dict(BLANK), indent=2).replace("\n", "\r\n")
    (tmp_path / "m.json").write_text(text, encoding=encoding)
    assert np.array_equal(read_model(tmp_path / "m.json").values, BLANK.values)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "not a model"),
        ({"format_version": 2}, "format_version"),
        ({"name": "rlfn"}, "name: must be one of"),
        ({"name": ["rlfnn"]}, "name: must be one of"),
        ({"version": -1}, "version: must be"),
        ({"version": True}, "version: must be"),
        ({"values": "0"}, "list of numbers"),
        ({"values": [0.0]}, "765 values, not 1"),
        (with_value(4, float("nan")), r"values\[4\]"),
        (with_value(4, 10**400), r"values\[4\]"),
        (with_value(4, "1"), r"values\[4\]"),
        (with_value(fuzzy.Q_SIZE + 3, 0.5), "centres of tilt must rise"),
        (with_value(-1, 0.0), "σ of new tilt"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=f"^upload: .*{cause}"):
        model_from_dict(model_to_dict(BLANK) | change, "upload")


@pytest.mark.parametrize("content", [b"", b"\xff\x00\x01", b"[" * 10**5, b"[1]"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(InputError, match=r"m\.json: not a"):
        read_model(tmp_path / "m.json")


def test_a_faulty_model_does_not_replace_a_good_file(tmp_path):
    write_model(tmp_path / "m.json", BLANK)
    with pytest.raises(InputError):
        write_model(tmp_path / "m.json", Model("rlfnn", 0, BLANK.values * np.nan))
    assert read_model(tmp_path / "m.json").version == 3


def test_each_controller_starts_from_its_own_model():
    (shipped,) = starting_models(Control("rlfnn"), network())
    (blank,) = starting_models(Control("rlfnn-paper"), network())
    assert (shipped.name, shipped.version, blank.name) == ("rlfnn", 0, "rlfnn-paper")
    assert any(rule.margin > 0 for rule in fuzzy.rules(shipped.values))
    assert all(rule.margin == 0 for rule in fuzzy.rules(blank.values))
    assert starting_models(Control("fixed"), network()) == ()


@given(arrays(float, (3, 2, 6, 3), elements=st.floats(-10, 10)))
def test_the_mean_of_constrained_memberships_is_a_valid_model(memberships):
    mean = fuzzy.constrained(memberships).mean(axis=0)
    assert fuzzy.fault(fuzzy.join(np.zeros(fuzzy.Q_SIZE), mean)) is None


def test_rules_and_curves_are_plain_data_that_say_what_the_model_holds():
    values = fuzzy.blank_values()
    fuzzy.split(values)[0][34, 2] = 0.25
    rule = fuzzy.rules(values)[34]
    # The paper's own example, its rule 35.
    assert (rule.number, rule.power, rule.tilt) == (35, "medium", "low")
    assert (rule.load_gap, rule.efficiency_gap, rule.margin) == ("high", "medium", 0.25)
    assert rule.text.endswith("aim for low power and steep tilt")
    curves = fuzzy.curves(values)
    assert len(curves) == 18
    assert all(abs(c.x[np.argmax(c.degree)] - c.centre) < 0.05 for c in curves)
    assert json.loads(json.dumps([asdict(rule), asdict(curves[0])]))[0]["q"] == 0.25
