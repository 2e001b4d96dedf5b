"""Copying, comparing, reading and writing JSON values."""

import json
import marshal
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

T = TypeVar("T")

SCALARS = frozenset({str, int, float, bool, type(None)})

# marshal is the quickest walk over built-in containers. Version 2 records no shared references,
# so equal values give equal bytes, and a copy never holds the same list twice.
_UNSHARED = 2


def copy_json(value: T) -> T:
    """Copy every dict and list in `value`. Other objects are shared with the original."""
    copied: T = value if type(value) in SCALARS else _copy(value)
    return copied


def _copy(value: Any) -> Any:
    if type(value) is dict and SCALARS.issuperset(map(type, value.values())):
        return value.copy()
    try:
        return marshal.loads(marshal.dumps(value, _UNSHARED))
    except ValueError:
        if isinstance(value, dict):
            return {key: copy_json(item) for key, item in value.items()}
        return [copy_json(item) for item in value] if isinstance(value, list) else value


def fingerprint(value: Any) -> bytes:
    """Bytes that change whenever `value` does. Unlike `==`, they tell `1` from `True`."""
    try:
        return marshal.dumps(value, _UNSHARED)
    except ValueError:
        return dump_json(value).encode(errors="surrogatepass")


def to_json(value: object) -> Any:
    """A fresh JSON value, as pydantic would write `value`. Raises `ValueError` if it can't."""
    if type(value) in SCALARS and type(value) is not float:
        return value
    import pydantic_core

    try:
        return pydantic_core.to_jsonable_python(value, inf_nan_mode="null")
    except TypeError as error:  # pydantic's error for a key that JSON can't have
        raise ValueError(str(error)) from error


def dump_json(value: object) -> str:
    """JSON text for a model to read."""
    return json.dumps(value, ensure_ascii=False, default=to_json)


def parse_container(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or array that `text` holds, or `None` if it is any other text.

    An object with a repeated key counts as other text: parsing would drop a value unseen.
    """
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        value = json.loads(text, parse_constant=_refuse, object_pairs_hook=unique_members)
    except (ValueError, RecursionError):
        return None
    return cast("dict[str, Any] | list[Any]", value)


def map_strings(value: Any, function: Callable[[str], str]) -> Any:
    """A copy of `value` with `function` applied to every key and string."""
    if isinstance(value, str):
        return function(value)
    if isinstance(value, dict):
        mapped: dict[Any, Any] = {}
        for key, item in value.items():
            key = function(key) if isinstance(key, str) else key
            while key in mapped:  # two keys became one, and neither value may be lost
                key = f"{key} ({len(mapped) + 1})"
            mapped[key] = map_strings(item, function)
        return mapped
    if isinstance(value, list):
        return [map_strings(item, function) for item in value]
    return value if type(value) in SCALARS else map_strings(to_json(value), function)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, which would hide its first value."""
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("repeated key")
    return members
