import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

from mismeasure.describe.defaults import resolve
from mismeasure.describe.description import Description
from mismeasure.describe.error_links import ErrorGroup
from mismeasure.describe.laws import DP, Gaussian, StudentT
from mismeasure.describe.measured_terms import MeasuredTerm
from mismeasure.describe.measurement import Berkson, Known, Latent, Proxy, Replicates
from mismeasure.errors import ModelError
from mismeasure.priors import Fixed, HalfT, InverseWishart, Normal

KNOWN = {name: Known(name, 1) for name in "xuy"}
REPLICATES = {name: Replicates(f"{name}1", f"{name}2") for name in "xuy"}
COV = {"cov": InverseWishart(3, 1)}


@pytest.mark.parametrize(
    ("part", "text"),
    [
        (Known("w", Fixed(2)), "Known('w', sd=2.0)"),
        (Known("w", ["lo", 1], upper_limit="u"), "Known('w', sd=('lo', 1.0), upper_limit='u')"),
        (Berkson("w", HalfT(3, 1), classical_sd=0), "Berkson('w', sd=HalfT(df=3.0, scale=1.0))"),
        (Proxy("w", "t", error=DP()), "Proxy('w', truth='t', error=DP())"),
        (Replicates("w", truth="t"), "Replicates('w', truth='t')"),
    ],
)
def test_measurements_are_values(part, text):
    assert repr(part) == text
    assert {pickle.loads(pickle.dumps(part))} == {part}
    assert repr(replace(part, by="id")) == text[:-1] + ", by='id')"
    assert (part.columns, part.by, part.error_scale) == (("w",), None, None)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Known("w"), "as sd or as reliability"),
        (lambda: Known("w", 1, reliability=0.5), "not both"),
        (lambda: Known("w", -1), "a number that is 0 or more"),
        (lambda: Known("w", (0, 1)), "0 on both sides or on neither"),
        (lambda: Known("w", (1, HalfT(3, 1))), "a pair (below, above)"),
        (lambda: Known("w", reliability=1.1), "at most 1"),
        (lambda: Known("w", reliability=0.5, upper_limit="u"), "limits hide the variance"),
        (lambda: Known("w", 1, error_scale="log10"), "error_scale must be None or 'log'"),
        (lambda: Berkson("w", 0, classical_sd=1), "Use Known"),
        (lambda: Proxy("w", "w"), "truth must be a column of its own"),
        (lambda: InverseWishart(3, 0), "scale must be a finite number above 0"),
        (lambda: InverseWishart(3, [1, 2]), "a square matrix"),
        (lambda: InverseWishart(3, [[1, 2], [2, 1]]), "positive definite"),
    ],
)
def test_bad_parts_are_refused(make, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        make()


def test_order_and_terms():
    measured = {**KNOWN, "u": Known("u", 1, by="id"), "d": Berkson("d", 1)}
    model = Description("log2(y) + v ~ x + np.log10(u) + d", measured=measured)
    assert model.measured_names == ("d", "u", "x", "y")
    assert (model.response_names, model.measured_responses) == (("log2(y)", "v"), {"y": "log2(y)"})
    assert model.measured_terms == {"log2(y)": MeasuredTerm("y", 2)}
    assert list(map(model.is_logged, "duxy")) == [False, True, False, True]
    assert resolve(model).latent == {"u": Latent(DP(), transform="log"), "x": Latent(DP())}


@pytest.mark.parametrize(
    ("measured", "error_corr", "groups"),
    [
        (KNOWN, {}, []),
        (KNOWN, {("y", "u"): "r", ("x", "u"): -0.5}, [("xuy", False)]),
        (KNOWN, {("y", "x"): 0.1, ("x", "u"): 0}, [("xy", False)]),
        (REPLICATES, {}, [("xuy", True)]),
        (REPLICATES, {("x", "y"): 0, ("u", "y"): 0}, [("xu", True)]),
        ({**REPLICATES, "u": Replicates("a", "b", "c")}, {}, [("xy", True)]),
    ],
)
def test_error_groups(measured, error_corr, groups):
    model = Description("y ~ x + u", measured=measured, error_corr=error_corr)
    assert model.error_groups == tuple(ErrorGroup(tuple(names), learned) for names, learned in groups)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + u", {"family": "poisson"}, "a poisson response is discrete"),
        ("log(y) ~ x + u", {"family": "gamma"}, "write the bare name"),
        ("log(y) ~ x + u + y", {}, "cannot also be a covariate"),
        ("y ~ x + u", {"measured": {"y": Berkson("y", 1)}}, "the regression's job"),
        ("y ~ log(x)", {"measured": {"x": Berkson("x", 1)}}, "Pass error_scale='log'"),
        ("y ~ x", {"measured": {"x": Berkson("x", 1)}, "latent": {"x": Latent(DP())}}, "already says"),
        ("y ~ x + t", {"measured": {"x": Proxy("w", "t")}}, "both the truth of 'x' and a covariate"),
        ("y ~ x + u", {"latent": {"y": Latent()}}, "set by residual"),
        ("y ~ log(x) + u", {"latent": {"x": Normal(0, 1)}}, "cannot be a priors.Normal"),
        ("y ~ log(x) + u", {"latent": {"u": Latent(only="x")}}, "Write log(x)"),
        ("y + v ~ x + u", {"link": "log"}, "Several responses (y + v) need"),
        ("y ~ x + u", {"priors": {"x": COV["cov"]}}, "go only together"),
        ("y ~ x + u", {"priors": {"cov": Normal(0, 1)}}, "go only together"),
        ("y + v ~ x + u", {"priors": {"cov": InverseWishart(3, np.eye(3))}}, "a 2 by 2 scale"),
        ("y + v ~ x + u", {"priors": {"cov": InverseWishart(1, 1)}}, "df above 1"),
        ("y ~ x + u", {"error_corr": {("x", "y"): 1}}, "strictly between -1 and 1"),
        ("y ~ x + u", {"error_corr": {("x", "x"): 0.1}}, "two different"),
        ("y ~ x + u", {"error_corr": {("x", "z"): 0.1}}, "'z', which is not measured"),
        ("y ~ x + u", {"error_corr": {("x", "y"): 0.1}, "error_cov": {("y", "x"): 0.1}}, "given twice"),
        ("y ~ x + u", {"measured": REPLICATES, "error_corr": {("x", "y"): 0}}, "all given or all learned"),
    ],
)
def test_bad_models_are_refused(formula, options, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        Description(formula, **{"measured": KNOWN, **options})


@pytest.mark.parametrize(
    ("x", "y", "option", "message"),
    [
        (Known("x", 1, by="id"), KNOWN["y"], "error_corr", "the same by"),
        (Known("x", (1, 2)), KNOWN["y"], "error_corr", "unequal error bars"),
        (Berkson("x", 1, classical_sd=1), KNOWN["y"], "error_corr", "has two errors"),
        (Known("x", HalfT(3, 1)), KNOWN["y"], "error_cov", "needs known sds"),
        (REPLICATES["x"], KNOWN["y"], "error_corr", "equally many columns"),
        (REPLICATES["x"], REPLICATES["y"], "error_cov", "give error_corr"),
        (Replicates("a", "b", error=DP()), REPLICATES["y"], "error_corr", "needs Gaussian() errors"),
    ],
)
def test_bad_links_are_refused(x, y, option, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        Description("y ~ x", measured={"x": x, "y": y}, **{option: {("x", "y"): 0.2}})


@pytest.mark.parametrize(
    ("formula", "x", "options", "residual"),
    [
        ("x ~ z", Known("x", 1), {}, Gaussian()),
        ("x ~ 1", Known("x", 1), {}, DP()),
        ("y ~ log(x)", Known("x", 1, error_scale="log"), {}, Gaussian()),
        ("y ~ log(x)", Known("x", 1), {}, DP()),
        ("y ~ x", Known("x", 1, error_scale="log"), {}, DP()),
        ("y ~ x", Known("x", 1), {"latent": {"x": Latent(transform="log")}}, DP()),
        ("y ~ x", Known("x", 1), {"latent": {"x": Normal(0, 30)}}, Gaussian()),
        ("y ~ x", Known("x", upper_limit="u"), {}, DP()),
        ("y ~ x", Proxy("w", "x", error=StudentT()), {}, DP()),
        ("y ~ log(x)", Known("x", 1), {"priors": COV}, Gaussian()),
        ("y + v ~ x", Known("x", 1), {}, Gaussian()),
        ("y + v ~ log(x)", Known("x", 1), {}, DP()),
    ],
)
def test_default_residual(formula, x, options, residual):
    model = resolve(Description(formula, measured={"x": x}, **options))
    assert model.residual == residual
    assert resolve(model) == model


def test_given_correlations_make_errors_gaussian():
    measured = {name: REPLICATES[name] for name in "xu"}
    model = resolve(Description("y ~ x + u", family="bernoulli", measured=measured, error_corr={("x", "u"): "r"}))
    assert (model.measured["x"].error, model.latent["x"].law) == (Gaussian(), DP())
