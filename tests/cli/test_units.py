import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from fastkmeans import Model


def report_on(cli, columns, *options, **writing):
    pd.DataFrame(columns).to_csv("in.csv", index=False, **writing)
    return cli.json("fit", "in.csv", *options)


@pytest.mark.parametrize("header", [True, False])
def test_wine_gives_its_cultivars(cli, header):
    X, cultivars = load_wine(return_X_y=True, as_frame=True)
    report = report_on(cli, X, "--labels", "out.npy", header=header)
    assert (report["k"], report["scaled"]) == (3, True)
    assert adjusted_rand_score(cultivars, np.load("out.npy")) > 0.85
    assert "--no-scale" in cli("fit", "in.csv").out
    assert not cli.json("fit", "in.csv", "--no-scale")["scaled"]
    assert not cli.json("fit", "in.csv", "--metric", "cosine")["scaled"]


def test_a_npy_stays_as_it_is(cli):
    np.save("in.npy", load_wine().data)
    assert not cli.json("fit", "in.npy", "-k", 3)["scaled"]


@pytest.mark.parametrize("names", [("x", "y"), ("offset", "height"), ("a1", "a2")])
def test_groups_in_a_row_are_no_unit(cli, rng, names):
    X = rng.normal(size=(2, 400))
    X[0] += 12 * (np.arange(400) % 4)
    report = report_on(cli, dict(zip(names, X, strict=True)))
    assert (report["sizes"], report["scaled"]) == ([100] * 4, False)


@pytest.mark.parametrize(
    ("spreads", "scaled"),
    [
        ({"age": 10, "income": 20_000}, True),
        ({"eruption": 1e-200, "wait": 12e-200}, True),
        ({"lat": 1, "lon": 1, "price": 500}, True),
        ({"age_mean": 10, "debt_mean": 900, "income_mean": 900}, True),
        ({"V1": 1, "V2": 2, "V3": 900}, True),
        ({"accel_x": 0.01, "gyro_x": 90}, True),
        ({"long rides": 1, "long calls": 90}, True),
        ({"pos_x": 900, "pos_y": 1}, False),
        ({"pickup_lat": 0.01, "PickupLng": 9}, False),
        ({"height_cm": 30, "thickness_cm": 1}, False),
        ({"pixel1": 0.1, "pixel2": 60, "pixel3": 80}, False),
        ({"maths": 12, "reading": 15, "constant": 0}, False),
    ],
)
def test_which_columns_are_in_different_units(cli, rng, spreads, scaled):
    columns = {name: rng.normal(0, spread, 200) for name, spread in spreads.items()}
    assert report_on(cli, columns, "-k", 2)["scaled"] == scaled


def test_a_long_tail_is_no_row_of_groups(cli, rng):
    columns = {"orders": rng.pareto(1.1, 2000), "spend": 50 * rng.pareto(1.1, 2000)}
    assert report_on(cli, columns, "-k", 2)["scaled"]


def test_a_division_of_long_tails_is_made_of_their_logarithms(cli, rng):
    spend, visits = rng.lognormal([5, 2], 2, (1500, 2)).T
    frame = pd.DataFrame({"spend": spend - 1, "visits": visits.round()})
    report = report_on(cli, frame, "--save", "m", "--labels", "out.npy", "--plot", "out.png")
    assert report["logarithms"] == list(frame)
    assert min(report["shares"]) > 0.05
    assert report["means"] == pytest.approx(frame.median(), rel=0.3)
    assert np.array_equal(Model.load("m").predict(frame), np.load("out.npy"))
    assert cli.json("fit", "in.csv", "--log", "-k", report["k"])["centers"] == report["centers"]
    assert max(cli.json("fit", "in.csv", "--no-log")["shares"]) > 0.8


def test_log_standardises_even_without_a_long_tail(cli):
    assert report_on(cli, load_iris(as_frame=True).data, "-k", 3, "--log")["scaled"]


def test_flags_and_iris_are_in_one_unit(cli, rng):
    flags = {"milk": rng.random(500) < 0.5, "caviar": rng.random(500) < 0.005}
    assert not report_on(cli, pd.DataFrame(flags).astype(int), "-k", 2)["scaled"]
    assert not report_on(cli, load_iris(as_frame=True).data, "-k", 3)["scaled"]
