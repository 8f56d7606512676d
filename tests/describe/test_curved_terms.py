import pickle
import re

import pytest

from mismeasure.describe.defaults import resolve
from mismeasure.describe.description import Description
from mismeasure.describe.formula import term_name
from mismeasure.describe.laws import DP, Gaussian
from mismeasure.describe.measurement import Known, Latent, Replicates
from mismeasure.errors import ModelError
from mismeasure.priors import InverseWishart


def described(terms, error_scale=None, **options):
    measured = {name: Known(name, 1, error_scale=error_scale) for name in "xu" if re.search(rf"\b{name}\b", terms)}
    return Description(f"y ~ {terms}", measured=measured, **options)


@pytest.mark.parametrize(
    ("is_logged", "terms"),
    [
        (True, ["log(x):z", "sqrt(x)", "I(x**(1/3))", "I(x**-2)", "I(z / x)", "log(x / 2)", "I(u / (np.pi * x))"]),
        (True, ["s(log10(x))", "poly(log(x), 2)"]),
        (False, ["I(x**2)", "I(x**2.0)", "log(1 + x)", "log1p(x)", "log(-x)", "log(x * z)", "I(x / u)", "I(2**x)"]),
    ],
)
def test_terms_that_need_positive_values(is_logged, terms):
    assert [term for term in terms if described(term).is_logged("x") != is_logged] == []


@pytest.mark.parametrize(
    ("error_scale", "law", "terms"),
    [
        (None, Gaussian(), ["I(x - 2)", "center(x) + scale(u)", "I((x - z) / 3)", "poly(x, 1)", "x + z:t"]),
        (None, DP(), ["x*z", "x:u", "I(x * z)", "I(x + u)", "I(x**2)", "poly(x, 2)", "s(x)", "exp(x)", "log(x)"]),
        ("log", Gaussian(), ["log10(x / 3)", "center(log(x))"]),
        ("log", DP(), ["x", "log(x):z", "log1p(x)", "sqrt(x)", "s(log(x))"]),
    ],
)
def test_only_linear_terms_default_to_gaussian_laws(error_scale, law, terms):
    assert [term for term in terms if resolve(described(term, error_scale)).residual != law] == []


def test_variables_are_ordered_as_written():
    model = described("I(u * z + x)")
    assert model.measured_covariates == ("u", "x")
    assert pickle.loads(pickle.dumps(model)).measured_expressions == model.measured_expressions


@pytest.mark.parametrize(
    ("terms", "spread_on", "expected"),
    [
        ("x + z + u:t", None, []),
        ("x*g + x:log(z):u + t", None, ["g", "log(z)"]),
        ("I(x / z) + I(x - t) + s(x, by=g) + s(t, by=h)", None, ["z", "g"]),
        ("x*g", "1", []),
        ("x*g", "z*t", ["z", "t", "z:t"]),
    ],
)
def test_spread_terms(terms, spread_on, expected):
    model = described(terms, latent={"x": Latent(spread_on=spread_on)})
    assert list(map(term_name, model.spread_terms("x"))) == expected


@pytest.mark.parametrize(
    ("term", "choice", "resolved"),
    [
        ("s(x)", None, "spline"),
        ("I(x**2)", None, "spline"),
        ("s(x)", "constant", "constant"),
        ("log(x)", None, "spline"),
        ("x", None, "constant"),
        ("x", "spline", "spline"),
    ],
)
def test_spline_spreads_are_the_default_beside_flexible_laws(term, choice, resolved):
    model = resolve(Description(f"y ~ {term}", measured={"x": Replicates("a", "b", variance=choice)}, spread=choice))
    assert (model.spread, model.measured["x"].variance) == (resolved, resolved)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ abs(x)", {}, "The term abs(x) is not supported: the measured variable 'x'"),
        ("y ~ I(z * (x > 0))", {}, "but not in x > 0"),
        ("y ~ z:C(x)", {}, "but not in C(x)"),
        ("y ~ s(bs(x, df=4))", {}, "but not in bs(x, df=4)"),
        ("y ~ I(x - x.mean())", {}, "but not in x.mean()"),
        ("y ~ exp(poly(x, 2))", {}, "but not in poly(x, 2)"),
        ("y ~ s(poly(x, 2))", {}, "but not in poly(x, 2)"),
        ("y ~ I(x**x)", {}, "needs a constant exponent"),
        ("y ~ I(x**z)", {}, "needs a constant exponent"),
        ("y ~ poly(x, 0)", {}, "an integer from 1 to 20"),
        ("y ~ scale(x, center=z)", {}, "True, False or numbers"),
        ("y ~ s(x):g", {}, "s() must be a term of its own. For groups, write s(x, by=g)"),
        ("y ~ exp(s(x))", {}, "s() must be a term of its own"),
        ("y ~ s(x, k=5)", {}, "the arguments are s(x, by=None, knots=None)"),
        ("y ~ s(x, by='g')", {}, "without quotes"),
        ("y ~ s(z, by=x)", {}, "by must be free of measurement error"),
        *((f"y ~ s(x, knots={knots})", {}, "knots must be a count") for knots in (2, 101, 5.0, [1, 2], [1, 3, 3], "z")),
        ("s(y) ~ x", {}, "cannot be the response"),
        ("sqrt(x) ~ z", {}, "The response sqrt(x) is not supported"),
        ("y ~ I(x * y)", {}, "The response y cannot also be a covariate"),
        ("y ~ x", {"latent": {"x": Latent(spread_on="x")}}, "only exact terms, not x"),
        ("y ~ x", {"latent": {"x": Latent(on="s(z)")}, "measured": {"x": Known("x", 1, by="id")}}, "a fixed basis"),
        ("y ~ x", {"spread": "spline", "priors": {"cov": InverseWishart(3, 1)}}, "one covariance in all rows"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        Description(formula, **{"measured": {"x": Known("x", 1)}, **options})
