"""What each kind of measurement says: a reading's error, as a form in the true value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mismeasure.arrays import Floats
from mismeasure.bind.dataset import Design, Readings
from mismeasure.bind.expression import Node
from mismeasure.describe.laws import Gaussian, Law
from mismeasure.describe.measurement import Berkson, Known, Measurement, Proxy, Replicates, SpreadPrior
from mismeasure.errors import DataError
from mismeasure.plan.features import Features
from mismeasure.plan.forms import Form
from mismeasure.plan.laws import Noise
from mismeasure.plan.layout import Layout
from mismeasure.plan.occasions import Occasions
from mismeasure.plan.predictor import Regressors, Target
from mismeasure.plan.scale_priors import scale_prior, typical_scale
from mismeasure.plan.scaling import Scaling, grid_step, rough_sd, tame
from mismeasure.plan.smooths import Smooth
from mismeasure.plan.spreads import add_spline_spread, spread_form
from mismeasure.plan.true_value import Feature, TrueValue


@dataclass(frozen=True, eq=False)
class Error:
    """One variable's errors. On each occasion, signal - reading + error = 0, in scaled units."""

    true_value: TrueValue
    signals: list[Form]  # by occasion
    readings: Floats  # (occasion, row); NaN where there is none
    law: Law | None  # None where the sds are known
    noise: Noise
    sds: Floats | None = None  # (2, row): the known sds below and above
    limit: Floats | None = None  # by row: the side on which the reading is censored, or 0
    occasions: Occasions | None = None
    spread: Smooth | None = None  # its log, in the true value
    shifts: Sequence[Form] = ()  # of replicates
    calibration: tuple[Regressors, Scaling] | None = None  # of a proxy: its line, and its own units

    def without_rows(self) -> Error:
        """What the errors of other rows have in common with it."""
        noise = replace(self.noise, rough=None)
        return replace(self, signals=[], readings=np.empty(0), noise=noise, sds=None, limit=None, occasions=None)

    @property
    def present(self) -> Floats:
        return np.isfinite(self.readings)

    @property
    def log_spread(self) -> Form | None:
        return spread_form(self.spread, self.true_value) if self.spread else None

    @property
    def resolution(self) -> float:
        return self.occasions.resolution if self.occasions else 0.0

    @property
    def variance_of_mean(self) -> float:
        """Roughly, of a typical unit's mean error."""
        counts = np.bincount(self.true_value.first, self.present.sum(0))
        if not counts.any():
            return 0.0
        sd = self.noise.guess if self.sds is None else np.median(self.sds[0, self.present[0]])
        return float(sd**2 * np.mean(1 / counts[counts > 0]))


def measurement_errors(
    layout: Layout, measurement: Measurement, readings: Readings, true_value: TrueValue, fitted: Error | None = None
) -> tuple[list[Error], Form]:
    """Also returns the form of what has the population: the true value, or a Berkson variable's assigned value.

    For rows other than those of a fit, `fitted` gives the parameters.
    """
    is_log = measurement.error_scale == "log"
    signal = true_value.feature(math.e if is_log else None)
    values = np.log(readings.values.T) if is_log else readings.values.T
    scaled = np.ascontiguousarray(signal.scaling.apply(values))
    exact = signal.scaling.apply(np.log(true_value.exact) if is_log else true_value.exact)
    match measurement:
        case Replicates() if fitted:
            signals = [signal.form + shift for shift in fitted.shifts]
            return [replace(fitted, true_value=true_value, signals=signals, readings=scaled)], true_value.form
        case Proxy() if fitted and fitted.calibration:
            (line, scaling), (design, label) = fitted.calibration, calibration_line(measurement, true_value)
            signals, scaled = [line.predictor_in(design, Features({}), label, [signal])], scaling.apply(values)
            return [replace(fitted, true_value=true_value, signals=signals, readings=scaled)], true_value.form
        case Replicates():
            occasions = Occasions(layout, measurement, scaled, true_value.first, exact, signal.scaling.unit)
            noise = _learned_noise(true_value, signal.scaling.unit, scaled, occasions.distances, occasions.resolution)
            signals = [signal.form + shift for shift in occasions.shifts]
            error = Error(
                true_value, signals, scaled, measurement.error, noise, occasions=occasions, shifts=occasions.shifts
            )
            if measurement.variance == "spline":
                spread = add_spline_spread(layout, true_value, *occasions.scatter, occasions.spread_reach)
                error = replace(error, spread=spread)
            return [error], true_value.form
        case Proxy():
            return [_proxy(layout, measurement, true_value, signal, values[0], exact)], true_value.form
        case Known():
            error = _barred(true_value, signal, scaled, measurement.sd, readings.sd, "error_")
            if error.sds is not None:  # a limit with no error bar bounds the true value instead
                scaled[0, error.sds[0] == 0] = np.nan
                error.sds[error.sds == 0] = 1
            limit = np.where(error.present[0], readings.limit, 0.0)
            return [replace(error, limit=limit if limit.any() else None)], true_value.form
    return _berkson(layout, measurement, readings, true_value, signal, scaled)


def _learned_noise(true_value: TrueValue, unit: float, readings: Floats, rough: Floats, step: float) -> Noise:
    count, sd = int(np.isfinite(readings).sum()), max(rough_sd(rough), 1e-12)
    # Rounding adds step^2 / 12. Atoms narrower than half a step could still trace the grid, so go that far if they fit.
    least_sd = min(max(0.7 * sd, step / math.sqrt(12)), step / 2)
    wider = np.sqrt(2) * rough  # distances from a mean of two show a wild error at half its size
    return Noise(true_value.name, "error_", unit, count, sd, count, max(1, sd), least_sd, rough=wider)


def _proxy(
    layout: Layout, measurement: Proxy, true_value: TrueValue, signal: Feature, values: Floats, exact: Floats
) -> Error:
    scaling = Scaling.of(tame(values[np.isfinite(values)]))
    scaled, both = scaling.apply(values), np.isfinite(values) & np.isfinite(exact)
    design, label = calibration_line(measurement, true_value)
    signal = replace(signal, proxy=np.where(np.isfinite(exact), exact, signal.proxy))
    target = Target(scaling, np.nan_to_num(scaled), both)
    line = Regressors(design, Features({}), [signal])
    form, residuals = line.add_predictor(layout, target, label)
    if (sd := rough_sd(residuals[both])) < 1e-9:
        raise DataError(
            f"this is an exact function of {measurement.truth!r}, so it shows no error.", measurement.column
        )
    step = min(grid_step(scaled[np.isfinite(scaled)]), 2 * sd)
    noise = _learned_noise(true_value, scaling.unit, scaled, residuals[both], step)
    return Error(true_value, [form], scaled[None], measurement.error, noise, calibration=(line, scaling))


def calibration_line(measurement: Proxy, true_value: TrueValue) -> tuple[Design, str]:
    """The design of a proxy's calibration, and what its coefficients' names start with."""
    name, column = true_value.name, measurement.column
    if measurement.error_scale:
        name, column = f"log({name})", f"log({column})"
    ones = np.ones((len(true_value.first), 1))
    return Design(("Intercept", name), {name: Node("variable", value=name)}, ones, ()), f"{column} ~ "


def _barred(
    true_value: TrueValue, signal: Feature, readings: Floats, given: object, sds: Floats | None, role: str
) -> Error:
    """A normal error whose sd is known by row, or has the prior `given`."""
    unit = signal.scaling.unit
    noise = Noise(true_value.name, role, unit, int(np.isfinite(readings).sum()), 0.3, 0)
    if not isinstance(given, SpreadPrior):
        assert sds is not None
        return Error(true_value, [signal.form], readings, None, noise, np.tile(sds.T / unit, (3 - sds.ndim, 1)))
    prior = scale_prior(noise.name("sd"), given, unit)
    noise = replace(noise, guess=min(typical_scale(prior), 0.7), given=(prior, repr(given)))
    return Error(true_value, [signal.form], readings, Gaussian(), noise)


def _berkson(
    layout: Layout, measurement: Berkson, readings: Readings, true_value: TrueValue, signal: Feature, scaled: Floats
) -> tuple[list[Error], Form]:
    """The error is true value - assigned value: the assigned value is the signal, and the true value takes the place of
    the reading.
    """
    errors, assigned = [], Form.of(column=np.nan_to_num(true_value.of_unit(scaled[0])))
    if measurement.classical_sd is not None:
        assigned = Form.of(variable=layout.add_variable(layout.variables[true_value.number]))
        reading = replace(signal, form=assigned)
        errors.append(
            _barred(true_value, reading, scaled, measurement.classical_sd, readings.classical_sd, "classical_")
        )
    zeros = np.where(true_value.leads, 0, np.nan)[None]
    difference = replace(signal, form=assigned - signal.form)
    errors.insert(0, _barred(true_value, difference, zeros, measurement.sd, readings.sd, "error_"))
    return errors, assigned
