"""Checks on what the built-ins are given, so that a mistake surfaces where it is made."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from toolmod import ConfigurationError

Names: TypeAlias = str | Iterable[str]


def names_of(names: Names, setting: str) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    several = isinstance(names, Iterable) and not isinstance(names, (str, Mapping))
    entries: tuple[Any, ...] = tuple(names) if several else (names,)
    if not all(entry and isinstance(entry, str) for entry in entries):
        raise ConfigurationError(f"{setting} must be a name or a list of names.")
    return entries


def mapping_of(values: Mapping[str, Any], setting: str) -> dict[str, Any]:
    """A mapping from names, as a dict of its own."""
    if not isinstance(values, Mapping) or not all(key and isinstance(key, str) for key in values):
        raise ConfigurationError(f"{setting} must be a mapping from names to values.")
    return dict(values)


def positive(value: object, setting: str, *, whole: bool = False) -> None:
    """Refuse anything but a finite number above zero."""
    kinds = (int,) if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not 0 < value < math.inf:
        kind = "whole number" if whole else "number"
        raise ConfigurationError(f"{setting} must be a {kind} above zero.")
