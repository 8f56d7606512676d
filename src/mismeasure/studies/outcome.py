"""The result of a study."""

from __future__ import annotations

import os

import numpy as np
import pandas as pd

from mismeasure.arrays import Floats
from mismeasure.errors import DataError
from mismeasure.results.words import counted
from mismeasure.studies.checkpoint import Checkpoint
from mismeasure.studies.replicate import QUANTITIES, method_seed
from mismeasure.studies.tally import Tally

UNLABELLED = ""  # the label of a model that was given alone
MEASURES = ("bias", "rmse", "coverage", "width")


class Study:
    """Each replicate's estimates, and how they compare with the truth. `study` makes one; print it for an overview."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally

    @classmethod
    def from_checkpoint(cls, path: str | os.PathLike[str]) -> Study:
        """The replicates that a checkpoint holds, even while its study runs. Nothing is fitted or written."""
        checkpoint = Checkpoint(path)
        if not checkpoint.identity:
            raise DataError(f"There is no study in {checkpoint.path}.")
        tally = Tally(checkpoint.identity, 1 + max((each["replicate"] for each in checkpoint.records()), default=-1))
        for record in checkpoint.records():
            tally.add(record)
        return cls(tally)

    @property
    def replications(self) -> int:
        return int(self._tally.done.sum())

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for each estimate: replicate, method, naive, seed, parameter, mean, sd, lower, upper, converged."""
        tally = self._tally
        *fits, parameters = places = np.nonzero(~np.isnan(tally.values[..., 0]))
        table = self._fits(*fits).assign(parameter=np.array(list(tally.truth))[parameters])
        table[QUANTITIES] = tally.values[places]
        return table.assign(converged=~tally.unconverged[tuple(fits)])

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each fit that gave no estimates: replicate, method, naive, seed, error."""
        places = np.nonzero(self._tally.errors)
        return self._fits(*places).assign(error=self._tally.errors[places])

    def summary(self) -> pd.DataFrame:
        """By parameter, or by method and parameter: bias, rmse, coverage and width, each with its `_mcse`.

        `count` estimates are behind the first two, and `intervals` behind the others. Of the fits, `failed` gave no
        estimates, and `unconverged` are included all the same. Columns that start with `naive_` are the naive fits'.
        """
        table = self._measures(is_naive=False)
        table.insert(0, "truth", np.tile(list(self._tally.truth.values()), len(self._tally.labels)))
        if (naive := self._measures(is_naive=True))[["count", "failed"]].any(axis=None):
            table = table.join(naive.add_prefix("naive_"))
        return table.droplevel("method") if self._tally.labels == [UNLABELLED] else table

    def _measures(self, is_naive: bool) -> pd.DataFrame:
        tally, which = self._tally, int(is_naive)
        truth = np.array(list(tally.truth.values()))
        estimate, _, lower, upper = np.moveaxis(tally.values[:, :, which], -1, 0)
        with np.errstate(all="ignore"):  # what has too few estimates is NaN
            bias, bias_mcse, count = _mean(estimate - truth)
            mse, mse_mcse, _ = _mean((estimate - truth) ** 2)
            coverage, _, intervals = _mean(np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper)))
            width, width_mcse, _ = _mean(upper - lower)
            columns = {
                "bias": bias,
                "bias_mcse": bias_mcse,
                "rmse": np.sqrt(mse),
                "rmse_mcse": np.where(mse > 0, mse_mcse / (2 * np.sqrt(mse)), mse_mcse),  # by the delta method
                "coverage": coverage,
                "coverage_mcse": np.sqrt(coverage * (1 - coverage) / intervals),
                "width": width,
                "width_mcse": width_mcse,
                "count": count,
                "intervals": intervals,
                "failed": tally.errors[:, :, which].astype(bool).sum(0).repeat(len(truth)),
                "unconverged": tally.unconverged[:, :, which].sum(0).repeat(len(truth)),
            }
        index = pd.MultiIndex.from_product([tally.labels, list(tally.truth)], names=["method", "parameter"])
        return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index)

    def _fits(self, numbers: Floats, methods: Floats, are_naive: Floats) -> pd.DataFrame:
        distinct, which = np.unique(numbers, return_inverse=True)
        seeds = np.array([method_seed(self._tally.seed, int(number)) for number in distinct], dtype=np.int64)
        labels = np.array(self._tally.labels)[methods]
        return pd.DataFrame({"replicate": numbers, "method": labels, "naive": are_naive == 1, "seed": seeds[which]})

    def __str__(self) -> str:
        parts = [
            f"{counted(self.replications, 'data set')}, from seed {self._tally.seed}. In brackets: Monte Carlo errors."
        ]
        tables = [self._measures(is_naive) for is_naive in (False, True)]
        for method, label in enumerate(self._tally.labels):
            for is_naive, table in enumerate(tables):
                rows = table.loc[[label]].droplevel("method")
                if not is_naive or rows[["count", "failed"]].any(axis=None):
                    title = ", ".join(filter(None, [label, "naive" * is_naive])) or "model"
                    parts.append(self._block(title, rows, self._tally.errors[:, method, is_naive]))
        return "\n\n".join(parts)

    def _block(self, title: str, rows: pd.DataFrame, errors: Floats) -> str:
        lines = [f"{title}: {rows['failed'].max():,} failed; {rows['unconverged'].max():,} did not converge"]
        if len(rows := rows[rows["count"] > 0]):
            cells = {
                name: [f"{a:.3g} ({b:.2g})".replace("nan (nan)", "") for a, b in rows[[name, f"{name}_mcse"]].values]
                for name in MEASURES
            }
            truth = [self._tally.truth[name] for name in rows.index]
            table = pd.DataFrame({"truth": truth, **cells, "count": rows["count"]}, rows.index)
            lines.append(table.to_string(index_names=False))
        causes = pd.Series(errors).value_counts()
        lines += [f"{count:,} failed with {cause}" for cause, count in causes.head(3).items()]
        return "\n".join(lines + ["The other causes are in .failures."] * (len(causes) > 3))

    def __repr__(self) -> str:
        return str(self)


def _mean(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Over the replicates that have a value: the mean, its standard error and their number."""
    count = (~np.isnan(values)).sum(0)
    mean = np.nansum(values, 0) / count
    error = np.sqrt(np.nansum((values - mean) ** 2, 0) / (count - 1) / count)
    return mean, np.where(np.isfinite(mean), error, np.nan), count
