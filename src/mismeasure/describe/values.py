"""What the immutable parts of a model share: argument checks, a short repr and a read-only mapping."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from mismeasure.errors import ModelError

Key = TypeVar("Key")
Item = TypeVar("Item")


def is_number(value: object) -> bool:
    """Finite, and not a boolean."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


@dataclass(frozen=True, repr=False)
class Value:
    """Base of frozen dataclasses that check their own fields and print as the call that makes them."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._arguments())})"

    def _arguments(self) -> list[str]:
        return [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if getattr(self, field.name)
            != (field.default if field.default_factory is MISSING else field.default_factory())
        ]

    def _store(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            given = getattr(self, name)
            shown = f"the class {given.__name__} (add parentheses)" if isinstance(given, type) else repr(given)
            raise ModelError(f"{type(self).__name__}: {name} must be {expected}, not {shown}.")

    def _require_number(self, name: str, above: float = -math.inf) -> None:
        value: Any = getattr(self, name)
        holds = is_number(value) and value > above
        self._require(name, holds, "a finite number" + ("" if math.isinf(above) else f" above {above:g}"))
        self._store(name, float(value))

    def _require_count(self, name: str, least: int, most: int) -> None:
        value: Any = getattr(self, name)
        holds = isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most
        self._require(name, holds, f"an integer from {least} to {most}")
        self._store(name, int(value))

    def _require_choice(self, name: str, choices: Collection[object], context: str = "") -> None:
        value = getattr(self, name)
        holds = any(isinstance(value, type(choice)) and value == choice for choice in choices)  # 1 is not True
        self._require(name, holds, " or ".join(map(repr, choices)) + context)


class FrozenMapping(Mapping[Key, Item]):
    """A read-only copy of a mapping. Unlike `types.MappingProxyType`, it pickles and hashes."""

    def __init__(self, items: Mapping[Key, Item]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: Key) -> Item:
        return self._items[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)
