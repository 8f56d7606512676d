"""Shows that the tests can fail: python tests/mutate.py [WORD]

Each mutation drops one term from the engine, in a copy of the project, and its test must then fail. It needs the build
requirements installed, and takes about half a minute a mutation.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
ALONE = "tests/engine/test_invariance.py::test_move_alone"
# File, text, replacement, test.
MUTATIONS = {
    "a restraint of half the strength": (
        "priors.pxi",
        "len(plan.metric), plan.exponent",
        "len(plan.metric), plan.exponent / 2",
        f"{ALONE}[hamiltonian-restrained]",
    ),
    "sticks accepted blindly, with an intercept": (
        "moves/sticks.pxi",
        "self.posterior.proposed_density - self.posterior.density",
        "0",
        f"{ALONE}[sticks-DP errors, intercept]",
    ),
    "sticks accepted blindly, with none": (
        "moves/sticks.pxi",
        "self.posterior.proposed_density - self.posterior.density",
        "0",
        f"{ALONE}[sticks-DP errors, no intercept]",
    ),
    "atoms drawn as if uncentred": (
        "laws/mixture.pxi",
        "a[k] -= variances[k] * self.weights[k] * excess",
        "a[k] -= 0",
        f"{ALONE}[atoms-linear, all DP]",
    ),
    "swaps ignore the sticks' prior": (
        "moves/labels.pxi",
        "if accepts(stream, log_ratio)",
        "if accepts(stream, 0)",
        f"{ALONE}[swap_atoms-linear, all DP]",
    ),
    "tail weight without its prior": (
        "moves/tail_weight.pxi",
        "result + log_prior(&self.excess_prior, log(df - 2)).value",
        "result",
        f"{ALONE}[tail_weight-Student t]",
    ),
    "jumps forget the present value": (
        "moves/jump.pxi",
        "add_multiple(out, sign, term",
        "add_multiple(out, max(sign, 0), term",
        f"{ALONE}[jump-Poisson]",
    ),
    "nudges lean one way": (
        "moves/jump.pxi",
        "u[i]) * proposal[i]",
        "u[i]) * (proposal[i] + 0.3)",
        f"{ALONE}[nudge-cubic, DP]",
    ),
    "jumps carry readings past their limits": (
        "moves/jump.pxi",
        "        if self.transport.limits[j]:",
        "        if self.transport.limits[j] and j == 0:",
        f"{ALONE}[jump-curve with linked limits]",
    ),
    "true values forget the message": (
        "moves/true_values.pxi",
        "+ 0.5 * work.precision[i] *",
        "+ 0 *",
        f"{ALONE}[true_values-gamma]",
    ),
    "true values forget what a limit cuts off": (
        "transport.pxi",
        "out[i] += sign * log_normal_cdf(bound[i])",
        "out[i] += 0",
        f"{ALONE}[true_values-limits on a tight line]",
    ),
    "the lattice forgets its Jacobian": (
        "lattice.pxi",
        "jacobian[i] * exp_within(d) if",
        "exp_within(d) if",
        f"{ALONE}[fit_lattice-quadratic]",
    ),
    "reshaping forgets the Jacobian of the weights": (
        "moves/shape.pxi",
        "density = total_of(law.log_weights, law.atoms)",
        "density = 0",
        f"{ALONE}[shape-finite mixtures]",
    ),
    "a rejection does not reverse the momentum": (
        "moves/hamiltonian.pxi",
        "self.kept_momentum[j] = -self.momentum[j]",
        "self.kept_momentum[j] = self.momentum[j]",
        "tests/engine/test_invariance.py::test_kept_momentum_leaves_a_skewed_posterior_invariant",
    ),
    "a changing dispersion forgets its normalisers": (
        "equations/generalised.pxi",
        "self.family.add_normalisers(data, self.counts + block.start, out)",
        "pass",
        "tests/engine/test_invariance.py::test_whole_sweep[beta-binomial, spread]",
    ),
    "a funnel's chart forgets its Jacobian": (
        "moves/chart.pxi",
        "density += log(here.sd)",
        "density += 0",
        f"{ALONE}[hamiltonian-smooths]",
    ),
    "an ordinal's latent response ignores its atom's mean": (
        "equations/ordinal.pxi",
        "eta[i] += (given.location[i] + z",
        "eta[i] += (z",
        "tests/engine/test_invariance.py::test_whole_sweep[ordinal, sharp atoms]",
    ),
    "an ordinal's latent response ignores its spread": (
        "equations/ordinal.pxi",
        " / block.work[self.number].shrink[i]",
        "",
        "tests/engine/test_invariance.py::test_whole_sweep[ordinal, linear spread]",
    ),
    "the urn opens clusters whatever the concentration": (
        "moves/urn.pxi",
        "total + self.concentration * opening",
        "total + opening",
        "tests/comparison/test_enumeration.py::test_the_urn_is_near_enumeration_in_a_short_run",
    ),
    "summed atoms forget the weights' prior": (
        "summed.pxi",
        "density += self.law.log_weights[k] + width.value",
        "density += width.value",
        "tests/engine/test_invariance.py::test_summed_moves[summed mixture]",
    ),
    "no Jacobian, against the joint distribution": (
        "transport.pxi",
        "return sum_of_logs(jacobian, block.size)",
        "return 0",
        f"{ALONE}[hamiltonian-linear]",
    ),
    "a gamma's likelihood rises past a saturated exp": (
        "families/gamma.pxi",
        "u = min(out[i], 700.0)",
        "u = out[i]",
        "tests/engine/test_density.py::test_no_jump_goes_where_the_predictor_outgrows_a_saturated_exp",
    ),
    "a count's likelihood rises past a saturated exp": (
        "families/counts.pxi",
        "min(eta[i], 700.0)",
        "eta[i]",
        "tests/engine/test_density.py::test_no_jump_goes_where_the_predictor_outgrows_a_saturated_exp",
    ),
    "no Jacobian, against quadrature": (
        "moves/chart.pxi",
        "density -= log(flatness)",
        "density -= 0",
        "tests/fits/test_exact_answers.py::test_logistic_regression_with_gaps_and_a_shift_matches_quadrature",
    ),
}


def is_caught(copy: Path, file: str, text: str, replacement: str, test: str) -> bool:
    source = copy / "pyx" / file
    original = source.read_text()
    assert original.count(text) == 1, f"{text!r} is not in {file} exactly once"
    source.write_text(original.replace(text, replacement))
    site, build = copy / "site", copy / "build"
    if not build.exists():
        layout = [f"--prefix={site}", "-Dpython.platlibdir=.", "-Dpython.purelibdir=."]
        subprocess.run(
            ["meson", "setup", build, "-Dvector_builds=", *layout], cwd=copy, check=True, stdout=subprocess.DEVNULL
        )
    subprocess.run(["meson", "install", "--quiet", "-C", build], check=True, stdout=subprocess.DEVNULL)
    source.write_text(original)
    # Without site, an editable install cannot put the unmutated package first.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path[1:]])}
    command = [sys.executable, "-S", "-m", "pytest", "-q", "-m", "long or not long", test]
    result = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stdout + result.stderr
    return "AssertionError" in result.stdout


with tempfile.TemporaryDirectory() as folder:
    project = Path(shutil.copytree(ROOT, Path(folder) / "project", ignore=shutil.ignore_patterns(".*", "build")))
    missed = 0
    for name, mutation in MUTATIONS.items():
        if "".join(sys.argv[1:]) in name:
            caught = is_caught(project, *mutation)
            missed += not caught
            print(f"{'caught' if caught else 'MISSED'}: {name}", flush=True)
    sys.exit(missed)
