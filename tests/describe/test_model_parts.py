import pickle
import re

import numpy as np
import pytest

from mismeasure.describe.laws import DP, Gaussian, Mixture, StudentT
from mismeasure.describe.measurement import Latent, Replicates
from mismeasure.errors import DataError, ModelError
from mismeasure.priors import Exponential, Fixed, GammaPrecision, HalfT, MultivariateNormal, Normal


@pytest.mark.parametrize(
    ("part", "text"),
    [
        (Normal(0, np.float32(2)), "Normal(mean=0.0, sd=2.0)"),
        (GammaPrecision(1, 2), "GammaPrecision(shape=1.0, rate=2.0)"),
        (MultivariateNormal([0, 1], np.eye(2)), "MultivariateNormal(mean=(0.0, 1.0), cov=((1.0, 0.0), (0.0, 1.0)))"),
        (Gaussian(), "Gaussian()"),
        (StudentT(4), "StudentT(df=4.0)"),
        (Mixture(np.int64(3), scale=HalfT(3, 1)), "Mixture(k=3, scale=HalfT(df=3.0, scale=1.0))"),
        (DP(truncation=10), "DP(truncation=10)"),
        (Replicates("a", "b", error=DP(), shift="first"), "Replicates('a', 'b', error=DP(), shift='first')"),
        (Latent(on="z"), "Latent(on='z')"),
    ],
)
def test_parts_print_pickle_and_are_frozen(part, text):
    assert repr(part) == text
    assert {pickle.loads(pickle.dumps(part))} == {part}
    with pytest.raises(AttributeError):
        part.anything = 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Normal(0, 0), "Normal: sd must be a finite number above 0, not 0."),
        (lambda: Normal("0", 1), "mean must be a finite number, not '0'"),
        (lambda: Fixed(np.nan), "value must be a finite number"),
        (lambda: Exponential(np.inf), "rate must be a finite number above 0"),
        (lambda: MultivariateNormal([0, 0], np.eye(3)), "(2,) and (3, 3)"),
        (lambda: MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: MultivariateNormal([0, 0], [[1e-20, 5e-21], [0, 1e-20]]), "symmetric"),
        (lambda: StudentT(2), "df must be a finite number above 2"),
        (lambda: Mixture(101), "k must be an integer from 1 to 100"),
        (lambda: Mixture(True), "k must be an integer"),
        (lambda: DP(truncation=1), "truncation must be an integer from 2 to 100"),
        (lambda: DP(concentration=0), "concentration must be a finite number above 0"),
        (lambda: DP(location=Fixed(0)), "location must be a priors.Normal"),
        (lambda: DP(scale=Fixed(0)), "positive Fixed"),
        (lambda: Replicates("a"), "two or more names"),
        (lambda: Replicates("a", "b", "a"), "all different"),
        (lambda: Replicates(["a", "b"]), "one by one"),
        (lambda: Replicates("a", "b", error=DP), "the class DP (add parentheses)"),
        (lambda: Replicates("a", "b", shift=1), "shift must be True or False or 'first'"),
        (lambda: Replicates("a", "b", variance="linear"), "variance must be None or 'constant' or 'spline'"),
        (lambda: Latent(on="a", only="b"), "not both"),
        (lambda: Latent(on="0 + a"), "cannot remove the intercept"),
        (lambda: Latent(on="x ~ a"), "right-hand side alone"),
        (lambda: Latent(on=""), "right-hand side alone"),
        (lambda: Latent(only="offset(a)"), "offset(a) is not supported"),
        (lambda: Latent(only="a**2"), "Write I(a**2)"),
        (lambda: Latent(spread_on="s(a)"), "s(a) is not supported in spread_on"),
        (lambda: Latent(spread_on="0 + a"), "cannot remove the intercept"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        make()


def test_data_error_shows_the_first_rows_and_pickles():
    error = pickle.loads(pickle.dumps(DataError("too big.", "age", range(8))))
    assert (error.column, error.rows) == ("age", list(range(8)))
    assert str(error) == "In column 'age', rows 0, 1, 2, 3, 4 and 3 more: too big."
