"""What the engine reads. Everything is scaled, and every array is C-contiguous, with rows on its last axis."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from mismeasure.arrays import Floats, Integers
from mismeasure.plan.scaling import Scaling

BLOCK = 256  # rows handled at once: the arrays of one block stay in the first two caches
Instruction = tuple[str, int, int, int]  # operation, then the slots of its result and its operands
Funnel = tuple[int, int, float, float, float]  # see moves/chart.pxi; the last is a guess at the scale


@dataclass(frozen=True)
class ScalePrior:
    """(scale / exp(log_unit)) ** power has the distribution `kind`, with parameters a and b."""

    kind: str
    a: float = 0.0
    b: float = 0.0
    power: float = 1.0
    log_unit: float = 0.0


@dataclass(frozen=True, eq=False)
class Restraint:
    """A factor (1 + u @ metric @ u) ** -exponent in the prior of some coordinates u."""

    coordinates: slice
    metric: Floats
    exponent: float


@dataclass(frozen=True)
class LawPlan:
    """A normal law."""

    scale: int  # the slot of its log size
    count: float  # of observations
    floor: float  # added to its variance, or to every atom's
    kind = "gaussian"
    is_hidden = False  # whether its rows have hidden states

    @property
    def has_derived_sd(self) -> bool:
        return self.kind not in ("gaussian", "student_t")


@dataclass(frozen=True)
class StudentTPlan(LawPlan):
    df: slice  # among the laws' own parameters
    excess_prior: ScalePrior  # of df - 2
    kind = "student_t"
    is_hidden = True


@dataclass(frozen=True)
class AtomsPlan(LawPlan):
    atoms: int
    location_sd: float
    width_prior: ScalePrior
    concentration_prior: ScalePrior
    log_weights: slice  # slices are of the laws' own parameters
    locations: slice
    log_widths: slice
    log_concentration: slice
    is_hidden = True


@dataclass(frozen=True)
class MixturePlan(AtomsPlan):
    is_process: bool
    rough_sd: float
    kind = "mixture"


@dataclass(frozen=True, eq=False)
class UrnPlan(AtomsPlan):
    """A weighted Dirichlet process; see laws/urn.pxi and laws/gates.pxi."""

    sides: int  # atoms in a cluster
    scalings: tuple[Scaling, ...]  # from the covariates to the points
    points: Floats
    centres: tuple[tuple[float, ...], ...]
    bandwidth_prior: ScalePrior
    has_own_bandwidths: bool
    height_prior: ScalePrior
    owners: slice
    sizes: slice
    shares: slice
    log_rests: slice
    log_heights: slice
    log_bandwidths: slice
    kind = "urn"

    def distances(self, points: Floats) -> Floats:
        """Squared, by candidate and row."""
        return np.array([((points.T - centre) ** 2).sum(1) for centre in self.centres])

    def distances_of(self, covariates: Floats) -> Floats:
        """Likewise, for covariates (row, column) in the user's units."""
        return self.distances(np.array(list(map(Scaling.apply, self.scalings, covariates.T))))

    @property
    def nearest(self) -> list[int]:
        return self.distances(self.points).argmin(0).tolist()


@dataclass(frozen=True, eq=False)
class SplineDensityPlan(LawPlan):
    """Its scale is fixed, and only shapes proposals."""

    centres: Floats
    basis: Floats  # (coefficient, spline): of the log weights
    slots: tuple[int, ...]
    weights: slice  # among the laws' own parameters, though the position sets them
    trace: float  # the weight of a wide normal
    trace_sd: float
    kind = "spline"

    @property
    def step(self) -> float:
        return float(self.centres[1] - self.centres[0])


@dataclass(frozen=True)
class Curve:
    """The function `kind` of origin + rate * x."""

    kind: str
    origin: float
    rate: float


@dataclass(frozen=True, eq=False)
class TermPlan:
    """values[slot] times a column, if there is one, times a true value or a curve of it."""

    slot: int
    variable: int
    column: Floats | None
    curve: Curve | None


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a stack machine, whose result is then made shift + factor * itself."""

    kind: str
    variable: int = -1
    exponent: float = 0.0
    column: Floats | None = None
    factor: float = 1.0
    shift: float = 0.0


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """Natural cubic splines, each a weighted sum of truncated powers.

    With c = min(x, last knot), those are 1, x, x - c, and max(c - knot, 0)^3 for each knot but the last.
    """

    knots: Floats
    weights: Floats  # (function, power)
    is_flat: bool = False  # beyond the end knots; or else straight

    def at(self, x: Floats) -> Floats:
        """With the functions on a new first axis."""
        return np.tensordot(self.weights, np.array([*self._powers(x)]), 1)

    def combined(self, coefficients: Floats, x: Floats) -> Floats:
        """With coefficients by draw and function, at x by draw and row."""
        pairs = zip((coefficients @ self.weights).T, self._powers(x), strict=True)
        return np.asarray(sum(weight[:, None] * power for weight, power in pairs))

    def _powers(self, x: Floats) -> Iterator[Floats]:
        x = np.clip(x, self.knots[0], self.knots[-1]) if self.is_flat else x
        inside = np.minimum(x, self.knots[-1])
        yield from (np.ones_like(inside), x, x - inside)
        for knot in self.knots[:-1]:
            distance = np.maximum(inside - knot, 0)
            yield distance * distance * distance


@dataclass(frozen=True, eq=False)
class FunctionPlan:
    """values[slot] times an expression; or with a basis, the multiplier times a spline of it."""

    slots: tuple[int, ...]
    steps: tuple[Step, ...]
    basis: SplineBasis | None = None
    multiplier: Floats | None = None

    @property
    def variables(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(step.variable for step in self.steps if step.variable >= 0))

    @property
    def depth(self) -> int:
        """Of its stack."""
        changes = {"variable": 1, "column": 1, "add": -1, "multiply": -1}
        return max(accumulate(changes.get(step.kind, 0) for step in self.steps))


@dataclass(frozen=True, eq=False)
class EquationPlan:
    """An outcome and its predictor, with either additive noise from a law or a family's likelihood."""

    outcome: Floats
    weight: Floats  # 0 where there is no observation; under a normal law it multiplies the precision
    constant: int  # a slot among the values
    columns: Floats
    column_slots: tuple[int, ...]
    terms: tuple[TermPlan, ...]  # sorted by variable
    scale: int  # the slot of its log scale
    functions: tuple[FunctionPlan, ...] = ()
    spread: tuple[FunctionPlan, ...] = ()  # their sum is the log of what multiplies its scale
    offset: Floats | None = None
    law: int = -1
    family: str | None = None
    link: str = "identity"
    is_dispersed: bool = False
    power_slot: int = -1  # of a generalised gamma
    has_normal_law: bool = True  # given the hidden states
    variances: Floats | None = None  # known by row, and added to a normal law's
    trials: Floats | None = None
    cut_slots: tuple[int, ...] = ()  # of an ordinal response, whose outcome is the number of cut points below it
    bars: Floats | None = None  # of the two-piece family: the sds below and above
    anchors: Floats | None = None  # a first guess at each row's predictor, unless the likelihood is normal in it

    @cached_property
    def variables(self) -> tuple[int, ...]:
        """Of its terms."""
        return tuple(dict.fromkeys(term.variable for term in self.terms))

    @cached_property
    def involved(self) -> frozenset[int]:
        return frozenset(self.variables).union(*(each.variables for each in self.functions + self.spread))

    def shares_spread(self, other: EquationPlan) -> bool:
        """As a variable's replicates do."""
        slots, others = ([each.slots for each in plan.spread] for plan in (self, other))
        return bool(slots) and (slots, self.law, self.involved) == (others, other.law, other.involved)

    @cached_property
    def is_exact(self) -> bool:
        """Whether it is normal in the true values that none of its functions has, given its rows' hidden states."""
        is_curved = any(term.curve for term in self.terms) or any(each.variables for each in self.spread)
        return self.anchors is None and self.has_normal_law and not is_curved


@dataclass(frozen=True, eq=False)
class VariablePlan:
    """A value in each row that is not known: a true value, or a reading that is censored or missing."""

    start: Floats
    behind: Integers | None = None  # how many rows back its unit's first row is, if rows share it
    limits: Floats | None = None  # sides * value < sides * limits
    sides: Floats | None = None
    is_reading: bool = False
    is_predictor: bool = False  # tied to one, with all but no noise


@dataclass(frozen=True, eq=False)
class Problem:
    """The posterior. A state is a position, then the laws' own parameters.

    A position is the free log scales, then coordinates whose prior is standard normal, times any restraint. The
    equations read values: origin + position @ basis, and then what the program derives from those.
    """

    cuts: Integers  # where the blocks of rows start, then their end
    state_size: int
    origin: Floats
    basis: Floats
    program: tuple[Instruction, ...]
    scale_priors: tuple[ScalePrior, ...]
    funnels: tuple[Funnel, ...]
    spread_records: dict[int, int]  # by law: where its spread's mean square is among the laws' own parameters
    laws: tuple[LawPlan, ...]
    variables: tuple[VariablePlan, ...]
    equations: tuple[EquationPlan, ...]
    restraint: Restraint | None = None
    repeats: Floats | None = None  # by block, how many times its rows count
    direct_slots: tuple[int, ...] = ()  # of the values that are neither constants nor derived

    @property
    def rows(self) -> int:
        return int(self.cuts[-1])

    @property
    def dimension(self) -> int:
        return len(self.basis)

    @property
    def is_flexible(self) -> bool:
        return any(law.kind != "gaussian" for law in self.laws)

    @cached_property
    def free_slots(self) -> frozenset[int]:
        """Of the values that depend on the position."""
        return frozenset([*np.flatnonzero(self.basis.any(0)).tolist(), *(step[1] for step in self.program)])

    @cached_property
    def bent(self) -> frozenset[int]:
        return bent_in(self.equations)

    @cached_property
    def tied(self) -> frozenset[int]:
        """The variables that are a predictor, or are in one that is a variable."""
        lines = ((each, term.variable) for each in self.equations for term in each.terms if not term.curve)
        return frozenset().union(*(each.involved for each, k in lines if self.variables[k].is_predictor))

    def solvable_for(self, variable: int, *without: int) -> list[int]:
        """The equations that are linear in it, with additive noise, and that lack those other variables."""
        return [
            number
            for number, equation in enumerate(self.equations)
            if variable in equation.variables
            and equation.involved.isdisjoint(without)
            and equation.anchors is None
            and not any(term.curve for term in equation.terms)
            and not any(variable in each.variables for each in equation.functions)
        ]

    def error_of(self, reading: int) -> int:
        """The equation that sets an unknown reading against its true value. Later ones can be linked to it."""
        return next(j for j, each in enumerate(self.equations) if each.involved > {reading})

    def readings_of(self, variable: int) -> tuple[int, ...]:
        """The unknown ones whose errors change with it."""
        readings = (k for k, each in enumerate(self.variables) if each.is_reading)
        return tuple(k for k in readings if variable in self.equations[self.error_of(k)].variables)

    def first_rows(self, variable: int) -> Integers:
        """By row, the first with the same value of the variable."""
        behind = self.variables[variable].behind
        return np.arange(self.rows) - (0 if behind is None else behind)

    def starting_values(self) -> Floats:
        return np.array([variable.start for variable in self.variables]).reshape(-1, self.rows)

    def coordinate(self, scale: int) -> int:
        """Where the log scale in that slot is in the position, or -1 if it is not free."""
        return int(next(iter(np.flatnonzero(self.basis[:, scale])), -1))

    def take(self, first_block: int, blocks: int) -> Problem:
        """What the true values of some rows depend on, given the parameters."""
        cuts = self.cuts[first_block : first_block + blocks + 1]
        linked = replace(self, equations=tuple(equation for equation in self.equations if equation.involved))
        return linked.of_rows(slice(cuts[0], cuts[-1]), cuts - cuts[0])

    def of_rows(self, rows: slice | Integers, cuts: Integers) -> Problem:
        """The laws keep their counts."""
        parts = {name: _take(getattr(self, name), rows) for name in ("equations", "variables", "laws")}
        return replace(self, cuts=cuts, **parts)

    def counting(self, equations: range, rows: Floats) -> Problem:
        """With those equations, each the only one under its law, seen in these rows alone."""
        plans, laws = list(self.equations), list(self.laws)
        for number in equations:
            plan = plans[number] = replace(plans[number], weight=plans[number].weight * rows)
            if plan.law >= 0 and laws[plan.law].count:
                laws[plan.law] = replace(laws[plan.law], count=float(plan.weight.sum()))
        return replace(self, equations=tuple(plans), laws=tuple(laws))


def bent_in(equations: Iterable[EquationPlan]) -> frozenset[int]:
    """The variables that some predictor has a function of."""
    return frozenset(k for equation in equations for each in equation.functions for k in each.variables)


def _take(part: Any, rows: slice | Integers) -> Any:
    if isinstance(part, np.ndarray):
        return np.array(part[..., rows], order="C")
    if isinstance(part, tuple):
        return tuple(_take(each, rows) for each in part)
    if isinstance(part, EquationPlan | VariablePlan | TermPlan | FunctionPlan | Step | UrnPlan):
        return replace(part, **{each.name: _take(getattr(part, each.name), rows) for each in fields(part)})
    return part


@dataclass(frozen=True, eq=False)
class CovariancePlan:
    """An inverse-Wishart prior on the responses' residuals; see moves/conjugate.pxi."""

    df: float
    scale: Floats
    count: float
    equations: tuple[int, ...]
    loadings: Integers  # slots, by response and earlier response
    scales: tuple[int, ...]  # coordinates
    first_loading: int  # likewise


@dataclass(frozen=True, eq=False)
class MovePlan:
    kind: str
    every: int = 1
    focus: tuple[int, ...] = ()  # variables
    law: int = -1
    laws: tuple[int, ...] = ()
    summed: tuple[int, ...] = ()  # laws
    coordinate: int = -1
    coordinates: range = range(0)
    prior: ScalePrior | None = None
    covariance: CovariancePlan | None = None
    lifts: Floats | None = None
    axes: Floats | None = None
    log_knees: Floats | None = None
