"""What a feed's rows are. docs/guides/types.md and docs/guides/gate.md have the rules."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

CheckKind: TypeAlias = Literal["required", "min", "max", "one-of", "pattern", "unique", "max-change", "min-rows"]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """Such as "text", "integer" or "decimal(10,2)"."""
    declared: bool = True
    """A user chose the type, so it never widens by itself."""
    key_format: str = ""
    non_finite: bool = False
    """A decimal may also be NaN or infinite, and a date or a timestamp infinite."""


@dataclass(frozen=True)
class Check:
    kind: CheckKind
    columns: list[str] = field(default_factory=list)
    """One, but any number for unique and none for min-rows."""
    value: str = ""
    values: list[str] = field(default_factory=list)
    """For one-of."""


@dataclass(frozen=True)
class Schema:
    key: list[str]
    columns: list[Column]
    checks: list[Check] = field(default_factory=list)
    version: int = 0
    """From 1. It is 0 in a schema that is not a feed's yet."""
    commit: int = 0
    """That began this version."""
    ignores_index: bool = False

    def _successor(self) -> dict[str, object]:
        """Returns the request that makes this the feed's next version. The server refuses it if another has come since."""
        return {**dataclasses.asdict(self), "version": self.version and self.version + 1, "commit": 0}


@dataclass(frozen=True)
class SchemaSummary:
    """The newest version of a feed's schema."""

    version: int
    commit: int
    columns: int
    """0 if the feed has no schema any more."""
    dropped: bool = False
