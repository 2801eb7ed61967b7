import numpy as np
import pytest

from son_core import kpi
from son_core.neighbours import find_neighbours, site_spacing_m
from tests.doubles import row_of_sites


def test_percentiles_from_a_histogram_are_close_to_the_exact_ones():
    kbps = np.random.default_rng(0).lognormal(6, 1, 20_000)
    histogram = np.histogram(kbps, kpi.BIN_EDGES_KBPS)[0].astype(float)
    exact = np.percentile(kbps, [5, 50])
    assert kpi.histogram_percentiles_kbps(histogram) == pytest.approx(exact, rel=0.01)


def test_users_without_service_count_as_zero_and_no_users_as_unknown():
    histogram = np.zeros((3, kpi.BIN_COUNT))
    histogram[0, [0, 20]] = 10, 90
    histogram[2] = np.nan
    edge_kbps, median_kbps = kpi.histogram_percentiles_kbps(histogram)
    assert edge_kbps[0] == pytest.approx(0.0, abs=1e-6)
    assert kpi.BIN_EDGES_KBPS[20] < median_kbps[0] < kpi.BIN_EDGES_KBPS[21]
    assert np.isnan([edge_kbps[1:], median_kbps[1:]]).all()


def test_a_missing_neighbour_is_skipped_not_taken_for_zero():
    means = kpi.neighbour_mean(np.array([4.0, np.nan, 8.0]), np.array([[1, 2], [0, 2], [1, -1]]))
    np.testing.assert_array_equal(means, [8.0, 6.0, np.nan])


def test_neighbours_share_a_carrier_and_know_each_other():
    cells = row_of_sites(8, frequency_mhz=[800, 1800] * 12).cells
    table = find_neighbours(cells, np.zeros((1, 2)))
    pairs = {(cell, other) for cell, row in enumerate(table) for other in row if other >= 0}
    assert pairs == {(other, cell) for cell, other in pairs}
    assert all(cell != other and cell % 2 == other % 2 for cell, other in pairs)
    assert (table[:, :6] >= 0).all()


def test_site_spacing_of_a_pair_and_of_a_lone_site():
    apart = row_of_sites(2, x_m=[0, 0, 0, 900, 900, 900]).cells
    assert site_spacing_m(apart, np.zeros((1, 2))).tolist() == [900.0] * 6
    assert site_spacing_m(row_of_sites(1).cells, np.zeros((1, 2))).tolist() == [500.0] * 3
