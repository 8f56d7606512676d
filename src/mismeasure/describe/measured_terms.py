"""The ways in which a measured variable may be the response: bare, or inside a logarithm."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from mismeasure.describe.factors import Factor
from mismeasure.errors import ModelError


@dataclass(frozen=True)
class MeasuredTerm:
    """A response that is a function of one true value."""

    variable: str
    log_base: float | None  # None for the true value itself


def measured_terms(responses: Iterable[Factor], measured: Collection[str]) -> dict[str, MeasuredTerm]:
    """By name, the responses that involve a measured variable."""
    found = {}
    for response in responses:
        if inside := [column for column in response.columns if column in measured]:
            if not (response.is_column or response.log_base):
                raise ModelError(
                    f"The response {response} is not supported: the measured variable {inside[0]!r} can only stand "
                    "alone there, or alone inside log(), log10() or log2()."
                )
            found[response.name] = MeasuredTerm(inside[0], response.log_base)
    return found
