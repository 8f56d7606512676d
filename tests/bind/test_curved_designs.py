import pickle
import re

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mismeasure.bind.binding import bind, naive_design
from mismeasure.bind.holding import hold
from mismeasure.describe.description import Description
from mismeasure.describe.measurement import Known, Latent
from mismeasure.errors import DataError, ModelError

N = 48


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({name: rng.uniform(1, 5, N) for name in "yxuzt"})
    return frame.assign(g=list("cab") * 16, h=list("pq") * 24, k=[1, 1, 2, 10] * 12, id=np.arange(N) // 2, sd=0.1)


def bound(terms, data, by=None, **latent):
    measured = {name: Known(name, "sd", by=by) for name in "xu" if re.search(rf"\b{name}\b", terms)}
    return bind(Description(f"y ~ {terms}", measured=measured, latent=latent), data)


def evaluated(design, frame):
    true_values, exact = {name: frame[name].to_numpy() for name in "xu"}, iter(design.exact.T)
    columns = [design.measured[n].evaluate(true_values) if n in design.measured else next(exact) for n in design.names]
    return np.column_stack(columns)


@pytest.mark.parametrize(
    "terms",
    [
        *("x + I(x**2) + {-x**3}", "I((x - 2.5) / z) + I(t - x / u)", "I(x**-0.5) + I(x**(1/3))", "I(2**x) + I(z**u)"),
        *("log(x) + log10(u) + np.log2(x + z) + np.log1p(x)", "exp(-x / 2) + np.sqrt(u)", "I(x * np.abs(z - 3))"),
        *("center(x) + scale(u)", "scale(log(x), center=1, ddof=0)", "I(center(x)**2 * scale(z))", "Q('x')"),
        *("poly(x, 4)", "poly(log(x), degree=2):g", "poly(x, 2):poly(u, 2)", "poly(x, 3, raw=True)", "I(x * (k > 1))"),
        *("x*z", "x*g", "g:x", "0 + x:g:h", "x*u*h", "x*C(k, Sum)", "log(x):bs(z, df=3)", "g/x"),
    ],
)
def test_nodes_are_formulaics_columns_with_the_readings_constants(data, terms):
    result, expected = bound(terms, data), formulaic.model_matrix(terms, data)
    assert result.design.names == tuple(expected.columns)
    assert_allclose(naive_design(result)[0].exact, expected, atol=1e-12)
    moved = data.assign(x=data.x * 1.5, u=data.u + 1)
    expected = expected.model_spec.get_model_matrix(moved)
    assert_allclose(evaluated(pickle.loads(pickle.dumps(result)).design, moved), expected, atol=1e-12)


def test_the_simplest_nodes(data):
    x, logged, product = bound("x + log10(x) + x:z", data).design.measured.values()
    assert (x.operation, x.value) == ("variable", "x")
    assert [each.operation for each in logged.operands] == ["constant", "log"]
    assert [each.operation for each in product.operands] == ["variable", "column"]


def test_poly_is_accurate_far_from_zero(data):
    data["x"] += 1e6
    assert_allclose(
        evaluated(bound("poly(x, 5)", data).design, data), formulaic.model_matrix("poly(x, 5)", data), atol=1e-8
    )


def test_odd_names_inside_expressions(data):
    model = Description("y ~ I(`x 1` * log(`z 1`) / `z 1`)", measured={"x 1": Known("x", 0.1)})
    result = bind(model, data.rename(columns={"z": "z 1"}))
    assert_allclose(naive_design(result)[0].exact[:, 1], data.x * np.log(data.z) / data.z)
    assert result.readings["x 1"].structure.names == ("Intercept", "log(`z 1`)", "z 1")


def test_readings_may_be_absent_or_outside_the_domain(data):
    data.loc[:1, ["x", "sd"]] = [[np.nan, 0.1], [-2, 1]]
    for inner, logs in (("log1p(x)", np.log1p(data.x[2:])), ("log(x)", np.log(data.x[2:]))):
        design, usable = naive_design(bound(f"center({inner})*h", data))
        assert usable.tolist() == [False, False] + [True] * (N - 2)
        assert_allclose(design.exact[usable, 1], logs - logs.mean())


def test_smooths(data):
    result = bound("s(log(x), knots=5) + s(z, by=t, knots=[1, 2, 4]) + s(u, by=h)", data)
    design = result.design
    curve, varying, p, q = design.smooths.values()
    assert design.names == (
        *("Intercept", "s(log(x), knots=5)", "s(z, by=t, knots=[1, 2, 4])", "s(u, by=h)[p]", "s(u, by=h)[q]", "h[T.q]"),
    )
    assert tuple(design.smooths) == design.names[1:5]
    is_q = data.h == "q"
    lines = np.c_[np.ones(N), np.log(data.x), data.z * data.t, data.u * ~is_q, data.u * is_q, is_q]
    assert_allclose(evaluated(design, data), lines)
    assert (curve.argument.operation, curve.multiplier, curve.knots) == ("log", None, 5)
    assert (varying.knots, p.knots, q.argument.value) == ((1, 2, 4), None, "u")
    assert_array_equal(np.c_[varying.argument.value, varying.multiplier, q.multiplier], np.c_[data.z, data.t, is_q])
    naive = naive_design(result.take(np.array([3, 0])))[0]
    assert naive.measured == {}
    assert_allclose(naive.smooths[design.names[1]].argument.value, np.log(data.x[[3, 0]]))


@pytest.mark.parametrize("main", ["g", "C(g, Sum)"])
def test_a_main_effect_is_not_added_twice(data, main):
    names = bound(f"{main} + s(x, by=g)", data).design.names
    assert names[3:] == ("s(x, by=g)[a]", "s(x, by=g)[b]", "s(x, by=g)[c]")


@pytest.mark.parametrize(
    ("terms", "latent", "mean", "smooths", "spread"),
    [
        ("x + x:z + t", None, ["t", "z"], [], ["z"]),
        ("s(x, by=h) + I(x / z)", None, ["h[T.q]", "z"], [], ["h[T.q]", "z"]),
        ("u + I(u**2) + x:u", None, ["u"], [], []),
        ("sqrt(u) + x", None, ["log(u)"], [], []),
        ("x + s(z) + x:z", Latent(spread_on="1"), ["s(z)"], ["s(z)"], []),
        ("x + z + t", Latent(on="s(z)", spread_on="g"), ["s(z)", "t"], ["s(z)"], ["g[T.b]", "g[T.c]"]),
        (
            "x",
            Latent(only="s(z, by=h)"),
            ["s(z, by=h)[p]", "s(z, by=h)[q]", "h[T.q]"],
            ["s(z, by=h)[p]", "s(z, by=h)[q]"],
            [],
        ),
        ("x:z + I(x**2):I(2 * z)", None, ["z"], [], ["z"]),
    ],
)
def test_populations(data, terms, latent, mean, smooths, spread):
    x = bound(terms, data, **({"x": latent} if latent else {})).readings["x"]
    assert (x.structure.names, list(x.structure.smooths)) == (("Intercept", *mean), smooths)
    assert (x.spread and list(x.spread.names)) == (spread or None)


def test_units_average_smooths_and_spreads(data):
    x = bound("x + x:t + s(z)", data, by="id").readings["x"]
    means = data.groupby("id")[["z", "t"]].transform("mean")
    assert (x.structure.names, x.structure.smooths) == (("Intercept", "s(z)", "t"), {})
    assert_allclose(x.structure.exact[:, 1:], means)
    assert_allclose(x.spread.exact, means[["t"]])


def test_holding_keeps_the_fits_constants(data):
    result = bound("center(x * z) + s(u, by=h) + s(center(t))", data)
    held = hold(result, {"z": 2, "h": "q", "t": 1})
    ones, t = np.ones(N), np.full(N, 1 - data.t.mean())
    expected = np.c_[ones, 2 * data.x - (data.x * data.z).mean(), 0 * ones, data.u, t, ones]
    assert_allclose(evaluated(held[None], data), expected)
    assert_array_equal(held[None].smooths["s(u, by=h)[q]"].multiplier, ones)
    assert_allclose(held["x"].smooths["s(center(t))"].argument.value, t)
    assert_array_equal(np.c_[held["x", "spread"].exact, held["u", "spread"].exact], np.c_[2 * ones, ones])
    with pytest.raises(ModelError, match="'x', which is not an exact covariate"):
        hold(result, {"x": 1})


@pytest.mark.parametrize(
    ("terms", "latent", "message"),
    [
        ("x + s(x)", {}, "A smooth includes its own straight line"),
        ("s(z) + s(z, by=g)", {}, "A smooth includes its own straight line"),
        ("x:z + I(x * z)", {}, "collinear with 'I(x * z)'"),
        ("s(k > 1)", {}, "at least 3 distinct values, not 2"),
        ("s(g)", {}, "found text"),
        ("I(x * g)", {}, "found text"),
        ("s(x, by=poly(z, 2))", {}, "by must be categorical, or one number"),
        ("I(x / id)", {}, "rows 0, 1: the term is infinite or undefined, whatever the true values"),
        ("log(x - 9)", {}, "row 0: the term is infinite or undefined at a value that is known exactly"),
        ("log(x + u - 20)", {}, "undefined at every reading"),
        ("scale(log(x - 9))", {}, "at least 2 distinct readings, not 0"),
        ("x", {"x": Latent(spread_on="z + I(2 * z)")}, "in the spread of 'x'"),
    ],
)
def test_refusals(data, terms, latent, message):
    data = data.assign(sd=np.where(data.index == 0, 0, 0.1)) if "u" not in terms else data
    with pytest.raises(DataError, match=re.escape(message)):
        bound(terms, data, **latent)
