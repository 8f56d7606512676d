"""Hypothesis strategies for models, and for tables that have every column those may name."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.special import expit

import mismeasure as mm
from mismeasure import priors

LAWS = [None, None, mm.Gaussian(), mm.StudentT(), mm.Mixture(2), mm.DP(truncation=4), mm.SplineDensity(6)]
TRUE_TERMS = ["x", "x", "x + I(x**2)", "log(x)", "s(x, knots=4)", "x * z", "x * g", "poly(x, 2)", "exp(x / 4)"]
TRUE_TERMS += ["scale(x)", "sqrt(x)", "s(x, by=g, knots=3)", "x + v", "x * v", "I(x / exposure)", "0 + x"]
EXACT_TERMS = ["z", "g", "C(k)", "flag", "s(z, knots=4)", "offset(log(exposure))", "center(z):flag", "I(z > 0)"]
RESPONSES = [
    ("y", {}),
    ("y", {}),
    ("log(size)", {}),
    ("y + size", {}),
    ("size", {"link": "log"}),
    ("size", {"family": "gamma"}),
    ("event", {"family": "bernoulli"}),
    ("event", {"family": "bernoulli", "link": "cloglog"}),
    ("hits", {"family": "binomial", "trials": "trials", "link": "probit"}),
    ("hits", {"family": "poisson"}),
    ("hits", {"family": "negative_binomial"}),
    ("grade", {"family": "ordinal"}),
    ("grade", {"family": "ordinal", "link": "logit"}),
]


def rarely(*values):
    return st.sampled_from([None] * 3 * len(values) + [*values])


def measurements(name):
    first, second, truth = f"{name}1", f"{name}2", f"true {name}"
    shared = {"by": rarely("unit"), "error_scale": rarely("log")}
    bars = st.sampled_from(["bar", 0.3, ("bar", 0.2), priors.HalfT(3, 0.3), "gappy bar"])
    limits = {"upper_limit": rarely("upper"), "lower_limit": rarely("lower")}
    replicates = {"variance": rarely("constant", "spline"), "shift": st.sampled_from([True, False, "first"])}

    def call(kind, *columns, **options):
        return st.fixed_dictionaries(options | shared).map(lambda chosen: lambda: kind(*columns, **chosen))

    return st.one_of(
        call(mm.Replicates, first, second, error=st.sampled_from(LAWS[:-1]), truth=rarely(truth), **replicates),
        call(mm.Known, first, sd=bars, **limits),
        call(mm.Known, first, reliability=st.just(0.8)),
        call(mm.Berkson, first, sd=st.sampled_from(["bar", 0.3, priors.HalfT(3, 0.3)]), classical_sd=rarely(0.2)),
        call(mm.Proxy, first, truth),
    )


@st.composite
def models(draw):
    """Functions that make a model, since that may itself be refused."""
    response, options = draw(st.sampled_from(RESPONSES))
    options, true_terms = dict(options), draw(st.sampled_from([*TRUE_TERMS, "1"]))
    terms = [true_terms, *draw(st.lists(st.sampled_from(EXACT_TERMS), max_size=2, unique=True))]
    names = ["x"] * (true_terms != "1") + ["v"] * ("v" in true_terms)
    is_gaussian = "family" not in options
    if (is_gaussian or options["family"] == "gamma") and draw(rarely(True)):
        names.append("size" if "size" in response else "y")
    measured = {name: draw(measurements(name)) for name in names}
    if is_gaussian and "+" not in response:
        options |= {"residual": draw(rarely(*LAWS[2:], mm.WeightedDP(candidates=2)))}
    elif response == "grade" and "link" not in options:
        options["residual"] = draw(rarely(*LAWS[3:]))
    if response == "grade" or "residual" in options:
        options["spread"] = draw(rarely("constant", "spline", "linear"))
    if "x" in names and (law := draw(rarely(*LAWS[2:]))):
        options["latent"] = {"x": mm.Latent(law, on=draw(rarely("exposure")), spread_on=draw(rarely("flag")))}
    if len(names) > 1 and draw(rarely(True)):
        options["error_corr"] = {(names[0], names[1]): 0.3}
    formula = f"{response} ~ {' + '.join(terms)}"
    return lambda: mm.Model(formula, measured={name: make() for name, make in measured.items()}, **options)


def clean_table(rows, seed):
    rng = np.random.default_rng(seed)
    z, unit = rng.normal(size=rows), np.arange(rows) // 3
    x, v = np.exp(1 + 0.3 * rng.normal(size=(2, rows)) + 0.1 * z)
    eta = 0.7 * (x - 3) + 0.3 * z
    true = {"x": x, "v": v, "y": 6 + eta + rng.normal(0, 0.5, rows), "size": rng.gamma(9, np.exp(1 + eta / 3) / 9)}
    table = {"y": true["y"], "size": true["size"], "z": z, "unit": unit, "trials": np.full(rows, 6)}
    for name, values in true.items():
        table |= {f"{name}{j}": values + rng.normal(0, 0.3, rows) for j in (1, 2)}
        table[f"true {name}"] = np.where(np.arange(rows) % 3, np.nan, values)
    return pd.DataFrame(
        table
        | {
            "g": np.resize(["a", "b", "b", "a", "é c"], rows),
            "k": rng.integers(1, 4, rows),
            "flag": rng.random(rows) < 0.5,
            "exposure": rng.uniform(1, 2, rows),
            "event": np.where(rng.random(rows) < expit(eta), "yes", "no"),
            "hits": rng.binomial(6, expit(eta)),
            "grade": np.digitize(eta + rng.normal(size=rows), [-0.5, 0.5]),
            "bar": rng.uniform(0.2, 0.4, rows),
            "gappy bar": np.resize([0.3, 0, 0.2, 0.4], rows),
            "upper": np.arange(rows) % 7 == 1,
            "lower": np.arange(rows) % 7 == 4,
        }
    )


def _cell(value):
    return lambda column: [*column.tolist()[:-1], value]


def _numeric(change):
    return lambda column: change(column) if column.dtype.kind in "if" else column


DAMAGE = {
    "an empty cell": _cell(None),
    "a zero": _cell(0),
    "a negative cell": _cell(-1),
    "a wild cell": _cell(1_000),
    "an infinite cell": _cell(np.inf),
    "a word": _cell("n/a"),
    "half empty": lambda column: column.where(np.arange(len(column)) % 2 == 0),
    "all but one empty": lambda column: column.where(np.arange(len(column)) == 0),
    "constant": lambda column: column.tolist()[:1] * len(column),
    "sorted": lambda column: column.tolist()[::-1] if column.dtype == object else column.sort_values().tolist(),
    "categorical": lambda column: column.astype("category"),
    "nullable": lambda column: column.convert_dtypes(),
    "rounded": _numeric(np.round),
    "negated": _numeric(np.negative),
    "tiny": _numeric(lambda column: column * 1e-9),
    "huge": _numeric(lambda column: column * 1e9),
    "far": _numeric(lambda column: column + 1e9),
}


@st.composite
def tables(draw, columns):
    """With harm done to a few of these columns."""
    table = clean_table(draw(st.sampled_from([30, 30, 30, 12, 5, 2])), draw(st.integers(0, 9)))
    for name, harm in draw(st.dictionaries(st.sampled_from(columns), st.sampled_from([*DAMAGE]), max_size=2)).items():
        table[name] = DAMAGE[harm](table[name])
    return table.reindex([0, -1, *table.index[1:]]) if draw(rarely(True)) else table
