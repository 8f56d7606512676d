"""A law's parameters and their default priors."""

from __future__ import annotations

import math
from dataclasses import dataclass

from mismeasure.describe.laws import DP, Gaussian, Law, Mixture, StudentT
from mismeasure.plan.layout import Layout, scale_prior
from mismeasure.plan.parameters import MixtureSd, OwnParameter
from mismeasure.plan.problem import LawPlan, MixturePlan, ScalePrior, StudentTPlan

TRUNCATION = 10
CONCENTRATION = ScalePrior("gamma", 2, 4)
WIDTH = ScalePrior("log_normal", 0, 0.6)  # of an atom, relative to the law's size
EXCESS_DF = ScalePrior("gamma", 2, 0.1)
THINNEST = 1e-3  # of the law's rough sd: without a floor, tied values would give an atom infinite density


@dataclass(frozen=True)
class Noise:
    """What is known of a law before fitting. Sizes are in scaled units."""

    subject: str  # the variable that it belongs to
    is_error: bool
    unit: float
    count: int
    guess: float  # its sd, roughly
    information: float  # on its log sd, roughly
    reach: float = 1.0  # the scale of the prior on its size
    least_sd: float = 0.0  # of an atom, where the data are rounded

    def name(self, quantity: str) -> str:
        return f"{'error_' if self.is_error else ''}{quantity}({self.subject})"

    @property
    def size_prior(self) -> tuple[ScalePrior, str]:
        return ScalePrior("half_t", 3, self.reach), f"HalfT(df=3, scale={self.reach * self.unit:.3g})"


def add_law(layout: Layout, law: Law, noise: Noise) -> int:
    """Returns the law's number."""
    plan: LawPlan
    match law:
        case Gaussian():
            plan = LawPlan(_add_sd(layout, noise), noise.count)
        case StudentT():
            plan = _student_t(layout, law, noise)
        case _:
            plan = _mixture(layout, law, noise)
    layout.laws.append(plan)
    return len(layout.laws) - 1


def _add_sd(layout: Layout, noise: Noise) -> int:
    return layout.add_reported_scale(noise.name("sd"), noise.size_prior, noise.guess, noise.information, noise.unit)


def _student_t(layout: Layout, law: StudentT, noise: Noise) -> StudentTPlan:
    scale, df = _add_sd(layout, noise), layout.add_own(1)
    if law.df is not None:
        return StudentTPlan(scale, noise.count, df, ScalePrior("fixed", law.df - 2))
    words = f"2 + Gamma(shape={EXCESS_DF.a}, rate={EXCESS_DF.b})"
    layout.add_derived(OwnParameter(noise.name("df"), words, False, df), "fix it with StudentT(df=...)")
    return StudentTPlan(scale, noise.count, df, EXCESS_DF)


def _mixture(layout: Layout, law: Mixture | DP, noise: Noise) -> MixturePlan:
    atoms = law.k if isinstance(law, Mixture) else law.truncation or TRUNCATION
    if isinstance(law, Mixture):
        concentration, weights = ScalePrior("fixed", 1), "uniform weights"
    elif law.concentration is None:
        concentration, weights = CONCENTRATION, f"concentration Gamma(shape={CONCENTRATION.a}, rate={CONCENTRATION.b})"
    else:
        concentration, weights = ScalePrior("fixed", law.concentration), f"concentration {law.concentration:g}"
    # Atoms are measured in the law's size. That is learned, unless a prior of the user's pins the atoms' units.
    size = noise.guess * noise.unit
    learned = law.location is None and law.scale is None
    size_prior, size_words = noise.size_prior if learned else (ScalePrior("fixed", noise.guess), f"{size:.3g}")
    least_sd = max(noise.least_sd, THINNEST * noise.guess if law.scale is None else 0)
    plan = MixturePlan(
        scale=layout.add_scale(size_prior, noise.guess, noise.information),
        count=noise.count,
        atoms=atoms,
        is_process=isinstance(law, DP),
        is_error=noise.is_error,
        floor=least_sd**2,
        location_sd=1.0 if law.location is None else law.location.sd / size,
        width_prior=WIDTH if law.scale is None else scale_prior("scale", law.scale, size),
        concentration_prior=concentration,
        log_weights=layout.add_own(atoms),
        locations=layout.add_own(atoms),
        log_widths=layout.add_own(atoms),
        log_concentration=layout.add_own(1),
    )
    words = [
        f"from {atoms} atoms with {weights}",
        f"means {law.location or 'Normal(0, s)'}",
        f"sds {law.scale or f'log-normal about {math.exp(WIDTH.a):g} s'}",
    ]
    if law.location is None or law.scale is None:
        words.append(f"s {size_words}")
    if noise.least_sd > THINNEST * noise.guess:
        words.append(f"no atom's sd under {least_sd * noise.unit:.3g}, since the data are rounded")
    sd = MixtureSd(noise.name("sd"), "; ".join(words), False, plan, noise.unit)
    layout.add_derived(sd, "it is derived from the mixture's atoms, whose priors are its location and scale")
    return plan
