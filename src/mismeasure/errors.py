"""The exceptions and warnings that users see."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches


class ModelError(ValueError):
    """The model cannot be fitted as written."""


class DataError(ValueError):
    """The data cannot be used as they are.

    `column` is the column or term at fault, or None. `rows` lists the index labels of all the rows at fault, and is
    empty where no row is more to blame than another. The message shows the column and the first few rows.
    """

    def __init__(self, problem: str, column: str | None = None, rows: Iterable[Hashable] = ()) -> None:
        super().__init__(problem)
        self.column = column
        self.rows = list(rows)

    def __str__(self) -> str:
        places = [] if self.column is None else [f"column {self.column!r}"]
        if self.rows:
            places.append(f"{'row' if len(self.rows) == 1 else 'rows'} {first_few(self.rows)}")
        return f"In {', '.join(places)}: {self.args[0]}" if places else self.args[0]


class ConvergenceWarning(UserWarning):
    """The chains have not converged, so the estimates may be wrong."""


def first_few(items: Sequence[object], shown: int = 5) -> str:
    """List items in a message, however many there are."""
    text = ", ".join(map(repr, items[:shown]))
    return text if len(items) <= shown else f"{text} and {len(items) - shown:,} more"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a misspelt name; empty if nothing is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = [repr(by_lower_case[match]) for match in get_close_matches(name.lower(), by_lower_case, cutoff=0.55)]
    return f" Did you mean {' or '.join(close)}?" if close else ""
