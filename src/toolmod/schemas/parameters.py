"""Look parameters up by their dotted names."""

from collections import deque
from typing import Any

from toolmod.schemas.walk import (
    ALWAYS,
    UNIONS,
    Schema,
    clone,
    declared,
    declared_at,
    mapping,
    members,
    sequence,
    target,
)

_MAX_NESTED_NAMES = 10_000


def locate(schema: Schema, name: str) -> tuple[str, ...] | None:
    """Split a dotted name into the properties that lead to it, or return `None`."""
    pending: list[tuple[tuple[str, ...], list[Any], str]] = [((), [schema], name)]
    while pending:
        path, nodes, rest = pending.pop()
        properties = declared(members(schema, nodes))
        if rest in properties:
            return (*path, rest)
        for dot, character in enumerate(rest):
            if character == "." and (head := rest[:dot]) in properties:
                pending.append(((*path, head), properties[head], rest[dot + 1 :]))
    return None


def has_parameter(schema: Schema, name: str) -> bool:
    """Whether the schema, or any of its alternatives, declares the parameter."""
    return name in mapping(schema, "properties") or locate(schema, name) is not None


def parameter_names(schema: Schema) -> list[str]:
    """Return the dotted name of every parameter, shallowest first.

    A recursive definition is entered once on each path. Shared definitions can multiply names
    without bound, so no further object is entered once there are 10,000.
    """
    names: dict[str, None] = {}
    pending: deque[tuple[str, list[Any], frozenset[int]]] = deque([("", [schema], frozenset())])
    while pending and len(names) < _MAX_NESTED_NAMES:
        prefix, nodes, above = pending.popleft()
        parts = [part for part in members(schema, nodes) if id(part) not in above]
        above = above.union(map(id, parts))
        for name, children in declared(parts).items():
            names[f"{prefix}{name}"] = None
            pending.append((f"{prefix}{name}.", children, above))
    return list(names)


def get_parameter(schema: Schema, name: str) -> Schema | None:
    """Return a copy of the parameter's schema with `$ref` and `allOf` folded in, or `None`.

    It is for reading: where two parts give one keyword, the outer part's value is shown. A
    parameter that alternatives declare differently comes back as an `anyOf`.
    """
    path = locate(schema, name)
    if path is None:
        return None
    certain, possible = declared_at(schema, path, ALWAYS), declared_at(schema, path)
    views: list[Schema] = []
    for nodes in [certain] if certain else [[node] for node in possible]:
        view = _fold(schema, nodes)
        for keyword in UNIONS:
            if branches := sequence(view, keyword):
                view[keyword] = [_fold(schema, [branch]) for branch in branches]
        if view not in views:
            views.append(view)
    return views[0] if len(views) == 1 else {"anyOf": views}


def _fold(root: Schema, nodes: list[Any]) -> Schema:
    view: Schema = {"not": {}} if False in nodes else {}
    for part in members(root, nodes, ALWAYS):
        for keyword, value in clone(part).items():
            if keyword == "allOf" or (keyword == "$ref" and target(root, part) is not None):
                continue
            if keyword == "properties" and isinstance(value, dict):
                view[keyword] = {**mapping(view, keyword), **value, **mapping(view, keyword)}
            elif keyword == "required" and isinstance(value, list):
                earlier = sequence(view, keyword)
                view[keyword] = earlier + [name for name in value if name not in earlier]
            else:
                view.setdefault(keyword, value)
    return view


def set_argument(
    arguments: dict[str, Any],
    name: str,
    value: Any,
    schema: Schema | None = None,
    *,
    overwrite: bool = True,
) -> None:
    """Set an argument in place, creating the objects above it where they are absent or null.

    `schema` says which dots belong to a property's own name; without it every dot splits. With
    `overwrite=False`, whatever is already there stays, even a null. Otherwise a parent that holds
    something other than an object is a `TypeError`.
    """
    key = name
    if "." in name:
        *parents, key = (schema and locate(schema, name)) or name.split(".")
        for parent in parents:
            if arguments.get(parent) is None:
                arguments[parent] = {}
            elif not isinstance(arguments[parent], dict):
                if not overwrite:
                    return
                raise TypeError(f"Can't set the argument {name!r}: {parent!r} is not an object.")
            arguments = arguments[parent]
    if overwrite or key not in arguments:
        arguments[key] = value
