"""One run of the chains as parts of a file, and back. A fit has one, and another if its naive fit was sampled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mismeasure.bind.dataset import Dataset
from mismeasure.describe.description import Description
from mismeasure.plan.parameters import States
from mismeasure.plan.planning import Plan, make_plan
from mismeasure.results.estimate import Estimate
from mismeasure.results.fit import Fit
from mismeasure.results.naive import naive_data
from mismeasure.run.diagnostics import Diagnostics
from mismeasure.run.options import Options
from mismeasure.run.sampling import Sample
from mismeasure.storage import layout
from mismeasure.storage.axes import Mismatch, carried_over, direct_basis, splines
from mismeasure.storage.groups import posterior, split_parameters
from mismeasure.storage.models import read_model, write_model
from mismeasure.storage.netcdf import Group, Variable


def write_run(fit: Fit, prefix: str = "") -> tuple[dict[str, Any], dict[str, Group]]:
    estimate = fit._estimate
    plan, sample = estimate.plan, estimate.sample
    parts = split_parameters(estimate.model, estimate.data, estimate.names)
    statistics = vars(sample.diagnostics) | {"shortfall": sample.shortfall}
    written = {
        "prefix": prefix,
        "model": write_model(fit.model),
        "resolved": write_model(estimate.model),
        "options": _write_options(estimate.options),
        "warmup": int(sample.warmup),
        "parameters": estimate.names,
        "priors": [parameter.prior for parameter in plan.parameters],
        "posterior": parts,
        "statistics": list(statistics),
        "layout": layout.describe(plan, sample.states[-1, -1]),
        "splines": splines(plan),
    }
    engine = {
        "states": Variable(("chain", "draw", "entry"), sample.states),
        "basis": Variable(("coordinate", "value"), direct_basis(plan)),
        "diagnostics": Variable(("statistic", "parameter"), np.array(list(statistics.values()))),
    }
    return written, {f"{prefix}posterior": posterior(parts, fit.draws), f"{prefix}engine": engine}


def _write_options(options: Options) -> dict[str, Any]:
    """The seed is text, since most readers of JSON would round 128 bits."""
    counts = {name: int(value) for name, value in vars(options).items() if isinstance(value, np.integer)}
    progress = None if options.progress is None else bool(options.progress)
    return vars(options) | counts | {"seed": str(options.seed), "progress": progress}


def read_run(
    written: dict[str, Any], arrays: Mapping[str, NDArray[Any]], source: Dataset, source_model: Description
) -> tuple[Description, Estimate]:
    """The user's model and the estimate. A run of another model than the table's is its naive one."""
    model = read_model(written["resolved"])
    is_naive = model != source_model
    data = naive_data(source_model, source) if is_naive else source
    plan = _with_saved_priors(make_plan(model, data), written)
    options = Options(**written["options"] | {"seed": int(written["options"]["seed"])})
    sample = _read_sample(written, arrays, plan)
    estimate = Estimate(model, data, options, plan, sample, source, source_model if is_naive else None)
    _check(written, estimate)
    return read_model(written["model"]), estimate


def _with_saved_priors(plan: Plan, written: dict[str, Any]) -> Plan:
    """Scales' priors and a restraint have no part in what a state means, so a fit keeps its own under new defaults."""
    saved, words = written["layout"]["scale_priors"], written["priors"]
    if (len(saved), len(words)) != (len(plan.problem.scale_priors), len(plan.parameters)):
        return plan  # for `_check` to refuse
    priors = tuple(map(layout.saved_prior, saved, plan.problem.scale_priors))
    parameters = tuple(replace(each, prior=str(its)) for each, its in zip(plan.parameters, words, strict=True))
    restraint = plan.problem.restraint if "restraint" in written["layout"] else None
    problem = replace(plan.problem, scale_priors=priors, restraint=restraint)
    return replace(plan, problem=problem, parameters=parameters)


def _read_sample(written: dict[str, Any], arrays: Mapping[str, NDArray[Any]], plan: Plan) -> Sample:
    """The draws and diagnostics are those that were reported: nothing is worked out again."""
    prefix, by_name = written["prefix"], dict[str, NDArray[Any]]()
    for variable, names in written["posterior"].items():
        by_name.update(zip(names, np.moveaxis(arrays[f"{prefix}posterior/{variable}"], -1, 0), strict=True))
    draws = np.array([by_name[name] for name in written["parameters"]], float)
    statistics = dict(zip(written["statistics"], arrays[f"{prefix}engine/diagnostics"], strict=True))
    diagnostics = Diagnostics(*(statistics[each.name] for each in fields(Diagnostics)))
    states = np.asarray(arrays[f"{prefix}engine/states"], float)
    if states.shape != (shape := (*draws.shape[1:], plan.state_size)):  # the engine trusts its input
        raise Mismatch(f"the states have shape {states.shape} in the file, but {shape} here")
    states = carried_over(states, arrays[f"{prefix}engine/basis"], written["splines"], plan)
    return Sample(states, draws, diagnostics, statistics["shortfall"], int(written["warmup"]))


def _check(written: dict[str, Any], estimate: Estimate) -> None:
    plan, states, draws = estimate.plan, estimate.sample.states, estimate.sample.draws
    now = {"parameters": estimate.names, "layout": layout.describe(plan, states[-1, -1])}
    for key, described in now.items():
        for difference in layout.differences(written[key], described, key):
            raise Mismatch(difference)
    last = States(plan.problem, states[:, -1])
    for parameter, reported in zip(plan.parameters, draws, strict=True):
        reach = layout.TOLERANCE * np.nanmax(np.abs(reported), initial=0)
        if not np.allclose(parameter.read(last), reported[:, -1], rtol=0, atol=reach, equal_nan=True):
            raise Mismatch(f"the states do not give the saved draws of {parameter.name!r}")
