"""An ordinal response: the category whose cut points a latent response falls between."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
from scipy import special

from mismeasure.arrays import Floats
from mismeasure.describe.description import Description
from mismeasure.errors import DataError, ModelError
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise, add_known_law
from mismeasure.plan.layout import Layout
from mismeasure.plan.parameters import Parameter, States
from mismeasure.plan.predictor import Regressors, Target
from mismeasure.plan.problem import ScalePrior
from mismeasure.plan.residual import ResidualLaw
from mismeasure.plan.scaling import Scaling
from mismeasure.plan.values import Number, exp, log

GAPS = 5.0  # the scale of the prior on the distance between neighbouring cut points, times their number
LOGISTIC_SD = 1.7  # of the normal that it is most like


@dataclass(frozen=True, eq=False)
class Cut(Parameter):
    """The engine holds the middle cut point at zero, and has an intercept. Users see cut points and no intercept."""

    number: Number
    intercept: Parameter | None = None

    def read(self, states: States) -> Floats:
        assert self.intercept is not None
        return states.of(self.number) - self.intercept.read(states)


def without_intercept(parameters: Sequence[Parameter]) -> tuple[Parameter, ...]:
    (intercept,) = (each for each in parameters if each.name == "Intercept")
    rest = (each for each in parameters if each is not intercept)
    return tuple(replace(each, intercept=intercept) if isinstance(each, Cut) else each for each in rest)


def add_ordinal(
    layout: Layout,
    model: Description,
    residual: ResidualLaw,
    levels: Sequence[str],
    categories: Floats,
    regressors: Regressors,
    offset: Floats,
    seen: Floats,
    add_spread: Callable[[], Form | None],
) -> tuple[Form, int]:
    """Returns the predictor and the law's number."""
    (name,), codes = model.response_names, np.where(seen, categories, 0).astype(int)
    if layout.prior_of("Intercept"):
        raise ModelError("An ordinal model has no 'Intercept': its cut points take that part.")
    if model.residual is not None and len(levels) < 3:
        raise DataError("two categories cannot set the scale of a latent error's law. Leave residual out.", name)
    counts = np.bincount(codes[seen])
    rough_cuts, scores = _normal_scores(counts)
    misfit = (
        np.linalg.lstsq(regressors.table[:, seen].T, scores[codes[seen]], rcond=None)[0] @ regressors.table[:, seen]
    )
    sd = LOGISTIC_SD if model.link == "logit" else 1.0
    scale = sd / math.sqrt(max(1 - misfit.var() / scores[codes[seen]].var(), 0.1))
    middle = int(np.abs(rough_cuts).argmin())
    latent, centred = scale * (scores[codes] - rough_cuts[middle]), offset - offset.mean()
    target = Target(Scaling(-float(offset.mean())), latent - centred, seen, np.full(len(seen), 0.7 / sd**2))
    form, residuals = regressors.add_predictor(layout, target)
    form += Form.of(column=centred)

    gaps, words = _add_gaps(layout, scale * np.diff(rough_cuts), counts[1:-1], model.residual is not None)
    below = [-1 * distance for distance in accumulate(reversed(gaps[:middle]))]
    cuts: list[Number] = [*reversed(below), 0.0, *accumulate(gaps[middle:])]
    for cut, pair in zip(cuts, pairwise(levels), strict=True):
        layout.add_derived(Cut(f"cut({'|'.join(pair)})", words, False, cut), "the gaps between cut points have theirs")
    count = int(seen.sum())
    # No residual is seen, so a spline density starts from a normal's.
    noise = Noise(name, "", 1, count, 1, count / 2, rough=special.ndtri((np.arange(count) + 0.5) / count))
    law = residual.add(layout, noise) if model.residual else add_known_law(layout)
    details = {"link": model.link, "anchors": latent - residuals, "cut_slots": tuple(map(layout.values.slot, cuts))}
    layout.add_additive(form, law, seen, outcome=codes.astype(float), spread=add_spread(), **details)
    return form, law


def _normal_scores(counts: Floats) -> tuple[Floats, Floats]:
    """The cut points that give a standard normal these shares, and its mean in each category."""
    cuts = special.ndtri(np.cumsum(counts)[:-1] / counts.sum())
    heights = np.pad(np.exp(-0.5 * cuts**2) / math.sqrt(2 * math.pi), 1)
    return cuts, -np.diff(heights) * counts.sum() / counts


def _add_gaps(layout: Layout, guesses: Floats, counts: Floats, sets_scale: bool) -> tuple[list[Number], str]:
    """A law of unknown size needs something else to fix the latent scale, and the sum of the gaps does."""
    reach = GAPS / max(len(guesses), 1)
    priors = [ScalePrior("half_t", 3, reach)] * len(guesses)
    words = f"the gaps between them HalfT(df=3, scale={reach:.3g})"
    if sets_scale:
        priors[counts.argmax()] = ScalePrior("fixed", guesses[counts.argmax()])
    gaps = [exp(layout.add_scale(*each)) for each in zip(priors, guesses, counts, strict=True)]
    if not sets_scale:
        return gaps, words
    stretch = float(guesses.sum()) * exp(-1 * log(sum(gaps, 0.0)))
    return [gap * stretch for gap in gaps], f"{words}, stretched to sum to {guesses.sum():.3g}, which sets the scale"
