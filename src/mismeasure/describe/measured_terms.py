"""The ways in which a measured variable may stand in a formula: bare, or inside a logarithm."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from mismeasure.describe.factors import Factor
from mismeasure.describe.formula import Term, term_name
from mismeasure.errors import ModelError


@dataclass(frozen=True)
class MeasuredTerm:
    """A term or a response that is a function of one true value."""

    variable: str
    log_base: float | None  # None for the true value itself


def measured_factors(terms: Iterable[Term], measured: Collection[str]) -> list[Factor]:
    """The terms that involve a measured variable. Each is one factor, whose only column is that variable."""
    found = []
    for term in terms:
        inside = [column for factor in term for column in factor.columns if column in measured]
        if not inside:
            continue
        if len(term) > 1 or not (term[0].is_column or term[0].log_base):
            raise ModelError(
                f"The term {term_name(term)} is not supported: the measured variable {inside[0]!r} can only stand "
                "alone, or alone inside log(), log10() or log2()."
            )
        found.append(term[0])
    return found
