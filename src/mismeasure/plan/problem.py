"""What the engine reads. Everything is scaled, and every array is C-contiguous float64."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mismeasure.arrays import Floats


@dataclass(frozen=True)
class ScalePrior:
    """(scale / exp(log_unit)) ** power has the distribution `kind`, with parameters a and b."""

    kind: str
    a: float = 0.0
    b: float = 0.0
    power: float = 1.0
    log_unit: float = 0.0


@dataclass(frozen=True)
class LawPlan:
    """A normal law. Its log size is values[scale]."""

    scale: int
    count: float  # of observations
    kind = "gaussian"


@dataclass(frozen=True)
class StudentTPlan(LawPlan):
    df: slice  # among the laws' own parameters
    excess_prior: ScalePrior  # of df - 2
    kind = "student_t"


@dataclass(frozen=True)
class MixturePlan(LawPlan):
    atoms: int
    is_process: bool
    is_error: bool
    floor: float  # added to every atom's variance
    location_sd: float
    width_prior: ScalePrior
    concentration_prior: ScalePrior
    log_weights: slice  # these four are among the laws' own parameters
    locations: slice
    log_widths: slice
    log_concentration: slice
    kind = "mixture"


@dataclass(frozen=True, eq=False)
class EquationPlan:
    """An outcome and its linear predictor, with either additive noise from a law or a family's likelihood."""

    outcome: Floats
    columns: Floats  # (column, row)
    variables: tuple[int, ...]  # the true values that have a term
    constant: int  # where its coefficients start among the values: the constant, the columns', the variables'
    scale: int  # where its log scale is among the values, or -1
    offset: Floats | None = None
    law: int = -1
    weight: Floats | None = None  # multiplies the precision of a law's noise
    family: str | None = None
    link: str = "identity"
    trials: Floats | None = None
    anchors: Floats | None = None  # a first guess at each row's predictor, unless the equation is linear and additive

    def split(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Its constant, its columns' coefficients and its variables' slopes."""
        first = self.constant + 1 + len(self.columns)
        return (
            values[..., self.constant],
            values[..., self.constant + 1 : first],
            values[..., first : first + len(self.variables)],
        )

    def take(self, rows: slice) -> EquationPlan:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[..., rows].copy() for name, value in arrays.items()})


@dataclass(frozen=True, eq=False)
class Problem:
    """The posterior. A state is a position, then the laws' own parameters; values = origin + position @ basis.

    A position is the free log scales, then coordinates that are standard normal under the prior.
    """

    rows: int
    origin: Floats
    basis: Floats
    scale_priors: tuple[ScalePrior, ...]
    laws: tuple[LawPlan, ...]
    equations: tuple[EquationPlan, ...]

    @property
    def dimension(self) -> int:
        return len(self.basis)

    @property
    def has_hidden_states(self) -> bool:
        return any(law.kind != "gaussian" for law in self.laws)

    def values(self, states: Floats) -> Floats:
        return self.origin + states[..., : self.dimension] @ self.basis

    def own_parameters(self, states: Floats) -> Floats:
        return states[..., self.dimension :]

    def coordinate(self, scale: int) -> int:
        """Where the log scale values[scale] is in the position, or -1 if it is fixed."""
        return int(next(iter(np.flatnonzero(self.basis[:, scale])), -1))

    def take(self, rows: slice) -> Problem:
        """What the true values of some rows depend on, given the parameters."""
        equations = tuple(equation.take(rows) for equation in self.equations if equation.variables)
        return replace(self, rows=len(equations[0].outcome), equations=equations)


@dataclass(frozen=True, eq=False)
class MovePlan:
    kind: str
    every: int = 1
    variable: int = -1
    law: int = -1
    laws: tuple[int, ...] = ()
    coordinate: int = -1
    prior: ScalePrior | None = None
    lifts: Floats | None = None
    axes: Floats | None = None
    log_knees: Floats | None = None
