from mismeasure.run.diagnostics import diagnose


def assert_mean(draws, expected):
    """Within 4 Monte Carlo standard errors."""
    error = diagnose(draws[None]).mcse[0]
    assert abs(draws.mean() - expected) < 4 * error, f"{draws.mean()} is not {expected} +- {error}"


def assert_recovers(fit, **truth):
    """Within 3.5 posterior sds."""
    assert fit.converged
    for name, value in truth.items():
        draws = fit.draws[name]
        assert abs(draws.mean() - value) < 3.5 * draws.std(), f"{name}: {draws.mean()} +- {draws.std()} is not {value}"
