"""Which measured variables have correlated errors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from mismeasure.describe.laws import Gaussian
from mismeasure.describe.measurement import Berkson, Known, Measurement, Replicates, SpreadPrior
from mismeasure.errors import ModelError, did_you_mean, first_few

Pair = tuple[str, str]
Measured = Mapping[str, Measurement]  # in structural order


@dataclass(frozen=True)
class ErrorGroup:
    """Two or more variables whose errors are linked, directly or through each other."""

    names: tuple[str, ...]  # in structural order
    learned: bool  # whether all its correlations are learned; otherwise all are given


@dataclass(frozen=True)
class GivenLink:
    """One entry of `error_corr` or `error_cov`."""

    value: str | float  # a column or a number
    is_covariance: bool


def given_links(
    measured: Measured, error_corr: Mapping[Pair, str | float], error_cov: Mapping[Pair, str | float]
) -> dict[Pair, GivenLink]:
    """The checked entries, each pair in structural order."""
    order, links = list(measured), {}
    for option, entries in {"error_corr": error_corr, "error_cov": error_cov}.items():
        for pair, value in entries.items():
            for name in pair:
                if name not in measured:
                    raise ModelError(f"{option} names {name!r}, which is not measured.{did_you_mean(name, order)}")
            first, second = sorted(pair, key=order.index)
            link = GivenLink(value, option == "error_cov")
            if first == second:
                raise ModelError(f"{option}[{pair!r}] must name two different variables.")
            if (first, second) in links:
                raise ModelError(f"The link between the errors of {first!r} and {second!r} is given twice.")
            if obstacle := _obstacle(measured[first], measured[second], link):
                raise ModelError(f"{option}[{pair!r}] is not supported: {obstacle}.")
            links[first, second] = link
    return links


def error_groups(measured: Measured, links: Mapping[Pair, GivenLink]) -> tuple[ErrorGroup, ...]:
    """Replicates from the same occasions are linked unless told otherwise: their errors rarely are independent."""
    learned = [
        (first, second)
        for first, second in combinations(measured, 2)
        if (first, second) not in links and _share_occasions(measured[first], measured[second])
    ]
    connected = {name: {name} for name in measured}
    for first, second in (*learned, *(pair for pair, link in links.items() if link.value != 0)):
        joined = connected[first] | connected[second]
        connected.update(dict.fromkeys(joined, joined))
    groups = []
    for names in dict.fromkeys(tuple(name for name in measured if name in each) for each in connected.values()):
        pairs = list(combinations(names, 2))
        left_out = [pair for pair in pairs if pair in learned]
        if left_out and any(pair in links for pair in pairs):
            raise ModelError(
                f"The errors of {first_few(names)} are linked, and their correlations must be all given or all "
                f"learned. Add {first_few(left_out)} to error_corr, or remove the others."
            )
        if pairs:
            groups.append(ErrorGroup(names, learned=bool(left_out)))
    return tuple(groups)


def _share_occasions(first: Measurement, second: Measurement) -> bool:
    are_replicates = isinstance(first, Replicates) and isinstance(second, Replicates)
    return are_replicates and len(first.columns) == len(second.columns) and first.by == second.by


def _obstacle(first: Measurement, second: Measurement, link: GivenLink) -> str | None:
    if first.by != second.by:
        return f"linked variables need the same by, not {first.by!r} and {second.by!r}"
    if _share_occasions(first, second):
        if link.is_covariance:
            return "the error sds of Replicates are unknown, so give error_corr"
        if link.value != 0 and not all(isinstance(each.error, Gaussian | None) for each in (first, second)):
            return "a given correlation needs Gaussian() errors"
        return None
    for each in (first, second):
        if not isinstance(each, Known | Berkson):
            return "a link joins two of Known and Berkson, or two Replicates with equally many columns"
        if isinstance(each.sd, tuple):
            return "unequal error bars have no correlation"
        if isinstance(each, Berkson) and each.classical_sd is not None:
            return "a Berkson variable with classical_sd has two errors"
        if link.is_covariance and isinstance(each.sd, SpreadPrior):
            return "a covariance needs known sds, so give error_corr"
    return None
