import numpy as np
import pytest

from benchmarks import simulator_calibration as calibration


def test_formulas_agree_with_sionna(shared_data):
    errors = calibration.formula_errors(shared_data)
    assert errors["Path loss (dB)"] < 0.01
    assert errors["Element pattern (dB)"] < 0.01
    assert errors["Line-of-sight probability"] < 0.001


def test_uma_percentiles_lie_inside_the_range_of_3gpp_companies(shared_data):
    companies = calibration.table(shared_data / "calibration/3gpp_38901_largescale_uma_6ghz.csv")
    for metric, ours in calibration.percentiles_db("calib_6GHz_19site", 12, range(6)).items():
        theirs = companies[companies["metric"] == metric]
        assert (theirs["min"] <= ours).all() and (ours <= theirs["max"]).all(), metric


@pytest.mark.parametrize("tilt_deg", [6, 9, 12, 15])
def test_sinr_follows_tilt_as_in_sionna(shared_data, tilt_deg):
    case, metric = "2GHz_7site_outdoor", "geometry_sinr_db"
    rows = calibration.table(shared_data / "calibration/sionna_uma_largescale.csv")
    rows = rows[
        (rows["case"] == case) & (rows["tilt_deg"] == tilt_deg) & (rows["metric"] == metric)
    ]
    ours = calibration.percentiles_db(case, tilt_deg, range(6))[metric]
    np.testing.assert_allclose(ours, rows["value"], atol=1)


def test_munich_scores_as_its_authors_code_does(shared_data):
    errors = calibration.munich_errors(shared_data)
    assert len(errors) == 5 and max(errors) < 1e-4
