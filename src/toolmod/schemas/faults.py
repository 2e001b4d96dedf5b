"""The validator's errors, as plain values that repairs and messages can both read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """One way in which the value at `path` breaks its schema."""

    path: tuple[str | int, ...]
    value: Any
    keyword: str
    error: "ValidationError"
    branches: list[list["Fault"]]
    """For a union that no branch matched: the faults under each."""

    @property
    def detail(self) -> dict[str, Any]:
        """What the keyword asked for, as the validator reports it."""
        return self.error.kind.as_dict()

    def wanted_types(self) -> set[str]:
        """Return the types that would do, or none if the value's own type is not what is wrong."""
        if self.keyword == "type":
            return set(self.detail["types"])
        if self.branches:
            wanted = [self.types_wanted_by(branch) for branch in self.branches]
            return set().union(*wanted) if all(wanted) else set()
        if self.keyword not in ("enum", "const"):
            return set()
        kinds = {type_name(option) for option in self.options()}
        return set() if type_name(self.value) in kinds else kinds

    def types_wanted_by(self, branch: list["Fault"]) -> set[str]:
        """Return the types that one branch wants in place of the value's own."""
        return set().union(*(fault.wanted_types() for fault in branch if fault.path == self.path))

    def options(self) -> list[Any]:
        """Return the values that an `enum` or a `const` allows."""
        detail = self.detail
        return list(detail["options"]) if self.keyword == "enum" else [detail["expected_value"]]


def type_name(value: Any) -> str:
    """Return the JSON type of a value."""
    return _TYPE_NAMES.get(type(value), "number")


def read_faults(errors: Iterable["ValidationError"], arguments: dict[str, Any]) -> list[Fault]:
    """Return the faults that the validator found in `arguments`."""
    faults = []
    for error in errors:
        path: list[str | int] = []
        value: Any = arguments
        for key in error.instance_path:
            # The validator reports a key made of digits as a number.
            path.append(int(key) if isinstance(value, list) else str(key))
            value = value[path[-1]]
        kind = error.kind
        context = getattr(kind, "context", [])
        # With an empty branch, the fault is that several branches of a `oneOf` matched.
        branches = [read_faults(branch, arguments) for branch in context] if all(context) else []
        faults.append(Fault(tuple(path), value, kind.name, error, branches))
    return faults
