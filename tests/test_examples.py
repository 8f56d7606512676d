import runpy
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_readme_example(capsys):
    runpy.run_path(str(EXAMPLES / "albumin.py"))
    lines = capsys.readouterr().out.splitlines()
    row = next(line for line in lines if line.startswith("albumin   ")).split()
    assert float(row[1]) < 1.3 * float(row[5]) < 0  # the corrected slope is well beyond the naive one
    assert lines[-1].startswith("Converged")


def test_browns_experiments():
    brown, default = runpy.run_path(str(EXAMPLES / "brown.py"))["compare"](1, 1, None, 3_000)
    assert default["multivariate ESS"] > 2 * brown["multivariate ESS"] > 2_000
    assert default["greatest"] < brown["greatest"]


def test_ignoring_equation_error_overcorrects():
    slopes = runpy.run_path(str(EXAMPLES / "ruppert.py"))["orthogonal_regression"](np.random.default_rng(0))
    assert slopes["ignoring equation error"] > 1.25
    assert abs(slopes["with equation error"] - 1) < 0.1
