import tracemalloc
from collections.abc import Callable
from dataclasses import astuple

import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from mismeasure.arrays import Floats
from mismeasure.run.diagnostics import diagnose


def noise(*shape: int) -> Floats:
    return np.random.default_rng(shape).standard_normal(shape)


def autoregress(z: Floats, phi: float) -> Floats:
    return lfilter([1], [1, -phi], z)


def reject(z: Floats) -> Floats:
    """Repeat the last value 70% of the time, as Metropolis does."""
    accepted = np.random.default_rng(0).random(z.shape) < 0.3
    return np.take_along_axis(z, np.maximum.accumulate(accepted * np.arange(z.shape[-1]), axis=-1), axis=-1)


KINDS: dict[str, Callable[[Floats], Floats]] = {
    "iid": lambda z: z,
    "autocorrelated": lambda z: autoregress(z, 0.98),
    "antithetic": lambda z: autoregress(z, -0.9),
    "heavy-tailed": lambda z: z / z[..., ::-1].cumsum(axis=-1),
    "rejections": reject,
    "discrete": lambda z: np.round(2 * z),
    "apart": lambda z: z + 5 * np.arange(z.shape[1])[:, None],
    "unequal spreads": lambda z: z * (1 + np.arange(z.shape[1])[:, None]),
    "random walk": lambda z: z.cumsum(axis=-1),
}


def table(draws: Floats) -> Floats:
    return np.array(astuple(diagnose(draws)))


def reference(draws: Floats) -> Floats:
    # ArviZ has no R-hat for one chain, so use its own pieces on the halves.
    def one_chain(x: Floats) -> float:
        halves = array_stats._split_chains(x)
        return max(array_stats._rhat(array_stats._z_scale(halves)), array_stats._rhat(array_stats._z_fold(halves)))

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.array(
            [
                array_stats.mcse(draws, method="mean"),
                array_stats.ess(draws, method="bulk"),
                array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
                array_stats.rhat(draws) if draws.shape[1] > 1 else [one_chain(x) for x in draws],
            ]
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(4, 1000), (3, 667), (1, 1000), (1, 501), (2, 50), (4, 21)], ids=str)
def test_agrees_with_arviz(kind: str, shape: tuple[int, int]) -> None:
    draws = KINDS[kind](noise(4, *shape))
    assert_allclose(table(draws), reference(draws), rtol=1e-8)


@pytest.mark.parametrize("chains", [1, 4])
@pytest.mark.parametrize("length", range(4, 20))
def test_short_chains(chains: int, length: int) -> None:
    draws = autoregress(noise(10, chains, length), 0.5)
    assert_allclose(table(draws), reference(draws), rtol=1e-8)


@pytest.mark.parametrize("length", [*range(260, 274, 2), 40_000])
def test_switch_to_fft_and_its_batches(length: int) -> None:
    # Close enough that direct sums are tried, yet far enough apart that they do not end.
    draws = noise(2, 2, length) + np.array([[0], [0.55]])
    assert_allclose(table(draws), reference(draws), rtol=1e-8)


def test_quantile_tied_with_the_maximum() -> None:
    draws = (noise(3, 4, 200) > 0).astype(float)
    assert_allclose(table(draws), reference(draws), rtol=1e-8)


def test_chains_stuck_at_different_values() -> None:
    result = diagnose(np.repeat([[[1.0], [2.0]]], 100, axis=2))
    assert result.r_hat[0] > 1e6
    assert result.ess_bulk[0] < 5


@pytest.mark.parametrize("kind", ["iid", "autocorrelated", "rejections", "apart"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e-9, 0), (1e9, 0), (1e200, 0), (1, 1e9), (1e-9, -1e9)])
def test_units_and_origin(kind: str, unit: float, origin: float) -> None:
    draws = KINDS[kind](noise(3, 4, 1000))
    moved, expected = table(unit * (draws + origin * draws.std())), table(draws)
    moved[0] /= unit
    assert_allclose(moved[:3], expected[:3], rtol=1e-6 if origin else 1e-10)
    # Rounding decides whether the two draws beside the median tie once folded.
    assert_allclose(moved[3], expected[3], rtol=1e-4)


def test_undefined_parameters_are_nan_and_leave_the_others_alone() -> None:
    draws = noise(6, 2, 101)
    draws[0], draws[1] = 0.1, np.inf
    draws[2:5, 0, 50] = np.nan, np.inf, -np.inf
    result = table(draws)
    assert np.isnan(result[:, :5]).all()
    assert_array_equal(result[:, 5:], table(draws[5:]))


@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 4, 0), (2, 0, 10), (0, 4, 10)], ids=str)
def test_too_few_draws(shape: tuple[int, int, int]) -> None:
    assert_array_equal(table(noise(*shape)), np.full((4, shape[0]), np.nan), strict=True)


def test_strided_read_only_draws() -> None:
    draws = noise(100, 4, 3).T
    draws.flags.writeable = False
    assert_array_equal(table(draws), table(draws.copy()))


def test_wrong_shape() -> None:
    with pytest.raises(ValueError, match="parameter, chain, draw"):
        diagnose(noise(4, 100))


def test_memory_is_a_small_multiple_of_one_parameter() -> None:
    draws = KINDS["apart"](noise(3, 4, 100_000))
    tracemalloc.start()
    try:
        diagnose(draws)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10 * draws[0].nbytes
