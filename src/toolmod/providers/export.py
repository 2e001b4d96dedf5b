"""One tool as a provider is shown it, and the way back from the arguments that this gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from toolmod.core.json_values import dump_json, map_strings
from toolmod.core.tool_schema import ToolSchema
from toolmod.providers.names import NameRule
from toolmod.providers.portable import describe, portable, root_forms, valid_part
from toolmod.providers.strict import Dialect, Strict, make_strict
from toolmod.providers.turns import encodable
from toolmod.schemas.errors import InvalidArguments
from toolmod.schemas.facts import admits
from toolmod.schemas.names import rename, rename_keys
from toolmod.schemas.values import quoted
from toolmod.schemas.walk import Schema, declared, descendants, mapping, members, sequence, step


class Rules(NamedTuple):
    """What one provider takes. `None` is no known limit."""

    provider: str
    names: NameRule
    keys: NameRule | None = None
    most_tools: int | None = None
    dialect: Dialect | None = None


@dataclass(frozen=True, slots=True)
class Export:
    name: str
    description: str
    schema: Schema
    strict: Strict | None
    aliases: dict[str, str]
    """Each illegal parameter name, at any depth, and its alias."""

    @property
    def changes_arguments(self) -> bool:
        return bool(self.aliases or (self.strict and any(self.strict.forced.values())))

    def heading(self) -> dict[str, Any]:
        return {"name": self.name} | ({"description": self.description} if self.description else {})

    def restore(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Remove forced nulls and undo aliases, in place. Raises `InvalidArguments`."""
        root, forced = self.strict or (self.schema, {})
        own = {alias: name for name, alias in self.aliases.items()}
        pending: list[tuple[Any, list[Any]]] = [(arguments, [root])]
        for value, nodes in pending:
            parts = members(root, nodes)
            if isinstance(value, dict) and forced:
                parts = _forms_of(value, parts)
                _drop_nulls(value, parts, forced)
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, dict | list) and (inner := step(parts, key)):
                    pending.append((item, inner))
            if isinstance(value, dict) and own:
                _undo_aliases(value, {key: own[key] for key in declared(parts) if key in own})
        return arguments


def export(tool: ToolSchema, rules: Rules, strict: bool) -> Export:
    """Never fails: a schema of which nothing can be used is shown as taking any object."""
    try:
        source = valid_part(map_strings(tool.input_parameters, encodable))
        schema, unions = portable(source), root_forms(source)
    except (ValueError, RecursionError):
        schema, unions = {"type": "object", "properties": {}, "additionalProperties": True}, []
    # Where a branch needs a parameter that may be null, null can't also stand for leaving it out.
    needed = {name for forms in unions for form in forms for name in form}
    ambiguous = any(
        admits(schema, node, "null")
        for name, node in schema["properties"].items()
        if name in needed and name not in sequence(schema, "required")
    )
    aliases = _apply_aliases(schema, rules.keys) if rules.keys else {}
    for forms in unions:
        if all(forms):
            spelt = "; ".join(_spell(form, aliases) for form in forms)
            describe(schema, f"Give one of these: {spelt}.")
    dialect = rules.dialect if strict and not ambiguous else None
    name, description = rules.names.alias(tool.name), encodable(tool.description)
    return Export(name, description, schema, dialect and make_strict(schema, dialect), aliases)


def _apply_aliases(schema: Schema, rule: NameRule) -> dict[str, str]:
    nodes = list(descendants(schema))
    aliases = {name: alias for name in declared(nodes) if (alias := rule.alias(name)) != name}
    for node in nodes if aliases else ():
        if not aliases.keys().isdisjoint(mapping(node, "properties")):
            node.pop("propertyNames", None)  # It was written for the own names.
        rename(node, aliases)
    return aliases


def _spell(form: dict[str, list[Any]], aliases: dict[str, str]) -> str:
    return " and ".join(
        aliases.get(name, name) + "".join(f"={dump_json(value)}" for value in fixed)
        for name, fixed in form.items()
    )


def _forms_of(value: dict[str, Any], parts: list[Schema]) -> list[Schema]:
    """The branches that a strict model followed to write `value`, or all if it followed none."""

    def fits(item: Any, node: Schema) -> bool:
        return item in ([node["const"]] if "const" in node else node.get("enum", [item]))

    followed = [
        part
        for part in parts
        if (properties := mapping(part, "properties")).keys() == value.keys()
        and all(fits(value[name], node) for name, node in properties.items())
    ]
    return followed or parts


def _drop_nulls(value: dict[str, Any], parts: list[Schema], forced: dict[int, set[str]]) -> None:
    for name in [name for name, item in value.items() if item is None]:
        holders = [part for part in parts if name in mapping(part, "properties")]
        requiring = [part for part in holders if name not in forced[id(part)]]
        meant = any(admits({}, part["properties"][name], "null") for part in requiring)
        if len(requiring) < len(holders) and not meant:
            del value[name]


def _undo_aliases(value: dict[str, Any], own: dict[str, str]) -> None:
    for alias, name in own.items():
        if alias in value and name in value and name not in own:
            raise InvalidArguments(
                f"{quoted(alias)} and {quoted(name)} are the same parameter. Send only the first."
            )
    rename_keys(value, own)
