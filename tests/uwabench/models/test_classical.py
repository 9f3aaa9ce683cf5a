import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from uwabench.cirs.inputs import Inputs
from uwabench.models.classical import Classical, Dummy
from uwabench.models.features import CirFeatures
from uwadata.errors import UserError


def inputs(data):
    return Inputs.of(data, packets=True, waveform=True)


def test_the_dummy_predicts_the_median(toy_link):
    X = inputs(toy_link())[:3]
    assert Dummy().fit(X, [0.0, 0.1, 0.5]).predict(X).tolist() == [0.1] * 3


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("linear", LinearRegression()),
        ("knn", KNeighborsRegressor()),
        ("tree", DecisionTreeRegressor(random_state=0)),
    ],
)
def test_predictions_from_arrays_match_scikit_learn(toy_link, name, peer):
    train, X = toy_link(), inputs(toy_link(seed=1))
    expected = make_pipeline(CirFeatures(), StandardScaler(), peer).fit(inputs(train), train.ber)
    ours = Classical(name, "cir").fit(inputs(train), train.ber)
    assert ours.predict(X) == pytest.approx(expected.predict(X).clip(0, 1), abs=1e-9)


@pytest.mark.parametrize("features", ["cir", "waveform"])
def test_the_two_layer_network_learns_a_curve(toy_link, features):
    train, test = toy_link(), toy_link(seed=1)
    errors = {
        name: np.abs(
            Classical(name, features).fit(inputs(train), train.ber).predict(inputs(test)) - test.ber
        ).mean()
        for name in ("mlp", "linear")
    }
    assert errors["mlp"] < errors["linear"]


@pytest.mark.parametrize("name", ["linear", "mlp", "knn", "tree"])
@pytest.mark.parametrize("n_rows", [1, 3])
def test_a_few_rows_with_one_label_are_enough(toy_link, name, n_rows):
    X = inputs(toy_link())
    model = Classical(name, "cir").fit(X[:n_rows], np.full(n_rows, 0.02))
    assert model.predict(X) == pytest.approx(0.02, abs=1e-9)


def test_bad_labels_are_refused(toy_link):
    X = inputs(toy_link())[:2]
    with pytest.raises(UserError, match="NaN"):
        Dummy().fit(X, [0.1, np.nan])
    with pytest.raises(UserError, match="no rows"):
        Dummy().fit(X[:0], [])
