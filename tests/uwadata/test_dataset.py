import numpy as np
import pytest

from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.provenance import Provenance

RECIPE = Provenance("simulated", recipe="{}", seed=1, simulator_version=1)


def make(n_taps=4, provenance=RECIPE, **changes):
    given = {"ber": [0, 0.1, 0.2], "packet": [5, 5, 8], "sample_rate_hz": 8000} | changes
    cir = given.pop("cir", np.arange(3 * n_taps).reshape(3, n_taps) * 1j)
    return Dataset(cir, provenance=provenance, **given)


def test_one_value_stands_for_every_row_and_unknown_columns_are_none():
    data = make()
    assert data.sample_rate_hz.tolist() == [8000] * 3
    assert data.n_taps.tolist() == [4] * 3
    assert data.cir.dtype == np.complex64
    assert data.carrier_hz is None


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(1, [1]), (slice(1, None), [1, 2]), ([2, 0], [2, 0]), (np.array([1, 0, 1], bool), [0, 2])],
)
def test_selecting_rows_keeps_everything_aligned(rows, expected):
    data = make(conditions={"wind_m_s": [0, 1, 2]})[rows]
    assert data.conditions["wind_m_s"].tolist() == expected
    assert (data.cir[:, 0].imag / 4).tolist() == (10 * data.ber).tolist() == expected


def test_a_dataset_is_read_only():
    with pytest.raises(AttributeError, match="replace"):
        make().ber = None
    with pytest.raises(ValueError, match="read-only"):
        make().cir[0, 0] = 1
    assert make().replace(ber=None).ber is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cir": [[1, 2], [1], [1]]}, "differ in length"),
        ({"ber": np.ma.masked_equal([0, 0.1, 0.2], 0.1)}, "'ber' is NaN"),
        ({"provenance": "measured"}, "must be a Provenance"),
        ({"cir": np.ones(3)}, "rows by taps"),
        ({"cir": [[1], [np.nan], [1]]}, "NaN.*first in row 1"),
        ({"ber": [0, 0, 5]}, "above 1"),
        ({"ber": [0, 0]}, "one value for each row"),
        ({"packet": [0, 0.5, 1]}, "whole number"),
        ({"sample_rate_hz": None}, "'sample_rate_hz' is missing"),
        ({"carier_hz": 1}, "Did you mean 'carrier_hz'"),
    ],
)
def test_bad_values_are_refused_by_name(changes, message):
    with pytest.raises(UserError, match=message):
        make(**changes)


def test_simulated_data_go_by_recipe_and_all_others_by_value():
    assert make().identity == make(ber=[0, 0.1, 0.2 + 1e-9]).identity
    assert make()[:2].identity != make().identity
    measured = Provenance("measured")
    assert make(provenance=measured).identity == make(provenance=measured).identity
    assert make(provenance=measured).identity != make(provenance=measured, ber=0).identity


def test_hydrophones_of_one_dataset_are_joined_back_into_their_packets():
    packet, block, hydrophone = np.indices((3, 2, 2)).reshape(3, -1)
    place = {"packet": packet, "block": block, "hydrophone": hydrophone}
    data = Dataset(
        np.ones((12, 4)), sample_rate_hz=8000, provenance=Provenance("measured"), **place
    )
    joined = concatenate([data[hydrophone == 0], data[hydrophone == 1]])
    assert joined.packet.tolist() == [0, 0, 1, 1, 2, 2] * 2
    assert len(set(concatenate([data, data]).packet)) == 6


def test_concatenation_pads_and_keeps_packets_distinct():
    joined = concatenate([make(2, Provenance("measured"), carrier_hz=1e4), make(4)])
    assert joined.packet.tolist() == [0, 0, 1, 2, 2, 3]
    assert joined.n_taps.tolist() == [2, 2, 2, 4, 4, 4]
    assert not joined.cir[:3, 2:].any()
    assert joined.carrier_hz is None
    assert joined.provenance.kind == "simulated"
