"""Files of each released format open whole. If a change here fails, migrate old files in `load`: never remake them."""

import json
from pathlib import Path

import numpy as np
import pytest
from stored_models import MODELS, fit_of, results

import mismeasure as mm
from mismeasure.plan import laws, predictor, residual, smooths, spreads
from mismeasure.plan.scaling import Scaling
from mismeasure.storage.saving import VERSION

FOLDER = Path(__file__).parent
FILES = sorted(FOLDER.glob("version_*/*.nc"))


def assert_as_recorded(fit, path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    assert list(fit.draws) == recorded.pop("names")
    tables = results(fit)
    for key in recorded.keys() - {"true_values"}:
        np.testing.assert_allclose(tables[key], recorded[key], rtol=1e-6, atol=1e-10, err_msg=key)
    return recorded


def test_the_present_format_has_files():
    assert {path.stem for path in FILES if path.parent.name == f"version_{VERSION}"} == set(MODELS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_results_are_as_recorded(path):
    fit = mm.load(path)
    assert fit.model == MODELS[path.stem] and fit.seed == 2**127 + 1
    mean, sd = np.transpose(assert_as_recorded(fit, path)["true_values"])
    # True values are drawn afresh. Each side has 1,000 draws, worth at least 200 independent ones.
    found, error = fit.true_values("x"), sd * np.sqrt(2 / 200)
    assert (np.abs(found["mean"] - mean) <= 4 * error + 1e-9).all()
    assert (np.abs(found["sd"] - sd) <= 4 * error + 1e-9).all()


def test_a_fit_keeps_the_prior_that_its_dispersion_had(tmp_path):
    old, new = mm.load(FOLDER / "version_1" / "units.nc"), fit_of("units")
    old.save(tmp_path / "again.nc")
    had = laws.ScalePrior("exponential", 2)
    for fit in (old, mm.load(tmp_path / "again.nc")):
        assert "its square root is Exponential(rate=2)" in str(fit) and had in fit._estimate.plan.problem.scale_priors
    assert "Exponential" not in str(new) and had not in new._estimate.plan.problem.scale_priors


def test_a_fit_keeps_its_restraint_or_its_lack_of_one(tmp_path):
    for name, is_restrained in (("densities", False), ("restrained", True)):
        assert "narrower" in str(fit_of(name))
        mm.load(FOLDER / "version_1" / f"{name}.nc").save(tmp_path / "again.nc")
        fit = mm.load(tmp_path / "again.nc")
        assert ("narrower" in str(fit)) == bool(fit._estimate.plan.problem.restraint) == is_restrained


@pytest.mark.parametrize("name", ["flexible", "densities", "replicates"])
def test_other_signs_from_lapack_change_nothing(name, monkeypatch):
    path = FOLDER / "version_1" / f"{name}.nc"
    states, eigh, qr = mm.load(path)._estimate.sample.states, np.linalg.eigh, np.linalg.qr

    def other_eigh(matrix):
        values, vectors = eigh(matrix)
        return values, vectors * np.resize([-1, 1, -1], len(values))

    def other_qr(matrix, mode="reduced"):
        return -qr(matrix, mode) if mode == "r" and len(matrix) == len(matrix.T) else qr(matrix, mode)

    monkeypatch.setattr(np.linalg, "eigh", other_eigh)
    monkeypatch.setattr(np.linalg, "qr", other_qr)
    fit = mm.load(path)
    assert not np.allclose(fit._estimate.sample.states, states)
    assert_as_recorded(fit, path)


@pytest.mark.parametrize("name", ["bars", "binomial", "gamma", "ordinal"])
def test_other_rounding_changes_nothing(name, monkeypatch):
    """Centres of exactly zero give a plan with fewer values."""
    path, scaling_of = FOLDER / "version_1" / f"{name}.nc", Scaling.of

    def rounded(values):
        scaling = scaling_of(values)
        return Scaling(round(scaling.centre, 14), round(scaling.unit, 14))

    monkeypatch.setattr(Scaling, "of", rounded)
    assert_as_recorded(mm.load(path), path)


def test_rounding_does_not_move_the_knots():
    tenths = np.random.default_rng(0).integers(0, 30, (2, 200))
    means, exact = (tenths / 10).mean(0), tenths.sum(0) / 20
    assert len(np.unique(means)) > len(np.unique(exact))
    np.testing.assert_allclose(smooths.default_knots(means, 6), smooths.default_knots(exact, 6))


def test_rounding_does_not_move_the_candidates_of_a_weighted_dp():
    rng = np.random.default_rng(1)
    points = np.column_stack([np.resize([-1.0, 0, 1], 60), rng.normal(size=60)])
    points = (points - points.mean(0)) / points.std(0)
    for nudge in ([1e-15, -1e-15], [-1e-15, 1e-15]):
        nudged = points * (1 + np.array(nudge)) + 1e-16 * rng.normal(size=points.shape)
        np.testing.assert_allclose(residual.candidates(nudged, 4), residual.candidates(points, 4), atol=1e-12)


@pytest.mark.parametrize(
    ("module", "name", "value", "cause"),
    [
        (laws, "TRUNCATION", 11, "shape"),
        (laws, "THINNEST", 2e-3, "floor"),
        (laws, "WIDTH", laws.ScalePrior("log_normal", 0, 0.5), "width_prior"),
        (predictor, "PRIOR_SD", 2.6, "another prior"),
        (predictor, "DEFAULT_KNOTS", 12, "shape"),
        (spreads, "TAIL", 1.6, "other knots"),
    ],
)
def test_a_changed_default_is_never_misread(module, name, value, cause, monkeypatch):
    monkeypatch.setattr(module, name, value)
    with pytest.raises(mm.DataError, match=f"would misread.*{cause}"):
        mm.load(FOLDER / "version_1" / "flexible.nc")
