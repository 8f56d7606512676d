"""The table of fits, and what it refuses."""

import re

import numpy as np
import pandas as pd
import pytest

import mismeasure as mm

pytestmark = pytest.mark.filterwarnings("ignore::mismeasure.ConvergenceWarning")
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(24, 5)), columns=["w", "v", "z", "odd name", "y"])
DATA = DATA.assign(y=DATA["y"] + 2 * DATA["z"], g=list("abc") * 8, k=RNG.integers(0, 4, 24), n=5)


def fit(formula, data=DATA, **options):
    return mm.Model(formula, **options).fit(data, seed=1, draws=100, threads=1)


def test_it_tabulates_each_fits_own_figures():
    fits = {"flat": fit("y ~ 1"), "line": fit("y ~ z"), "other": fit("y ~ v")}
    table, best = mm.compare(fits), fits["line"]
    assert table.index[0] == "line" and table["loo"].is_monotonic_decreasing and len(table) == 3
    for label, each in fits.items():
        evidence, loo, top = each.log_evidence(), each.loo(), best.log_evidence()
        gaps = loo.pointwise - best.loo().pointwise
        assert table.loc[label].to_dict() == pytest.approx(
            {
                "log_evidence": evidence.value,
                "log_evidence_se": evidence.se,
                "log_bayes_factor": evidence.value - top.value,
                "log_bayes_factor_se": np.hypot(evidence.se, top.se) * (each is not best),
                "loo": loo.pointwise.sum(),
                "loo_se": 24 * loo.pointwise.sem(),
                "loo_difference": gaps.sum(),
                "loo_difference_se": 24 * gaps.sem(),
                "high_pareto_k": (loo.pareto_k > 0.7).sum(),
            }
        )


READ = {"measured": {"x": mm.Known("w", 0.5)}}
BINOMIAL = {"family": "binomial", "trials": "n"}


@pytest.mark.parametrize(
    ("formula", "first", "second", "words"),
    [
        ("y ~ z", {}, {"data": DATA[1:]}, "24 and 23 rows"),
        ("y ~ z", {}, {"data": DATA.assign(y=2 * DATA["y"])}, "responses differ"),
        ("k ~ z", {}, {"family": "poisson"}, "density"),
        ("y ~ x", READ, READ | {"data": DATA.assign(w=DATA["v"])}, "readings of 'x' differ"),
        ("k ~ z", BINOMIAL, BINOMIAL | {"data": DATA.assign(n=9)}, "cannot be compared"),
    ],
    ids=["rows", "responses", "families", "readings", "trials"],
)
def test_it_refuses_different_data(formula, first, second, words):
    with pytest.raises(mm.ModelError, match=words):
        mm.compare({"a": fit(formula, **first), "b": fit(formula, **second)})


@pytest.mark.parametrize("fits", [[], {}, {"a": 1, "b": 2}])
def test_it_refuses_what_is_not_fits(fits):
    with pytest.raises(mm.ModelError, match="two or more fits"):
        mm.compare(fits)


def follow_advice(models):
    """The fits, after doing once what the refusal says."""
    fits = {label: fit(formula, **options) for label, (formula, options) in models.items()}
    with pytest.raises(mm.ModelError, match="different terms") as refusal:
        mm.compare(fits)
    for label, latent in re.findall(r"'(\w+)' with latent=(\{.*?\})", str(refusal.value)):
        formula, options = models[label]
        fits[label] = fit(formula, **options | {"latent": eval(latent, vars(mm))})
    return fits


def structural(fitted):
    return {name for name in fitted.draws if name.startswith("x ~ ")}


@pytest.mark.parametrize("terms", ["z", "g", "`odd name`", "z:g", "np.exp(z)", "s(z)", "offset(z)", "poly(z, 2)"])
def test_the_advice_on_structural_terms_works(terms, monkeypatch):
    fits = follow_advice({"small": ("y ~ x", READ), "large": (f"y ~ x + {terms}", READ)})
    assert len(structural(fits["small"])) == len(structural(fits["large"])) > 1

    def accepted(_):
        raise InterruptedError

    monkeypatch.setattr(mm.Fit, "loo", accepted)  # which comes after the refusals, and takes the time
    with pytest.raises(InterruptedError):
        mm.compare(fits)


@pytest.mark.long
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("y ~ x + v", READ), ("y ~ x + z", READ)),
        (("y ~ x + v", READ | {"latent": {"x": mm.Latent(only="1")}}), ("y ~ x + z", READ)),
    ],
    ids=["each lacks one", "only"],
)
def test_advised_fits_are_compared(first, second):
    fits = follow_advice({"wrong": first, "right": second})
    assert structural(fits["wrong"]) == structural(fits["right"])
    table = mm.compare(fits)
    assert table.loc["right", "log_bayes_factor"] == 0 and table.loc["wrong", "log_bayes_factor"] < -3
