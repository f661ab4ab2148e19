"""KMeans as a part of scikit-learn programs, and what it says about bad input."""

import doctest
import pickle
import pickletools

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastkmeans
from fastkmeans import KMeans, _kernels

GOOD = np.arange(12.0).reshape(6, 2)


@pytest.fixture
def X(rng):
    return oracle.blobs(rng, 120, 2, 3, spread=0.05)


def test_pipeline_and_grid_search(X):
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 2, 3]}, cv=2).fit(X)
    assert search.best_params_ == {"kmeans__n_clusters": 3}
    oracle.assert_same_partition(search.predict(X), np.arange(120) % 3)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_in_and_out(X, library):
    frame = library.DataFrame({"x": X[:, 0], "y": X[:, 1]})
    model = KMeans(2).set_output(transform=library.__name__)
    for distances in model.fit_transform(frame), model.transform(frame):
        assert isinstance(distances, library.DataFrame)
        assert list(distances.columns) == ["kmeans0", "kmeans1"]
    if not hasattr(sklearn.cluster.KMeans(2).fit(frame), "feature_names_in_"):
        pytest.skip("this scikit-learn is too old to read the names of this library's columns")
    assert model.feature_names_in_.tolist() == ["x", "y"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["y", "x"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_attribute_types(X, dtype):
    model = KMeans(3).fit(X.astype(dtype))
    assert (model.cluster_centers_.dtype, model.labels_.dtype) == (dtype, np.int32)
    assert (type(model.inertia_), type(model.n_iter_), model.n_features_in_) == (float, int, 2)
    assert_array_equal(model.transform(model.cluster_centers_).diagonal(), 0)


def test_a_generator_is_used_and_advanced(rng):
    X, generator = rng.normal(size=(300, 2)), np.random.default_rng(1)
    first, second = (KMeans(random_state=generator).fit(X) for _ in range(2))
    oracle.assert_identical(KMeans(random_state=np.random.default_rng(1)).fit(X), first)
    assert first.inertia_ != second.inertia_


def test_a_callable_may_fit_a_model_of_its_own(X):
    def draws_seen(nested):
        draws = []

        def init(rows, k, random_state):
            draws.append(random_state.random_sample())
            return KMeans(k, random_state=7).fit(rows).cluster_centers_ if nested else rows[:k]

        KMeans(3, init=init, random_state=0).fit(X)
        return draws

    assert draws_seen(True) == draws_seen(False) == np.random.RandomState(0).rand(10).tolist()


@pytest.mark.parametrize("level", [0, 1, 2])
def test_verbose(capsys, level):
    KMeans(2, init="first", verbose=level).fit([[0], [8], [2], [10]])
    printed = capsys.readouterr().out
    assert ("Iteration 0, inertia 8.0" in printed) == (level > 0)
    assert ("Iteration 1, inertia 4.0" in printed) == (level > 0)
    assert ("[9.]" in printed) == (level > 1)


def test_a_pickle_holds_only_parameters_and_plain_arrays(X):
    model = KMeans(3, random_state=0).fit(X)
    saved = pickle.dumps(model, protocol=2)
    modules = {arg.split()[0] for op, arg, _ in pickletools.genops(saved) if op.name == "GLOBAL"}
    assert {name for name in modules if not name.startswith(("numpy", "_codecs"))} == {"fastkmeans"}
    oracle.assert_identical(pickle.loads(saved), model)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_clusters", value) for value in (0, 2.0, "2", None)],
        *[("tol", value) for value in (-1, np.nan, np.inf)],
        *[("n_jobs", value) for value in (0, 1.5)],
        *[("random_state", value) for value in (-1, 2**32, "seed")],
        *[("init", value) for value in ("kmeans++", None, 3)],
        *[(name, 0) for name in ("n_init", "max_iter", "algorithm", "copy_x", "refine")],
        ("verbose", -1),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"The '{name}' parameter of KMeans") as raised:
        KMeans(2).set_params(**{name: value}).fit(GOOD)
    assert isinstance(raised.value, TypeError)


@pytest.mark.parametrize(
    ("X", "weights", "cause"),
    [
        (GOOD[:0], None, "0 sample"),
        (GOOD[:, :0], None, "0 feature"),
        (GOOD[:1], None, "n_samples=1 should be >= n_clusters=2"),
        (GOOD[:, 0], None, "Expected 2D array, got 1D"),
        (GOOD[None], None, "dim 3"),
        (GOOD + 1j, None, "Complex"),
        ([[1, 2], [3]], None, "inhomogeneous"),
        ([["a"], ["b"]], None, "could not convert"),
        (pd.DataFrame({"a": pd.array([1, None, 3], "Int64")}), None, "NaN"),
        (sparse.csr_array((2, 2**31)), None, "limit"),
        (GOOD, [1, 1, 1, 1, 1, -1], "Negative"),
        (GOOD, [1, 1, 1, 1, 1, np.nan], "NaN"),
        (GOOD, [1, 1, 1, 1, 1, np.inf], "infinity"),
        (GOOD, np.zeros(6), "non-zero"),
        (GOOD, np.ones(5), "shape"),
        (GOOD, np.ones((6, 1)), "1D"),
        (GOOD, np.ones(6) + 1j, "Complex"),
    ],
)
def test_bad_data_is_explained_and_leaves_the_model_alone(X, weights, cause):
    model = KMeans(2).fit(pd.DataFrame(np.eye(3), columns=list("xyz")))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.fit(X, sample_weight=weights)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_queries_need_a_fit_and_its_features(method):
    with pytest.raises(NotFittedError):
        getattr(KMeans(2), method)(GOOD)
    for rows in np.eye(3), [[1, 2, 3]], sparse.eye(3):
        with pytest.raises(ValueError, match="X has 3 features, but KMeans is expecting 2"):
            getattr(KMeans(2).fit(GOOD), method)(rows)


def test_the_docstrings_example():
    (example,) = doctest.DocTestFinder(recurse=False).find(KMeans)
    assert doctest.DocTestRunner().run(example).failed == 0 < len(example.examples)


def test_show_versions_names_the_target_and_the_threads(capsys):
    fastkmeans.show_versions()
    facts = dict(line.strip().split(": ") for line in capsys.readouterr().out.splitlines())
    assert facts["target"] in _kernels.usable_targets()
    assert int(facts["threads"].split()[0]) >= 1


def test_the_environment_can_force_a_lower_target(run_python):
    program = "import fastkmeans; fastkmeans.show_versions()"
    assert "target: baseline" in run_python(program, FASTKMEANS_TARGET="baseline")
    with pytest.raises(ValueError, match="can run only"):
        _kernels.load("avx1024")
