"""The weighted DP at 8 rows, against sums over every partition and every choice of candidates."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from checks import assert_mean
from quadrature_rules import assert_evidence, half_t_grid, log_grid, normal_grid, sobol
from scipy import special, stats

import mismeasure as mm
from mismeasure.priors import Fixed

X = np.array([0.0, 1, 2.5, 3, 5, 6.5, 8, 9])
Y = np.array([0.05, -0.1, 0.13, -0.03, 2.5, -3, 0.4, 4.2])
GRADES = np.array([1, 1, 1, 1, 0, 2, 0, 2])
PINNED = {"Intercept": Fixed(0), "x": Fixed(0)}
BANDWIDTHS = {
    "common": stats.lognorm(1, scale=math.exp(0.5)),
    "dunson": stats.lognorm(1, scale=math.exp(0.5)),
    "gamma": stats.gamma(2),
    "exponential": stats.expon(scale=2),
    "half_cauchy": stats.halfcauchy(scale=2),
}
# The weights, the number of candidates, the concentration and the family.
CASES = [(weights, 3, None, "gaussian") for weights in BANDWIDTHS]
CASES += [("common", 2, 3.0, "gaussian"), ("gamma", 2, None, "ordinal")]
LONG = [pytest.param(case, id="-".join(map(str, case)), marks=pytest.mark.long) for case in CASES]


def products(factors):
    """Of one factor from each row of (row, choice, point), for all choices; the first row's varies slowest."""
    result = np.ones((1, factors.shape[2]))
    for row in factors:
        result = (result[:, None] * row).reshape(-1, factors.shape[2])
    return result


def mean_products(factors, weights):
    return ((products(factors[:4]) * weights) @ products(factors[4:]).T).ravel()


def of_subsets(likelihoods, weights):
    """The mean over the base measure of the product over each subset of rows, given (row, point)."""
    return mean_products(np.stack([np.ones_like(likelihoods), likelihoods], 1), weights)


@cache
def clusters(family):
    """By subset and node, the marginal likelihood of one cluster; the nodes' masses; and their log sizes."""
    if family == "ordinal":  # the lower cut point is 0, and the gap is a rough probit's
        gap = 2 * stats.norm.ppf(0.75) / math.sqrt(1 - np.corrcoef(X, GRADES)[0, 1] ** 2)
        cuts = np.array([-np.inf, 0, gap, np.inf])
        (sizes, masses), (means, by_mean) = half_t_grid(1, 0.02, 100, 40), normal_grid(2.5, -10, 11, 106)
        z, weights = normal_grid(1, -6, 6, 41)
        table = []
        for size, mean in itertools.product(sizes, means):
            chances = np.diff(special.ndtr((cuts[:, None] - mean) / (size * np.exp(0.6 * z))), axis=0)
            table.append(of_subsets(chances[GRADES], weights))
        return np.array(table).T, np.outer(masses, by_mean).ravel(), np.log(sizes).repeat(len(means))
    sizes, masses = half_t_grid(Y.std(), 0.05, 60, 30)
    p, *rest = sobol(4, 16)
    m, *widths = special.ndtri(rest)
    means, sds = np.array([(1 - p) * m, -p * m]), np.exp(0.6 * np.array(widths))
    heights = np.array([p, 1 - p]) / sds / math.sqrt(2 * math.pi)
    densities = ((heights / s * np.exp(-0.5 * ((Y[:, None, None] / s - means) / sds) ** 2)).sum(1) for s in sizes)
    return np.array([of_subsets(each, 1 / len(p)) for each in densities]).T, masses, np.log(sizes)


def partition_sums(marginals):
    """By subset, number of clusters and node: the sum over partitions of the product of (n_c - 1)! m(c)."""
    sums = np.zeros((256, 9, marginals.shape[1]))
    sums[0, 0] = 1
    for whole, part in itertools.product(range(1, 256), repeat=2):
        if part & whole == part and part & whole & -whole:
            sums[whole, 1:] += math.factorial(part.bit_count() - 1) * marginals[part] * sums[whole ^ part, :-1]
    return sums


def gates(weights, centres):
    """Draws from their prior, and the weights that those give by row, candidate and draw."""
    u = sobol(2 * len(centres), 15).reshape(2, len(centres), -1)
    spacing = np.median(np.sort((centres[:, None] - centres) ** 2)[:, 1])
    bandwidths = BANDWIDTHS[weights].ppf(u[0, [0] * len(centres)] if weights in ("common", "dunson") else u[0])
    bandwidths, heights = bandwidths / spacing, -np.log(u[1]) if weights == "dunson" else np.ones_like(u[1])
    distances = (stats.zscore(X)[:, None] - centres)[..., None] ** 2
    return np.log(bandwidths), np.log(heights), special.softmax(np.log(heights) - bandwidths * distances, 1)


def enumerate_urn(case, centres, without=None):
    """The log evidence and the posterior means, leaving out one row's response if asked."""
    weights, count, concentration, family = case
    marginals, masses, log_sizes = clusters(family)
    sums = partition_sums(marginals if without is None else marginals[np.arange(256) & ~(128 >> without)])
    log_bandwidths, log_heights, by_row = gates(weights, centres)
    choices = np.array(list(itertools.product(range(count), repeat=8)))
    subsets = np.array([(choices == q) @ (128 >> np.arange(8)) for q in range(count)])
    rows, k = np.array([each.bit_count() for each in range(256)]), np.arange(9)
    chances = mean_products(by_row, 1 / by_row.shape[2])
    rule = ([concentration], [1]) if concentration else log_grid(stats.gamma(2, scale=0.25).logpdf, 1e-3, 8, 25)
    totals, by_choice = dict.fromkeys(["log concentration", "log size", *(f"clusters {q}" for q in range(count))], 0), 0
    for m, mass in zip(*rule, strict=True):
        plain, counted = (np.einsum("skn,k->sn", sums, f * m**k) / special.poch(m, rows)[:, None] for f in (1, k))
        terms = mass * masses * plain[subsets].prod(0)
        by_choice += terms.sum(1)
        totals["log concentration"] += math.log(m) * (chances @ terms).sum()
        totals["log size"] += chances @ terms @ log_sizes
        for q, each in enumerate(subsets):
            totals[f"clusters {q}"] += (chances @ (terms * (counted / np.maximum(plain, 1e-300))[each])).sum()
    for q in range(count):
        totals[f"rows {q}"] = (chances * by_choice) @ rows[subsets[q]]
        totals[f"rows {q} squared"] = (chances * by_choice) @ rows[subsets[q]] ** 2
        for name, values in (("bandwidth", log_bandwidths), ("height", log_heights)):
            totals[f"log {name} {q}"] = mean_products(by_row, values[q] / by_row.shape[2]) @ by_choice
    evidence = chances @ by_choice
    return math.log(evidence), {name: total / evidence for name, total in totals.items()}


@cache
def fitted(case, draws=20_000):
    weights, count, concentration, family = case
    law = mm.WeightedDP(weights=weights, candidates=count, concentration=concentration)
    y, priors = (GRADES, {"x": Fixed(0)}) if family == "ordinal" else (Y, PINNED)
    fit = mm.Model("y ~ x", family=family, residual=law, priors=priors).fit(
        {"x": X, "y": y}, seed=1, draws=draws, threads=1
    )
    (urn,) = fit._estimate.plan.problem.laws
    return fit, urn, *enumerate_urn(case, np.ravel(urn.centres))


def check_posterior(case, draws):
    fit, urn, _, expected = fitted(case, draws)
    states = fit._estimate.sample.states
    own = states[..., fit._estimate.plan.problem.dimension :]
    found = {"log size": states[..., 0] + (math.log(Y.std()) if case[3] == "gaussian" else 0)}
    if case[2] is None:
        found["log concentration"] = own[..., urn.log_concentration][..., 0]
    for q in range(case[1]):
        held = (own[..., urn.owners] == q) & (own[..., urn.sizes] > 0)
        found[f"clusters {q}"], found[f"rows {q}"] = held.sum(2), (held * own[..., urn.sizes]).sum(2)
        found[f"rows {q} squared"] = found[f"rows {q}"] ** 2
        found[f"log bandwidth {q}"] = own[..., urn.log_bandwidths][..., q]
        if case[0] == "dunson":
            found[f"log height {q}"] = own[..., urn.log_heights][..., q]
    assert (own[..., urn.sizes].sum(2) == 8).all()
    for name, values in found.items():
        print(f"{name}: {values.mean():.4f}, expected {expected[name]:.4f}")
        assert_mean(values, expected[name])


def test_the_urn_is_near_enumeration_in_a_short_run():
    check_posterior(("gamma", 2, None, "gaussian"), 4_000)


@pytest.mark.parametrize("case", LONG)
def test_the_urns_posterior_is_that_of_enumeration(case):
    check_posterior(case, 20_000)


@pytest.mark.parametrize("case", LONG)
def test_the_urns_evidence_is_that_of_enumeration(case):
    fit, _, expected, _ = fitted(case, 20_000)
    assert_evidence(fit, expected, 0.015)


@pytest.mark.long
def test_the_urns_loo_is_that_of_enumeration():
    case = "common", 2, 3.0, "gaussian"
    fit, urn, evidence, _ = fitted(case, 20_000)
    expected = sum(evidence - enumerate_urn(case, np.ravel(urn.centres), row)[0] for row in range(8))
    refits = (fit.model.fit({"x": X, "y": Y}, seed=seed, draws=2_000, threads=1) for seed in range(12))
    values = np.array([each.loo().value for each in refits])
    error = values.std(ddof=1) / math.sqrt(len(values))
    print(f"LOO {values.mean():.3f} +- {error:.3f}, expected {expected:.3f}")
    assert abs(values.mean() - expected) < 4 * error


@pytest.mark.long
def test_a_large_concentration_gets_the_clusters_that_it_asks_for():
    """Responses hardly move the number of clusters when there are this many, so it stays near the prior's mean."""
    rng, law = np.random.default_rng(0), mm.WeightedDP(candidates=1, concentration=10)
    data = {"x": rng.normal(size=200), "y": rng.standard_t(4, 200)}
    estimate = mm.Model("y ~ x", residual=law).fit(data, seed=1, threads=1)._estimate
    own = estimate.sample.states[..., estimate.plan.problem.dimension :]
    counts, opens = (own[..., estimate.plan.problem.laws[0].sizes] > 0).sum(2), 10 / (10 + np.arange(200))
    print(f"{counts.mean():.1f} clusters, at most {counts.max()}; the prior has {opens.sum():.1f}")
    assert abs(counts.mean() - opens.sum()) < 2 * math.sqrt(opens @ (1 - opens))


@pytest.mark.long
def test_the_evidence_of_a_centred_dp_is_that_of_prior_draws():
    rng, likelihoods = np.random.default_rng(0), []
    for _ in range(20):
        size, shape = Y.std() * np.abs(rng.standard_t(3, (50_000, 1))), (50_000, 10)
        rests = rng.random(shape) ** (1 / rng.gamma(2, 1 / 4, size.shape)) * (np.arange(10) < 9)
        weights = -np.diff(rests.cumprod(1), prepend=1)
        means, sds = size * rng.normal(size=shape), size * rng.lognormal(0, 0.6, shape)
        means -= (weights * means).sum(1, keepdims=True)
        rows = [(weights / sds * np.exp(-0.5 * ((y - means) / sds) ** 2)).sum(1) for y in Y]
        likelihoods.append(np.prod(rows, 0) / (2 * math.pi) ** 4)
    fit = mm.Model("y ~ x", residual=mm.DP(), priors=PINNED).fit({"x": X, "y": Y}, seed=1, threads=1)
    assert_evidence(fit, math.log(np.mean(likelihoods)), 0.015, stats.sem(likelihoods, None) / np.mean(likelihoods))
