import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mismeasure.bind.binding import bind
from mismeasure.bind.holding import hold
from mismeasure.describe.description import Description
from mismeasure.describe.measurement import Berkson, Known, Latent, Proxy, Replicates
from mismeasure.errors import DataError
from mismeasure.priors import HalfT, Normal

nan = np.nan
N = 12
FIRST = np.arange(N) % 2 == 0
LIMITS = Known("w", "s", upper_limit="up", lower_limit="low")


@pytest.fixture
def data():
    """Six units of two rows, labelled from 100. The columns in capitals are constant within units."""
    rng = np.random.default_rng(1)
    columns = {name: rng.uniform(1, 9, N) for name in ("y", "v", "z", "w", "w2", "u", "t")}
    columns |= {name: rng.uniform(1, 9, N // 2).repeat(2) for name in ("Y", "Z", "W", "T")}
    frame = pd.DataFrame(columns, index=range(100, 100 + N))
    return frame.assign(id=np.repeat(list("fbcdea"), 2), visit=[0.1, -0.1] * 6, s=0.5, s2=2.0, r=0.3, up=0.0, low=0.0)


def edited(data, **columns):
    data = data.copy()
    for column, cells in columns.items():
        data.loc[list(cells), column] = list(cells.values())
    return data


def bound(formula, data, missing="raise", options=None, **measured):
    return bind(Description(formula, measured=measured, **(options or {})), data, missing)


def refusal(message, *arguments, **keywords):
    with pytest.raises(DataError, match=re.escape(message)) as caught:
        bound(*arguments, **keywords)
    return caught.value.column, caught.value.rows


def test_known_errors_and_limits(data):
    data = edited(
        data, w={100: nan}, s={100: -1, 101: 0, 102: nan, 103: 0}, up={102: 1, 105: nan}, low={103: 1, 104: 1}
    )
    x = bound("y ~ x", data, x=LIMITS).readings["x"]
    assert_array_equal(x.values[:, 0], [nan, nan, *data.w[2:]])
    assert_array_equal(x.exact, [nan, data.w[101], *[nan] * 10])
    assert_array_equal(x.naive, data.w)
    assert x.limit[:6].tolist() == [0, 0, 1, -1, -1, 0]
    assert x.sd[:5].tolist() == [[1, 1], [1, 1], [0, 0], [0, 0], [0.5, 0.5]]


def test_other_ways_to_give_an_sd(data):
    def x(*arguments, **options):
        return bound("y ~ x", data, x=Known("w", *arguments, **options)).readings["x"]

    assert x(("s", 3)).sd.tolist() == [[0.5, 3]] * N
    assert x(HalfT(3, 1)).sd is None
    assert_allclose(x(reliability=0.75).sd, data.w.std() / 2)
    assert_allclose(x(reliability=0.75, error_scale="log").sd, np.log(data.w).std() / 2)
    for exact in (x(0), x(reliability=1), x(upper_limit="up")):
        assert_array_equal(exact.exact, data.w)


@pytest.mark.parametrize(
    ("x", "cells", "column", "message"),
    [
        (LIMITS, {"s": -1}, "s", "cannot be negative"),
        (LIMITS, {"s": nan}, "s", "the sd is empty"),
        (LIMITS, {"up": 2}, "up", "must be 0 or 1, or a boolean, not 2.0"),
        (LIMITS, {"up": 1, "low": 1}, "low", "both an upper and a lower limit"),
        (LIMITS, {"up": 1, "w": nan}, "up", "'w' has no value"),
        (LIMITS, {"s": 0, "w": -1}, "w", "exact values must be above 0"),
        (LIMITS, {"s": 0, "w": 0, "up": 1}, "w", "a limit whose sd is 0 must be above 0"),
        (Known("w", ("s", "s2")), {"s2": 0}, "s2", "0 on both sides or on neither"),
        (Known("w", 1, error_scale="log"), {"w": 0}, "w", "readings must be above 0"),
        (Known("W", "s", by="id"), {"s": 1}, "s", "the same in all rows of a unit of 'id'"),
        (Berkson("w", 1, error_scale="log"), {"w": nan}, "w", "values are missing"),
        (Berkson("W", 1, by="id", error_scale="log"), {"W": 1}, "W", "an assigned value must be the same"),
        (Berkson("w", "s", classical_sd=1, error_scale="log"), {"s": 0}, "s", "each sd must be above 0"),
        (Proxy("w", "t"), {"t": 0}, "t", "exact values must be above 0"),
        (Proxy("w", "T", by="id"), {"T": 1}, "T", "the true value must be the same"),
        (Replicates("w", by="id"), {"id": None}, "id", "values are missing"),
    ],
)
def test_bad_cells_are_located(data, x, cells, column, message):
    data = edited(data, **{name: {103: cell} for name, cell in cells.items()})
    assert refusal(message, "y ~ log(x)", data, x=x) == (column, [103])


@pytest.mark.parametrize(
    ("x", "change", "message"),
    [
        (LIMITS, lambda d: d.assign(up=True), "every reading is a limit on the same side"),
        (LIMITS, lambda d: d.assign(w=-d.w), "at least 3 readings must be above 0, not 0"),
        (Known("w", reliability=0.5), lambda d: d.assign(w=1), "they do not vary"),
        (Proxy("w", "t"), lambda d: d.assign(t=d.t[:2]), "at least 3 rows with both 'w' and 't', not 2"),
        (Proxy("w", "t"), lambda d: d.assign(t=2), "In column 't': this is constant"),
        (Proxy("w", "t"), lambda d: d.assign(t=2 * d.w + 1), "they lie on a line"),
        (Replicates("w", truth="t"), lambda d: d.assign(t=d.t[:4], w=d.w[4:]), "never occur together in a row"),
        (Replicates("w", truth="t"), lambda d: d.assign(t=d.w + 1), "only by a constant shift"),
        (Replicates("W", by="id"), lambda d: d, "repeated down a unit's rows is one reading"),
    ],
)
def test_uninformative_readings(data, x, change, message):
    refusal(message, "y ~ log(x)", change(data), x=x)


def test_berkson(data):
    x = bound("y ~ x", edited(data, s={101: 0}), x=Berkson("w", "s")).readings["x"]
    assert_array_equal(x.values[:, 0], data.w)
    assert_array_equal(x.exact[:3], [nan, data.w[101], nan])
    assert (x.sd[:3, 0].tolist(), x.classical_sd, x.structure) == ([0.5, 1, 0.5], None, None)
    x = bound("y ~ x", edited(data, w={101: nan}), x=Berkson("w", "s", classical_sd="s2")).readings["x"]
    assert (x.sd[:2, 0].tolist(), x.classical_sd[:2].tolist(), x.structure.names) == (
        [0.5, 0.5],
        [2, 1],
        ("Intercept",),
    )


def test_a_power_law_keeps_negative_and_absent_readings(data):
    data = edited(data, w={100: -2}, y={101: -1, 102: nan})
    known = {"y": Known("y", 1), "x": Known("w", 1), "u": Known("u", 1), "v": Known("v", 1)}
    result = bound("log(y) ~ log10(x) + u + z + v", data, options={"latent": {"v": Normal(0, 9)}}, **known)
    assert (result.responses, tuple(result.design.measured)) == ({}, ("log10(x)", "u", "v"))
    assert_array_equal(result.readings["y"].values[:, 0], data.y)
    structure = result.readings["u"].structure
    assert (structure.names, tuple(structure.measured)) == (("Intercept", "log(x)", "z"), ("log(x)",))
    assert list(hold(result, {})) == [None, "x", "u"]


def test_deconvolution_and_several_responses(data):
    assert bound("x ~ 1", data, x=Replicates("w", "w2")).design.names == ("Intercept",)
    assert_allclose(bound("y + log(v) ~ z", data).responses["log(v)"], np.log(data.v))
    assert refusal("collinear with 'y'", "y + v ~ z", data.assign(v=1 - data.y)) == ("v", [])


def test_validation_rows_may_lack_the_response(data):
    data = edited(data.assign(t=data.t[:5]), y={100: nan, 101: nan}, v={100: nan}, w={104: nan})
    x = Proxy("w", "t")
    result = bound("y ~ x", data, x=x)
    assert_array_equal(result.responses["y"], data.y)
    assert_array_equal(result.readings["x"].exact, data.t)
    assert_array_equal(result.readings["x"].naive, data.w.fillna(data.t))
    assert result.notes == ("2 rows have a true value but no response.",)
    assert refusal("missing", "y + v ~ x", data, x=x) == ("y", [101])
    data = edited(data, y={110: nan})
    assert refusal("missing", "y ~ x", data, x=x) == ("y", [110])
    result = bound("y ~ x", data, "drop", x=x)
    assert (result.dropped, result.index.tolist()) == (1, data.index.drop(110).tolist())


def test_long_format(data):
    result = bound("Y ~ x + Z", edited(data, Y={100: nan}), x=Replicates("w", by="id"))
    x = result.readings["x"]
    assert_array_equal(result.responses["Y"], data.Y.where(FIRST))
    assert_array_equal(x.values[:, 0], data.w)
    assert_allclose(x.naive, data.groupby("id").w.transform("mean"))
    assert (x.units.labels.tolist(), x.units.codes[:4].tolist()) == (list("fbcdea"), [0, 0, 1, 1])
    assert result.notes == ("The table is in long format: the response counts once for each 'id' (6).",)
    lacking = edited(data, Y={102: nan, 103: nan})
    assert refusal("missing", "Y ~ x", lacking, x=Replicates("w", by="id")) == ("Y", [102, 103])
    result = bound("Y ~ x + u", data, x=Replicates("w", by="id"), u=Known("u", 1))
    assert_array_equal(result.responses["Y"], data.Y)
    assert "counts in every row, because 'u'" in result.notes[0]


@pytest.mark.parametrize("convert", [lambda d: d, lambda d: pl.DataFrame(d.to_dict("list"))])
@pytest.mark.parametrize("labels", [pd.date_range("2020", periods=6).date, 2**60 + np.arange(6), list("123456")])
def test_any_labels_and_text_responses(data, labels, convert):
    data = data.assign(id=np.repeat(labels, 2), b=["yes", "", "", "no"] * 3)
    result = bound("b ~ x", convert(data), options={"family": "bernoulli"}, x=Replicates("w", by="id"))
    assert_array_equal(result.responses["b"], [1, nan, 0, nan] * 3)


def test_a_repeated_reading_counts_once(data):
    data = edited(data, W={100: nan}, s={100: nan, 101: 3}, up={101: 1}, r={100: nan, 101: -0.2})
    measured = {"x": Known("W", "s", upper_limit="up", by="id"), "u": Known("Z", 1, by="id")}
    result = bound("y ~ x + u", data, options={"error_corr": {("x", "u"): "r"}}, **measured)
    x = result.readings["x"]
    assert_array_equal(x.values[:, 0], data.W.bfill().where(FIRST))
    assert (x.sd[:4, 0].tolist(), x.limit[:2].tolist()) == ([3, 1, 0.5, 1], [1, 0])
    assert result.error_corr["x", "u"][:4].tolist() == [-0.2, 0, 0.3, 0]
    assert result.notes[0] == "'W' is the same in all rows of each 'id', so it counts once in each."


def test_the_structure_of_units(data):
    measured = {"x": Replicates("w", by="id"), "d": Berkson("u", 1)}
    result = bound("y ~ x + d + z + visit + z:v", data, **measured)
    structure = result.readings["x"].structure
    means = data.assign(zv=data.z * data.v).groupby("id")[["u", "z", "zv", "v"]].transform("mean")
    assert structure.names == ("Intercept", "d", "z", "z:v")
    assert not structure.measured  # d varies within the units, so its assigned values' mean stands in
    assert_allclose(structure.exact[:, 1:], means[["u", "z", "zv"]])
    held = hold(result, {"z": 2})
    assert_allclose(held["x"].exact[:, 3], 2 * means.v)
    assert_allclose(held[None].exact[:, 3], 2 * data.v)
    refusal("'d', which varies within", "y ~ x + d", data, options={"latent": {"x": Latent(on="d")}}, **measured)


def test_a_measured_response_with_units(data):
    y = Replicates("y", by="id")
    assert bound("y ~ Z", data, y=y).responses == {}
    assert refusal("one true value for each 'id'", "y ~ z", data, y=y) == ("z", data.index[1::2].tolist())
    refusal("Give it by='id' too", "y ~ x", data, y=y, x=Known("W", 1))


def test_correlations(data):
    known = {"y": Known("y", "s2"), "x": Known("w", "s", upper_limit="up"), "u": Known("u", 1)}
    gappy = edited(data, w={100: nan}, s={101: 0, 102: 0}, up={102: 1}, r={100: nan, 101: 7})
    result = bound("y ~ x + u", gappy, options={"error_cov": {("y", "x"): "r", ("y", "u"): -1}}, **known)
    assert_allclose(result.error_corr["x", "y"], [0, 0, 0, *[0.3] * 9])
    assert_allclose(result.error_corr["u", "y"], -0.5)
    options = {"error_corr": {("x", "y"): "r", ("x", "u"): 0.7, ("u", "y"): 0.7}}
    for cell, column, message in ((nan, "r", "empty"), (-1, "r", "between"), (-0.7, None, "not positive definite")):
        bad = edited(data, r={104: cell})
        assert refusal(message, "y ~ x + u", bad, options=options, **known) == (column, [104])
