"""The full-rank designs of the regression and of each measured variable's mean."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.collinearity import dependent_columns
from mismeasure.bind.dataset import Design
from mismeasure.bind.matrices import Matrix, MatrixBuilder
from mismeasure.describe.description import Description
from mismeasure.describe.factors import column_factor
from mismeasure.describe.formula import INTERCEPT, Term
from mismeasure.describe.measurement import Latent
from mismeasure.errors import DataError, first_few


def regression_design(description: Description, builder: MatrixBuilder) -> Design:
    return _full_rank(builder.build(description.parsed.right_side.terms), description.measured)


def structural_design(description: Description, builder: MatrixBuilder, name: str, mean_reading: Floats) -> Design:
    """What the mean of the measured variable `name` depends on."""
    latent = description.latent.get(name, Latent())
    terms = list(latent.right_side.terms)
    implied: list[Term] = []
    if latent.only is None:
        order, side = description.measured_names, description.parsed.right_side
        later = [(column_factor(each),) for each in order[order.index(name) :]]
        inherited = [INTERCEPT, *(term for term in side.terms if term and term not in later)]
        offsets = [(offset,) for offset in side.offsets]
        # The user did not ask for these here, so it is no fault if the intercept or other terms make one redundant.
        implied = [term for term in inherited if term and term[0].name not in order] + offsets
        distinct = {frozenset(term): term for term in reversed(inherited + terms)}  # a:b is b:a
        terms = sorted(dict.fromkeys(distinct[frozenset(term)] for term in inherited + terms), key=len) + offsets
    matrix = builder.build(terms)
    design = _full_rank(matrix, description.measured, implied, f" in the mean of {name!r}")
    _require_scatter(name, matrix, mean_reading)
    return design


def _full_rank(matrix: Matrix, measured: Collection[str], droppable: Sequence[Term] = (), where: str = "") -> Design:
    kept = list(range(len(matrix.names)))
    for column, partners in dependent_columns(matrix.values):
        if matrix.terms[column] not in droppable:
            problem = _dependence([matrix.names[i] for i in partners])
            raise DataError(f"the term {problem}, so its coefficient cannot be estimated{where}.", matrix.names[column])
        kept.remove(column)
    names = tuple(matrix.names[i] for i in kept)
    exact = matrix.values.take([i for i in kept if matrix.names[i] not in measured], axis=1)
    return Design(names, tuple(name for name in names if name in measured), exact, matrix.asked)


def _require_scatter(name: str, matrix: Matrix, mean_reading: Floats) -> None:
    """The rows with readings must leave the variable some scatter about its mean."""
    joined = np.column_stack([matrix.values, mean_reading])[~np.isnan(mean_reading)]
    # Levels without readings are no fault, and each would cost a factorisation to find.
    present = np.flatnonzero(joined[:, :-1].any(axis=0))
    for column, partners in dependent_columns(joined[:, [*present, -1]]):
        if column == len(present):
            problem = _dependence([matrix.names[present[i]] for i in partners])
            raise DataError(f"in the {len(joined):,} rows with readings, the mean reading {problem}.", name)


def _dependence(partners: list[str]) -> str:
    if not partners:
        return "is zero in every row"
    return "is constant" if partners == ["Intercept"] else f"is collinear with {first_few(partners)}"
