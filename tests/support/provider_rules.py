"""What each provider refuses in a request's `tools`, by its SDK, its docs and reported errors.

It shares no code with the exporters. `CHECKS[provider](tools)` yields a line for each broken rule.
"""

import re
from collections import Counter

import jsonschema_rs

COMBINATORS = {"oneOf", "anyOf", "allOf"}
CONDITIONS = {"not", "if", "then", "else", "dependentRequired", "dependentSchemas", "dependencies"}
SHAPE_LIMITS = {
    *("patternProperties", "propertyNames", "minProperties", "maxProperties", "uniqueItems"),
    *("unevaluatedProperties", "unevaluatedItems", "contains", "minContains", "maxContains"),
    "prefixItems",
}
BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
LOOKAROUND = r"\(\?<?[=!]"
TOP_LEVEL = r"#(/(\$defs|definitions)/[^/]+)?"
_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_ONE_OR_MORE = (*COMBINATORS, "items", "prefixItems", "not", "if", "then", "else", "contains")


def children(node):
    for key in _MAPS:
        if isinstance(node.get(key), dict):
            yield from node[key].values()
    for key in _ONE_OR_MORE:
        if key in node:
            yield from node[key] if isinstance(node[key], list) else [node[key]]
    if isinstance(node.get("additionalProperties"), dict):
        yield node["additionalProperties"]


def nodes(schema):
    """Every schema in this one. A boolean schema says nothing, and is given as `{}`."""
    yield schema if isinstance(schema, dict) else {}
    if isinstance(schema, dict):
        for child in children(schema):
            yield from nodes(child)


def target(root, reference):
    """What a local `$ref` points to, or `None`."""
    first, *parts = reference.split("/")
    for part in parts:
        key = part.replace("~1", "/").replace("~0", "~")
        root = dict(enumerate(root)) if isinstance(root, list) else root
        root = {str(k): v for k, v in root.items()}.get(key) if isinstance(root, dict) else None
    return root if first == "#" else None


def is_a(node, kind):
    types = node.get("type")
    return kind in (types if isinstance(types, list) else [types])


def _depth(root, node, trail=()):
    """How many objects deep `node` goes, and whether it comes back to itself."""
    if not isinstance(node, dict):
        return 0, False
    if "$ref" in node:
        if node["$ref"] in trail:
            return 0, True
        return _depth(root, target(root, node["$ref"]), (*trail, node["$ref"]))
    used = {key: value for key, value in node.items() if key not in ("$defs", "definitions")}
    below = [(0, False), *(_depth(root, child, trail) for child in children(used))]
    return is_a(node, "object") + max(d for d, _ in below), any(loops for _, loops in below)


def _schema(root, refused_at_root=COMBINATORS):
    if not isinstance(root, dict) or root.get("type") != "object":
        yield "the root is not an object"
        return
    if not jsonschema_rs.meta.is_valid({k: v for k, v in root.items() if k != "$schema"}):
        yield "it is not valid JSON Schema 2020-12"
        return
    yield from (f"the root has {key}" for key in refused_at_root & root.keys())
    for node in nodes(root):
        if "$ref" in node and target(root, node["$ref"]) is None:
            yield f"the reference {node['$ref']} leads nowhere"


def _closed(node, refused, formats, bad_pattern):
    yield from (f"strict refuses {key}" for key in refused & node.keys())
    if not node.keys() & {"type", "anyOf", "allOf", "$ref", "enum", "const"}:
        yield "strict refuses an untyped schema"
    is_object = is_a(node, "object") or "properties" in node
    if is_object and node.get("additionalProperties") is not False:
        yield "strict refuses an open object"
    if "format" in node and node["format"] not in formats:
        yield f"strict refuses the format {node['format']}"
    if re.search(bad_pattern, node.get("pattern", "").replace("\\\\", "")):
        yield "strict refuses this pattern"


def _openai_strict(root):
    refused = {"oneOf", "allOf", "default", *CONDITIONS, *SHAPE_LIMITS}
    properties = values = characters = 0
    for node in nodes(root):
        yield from _closed(node, refused, FORMATS, LOOKAROUND)
        names, enum = node.get("properties", {}), node.get("enum", [])
        if set(node.get("required", ())) != set(names):
            yield "strict must require just the properties"
        if "$ref" in node and (len(node) > 1 or not re.fullmatch(TOP_LEVEL, node["$ref"])):
            yield "strict refuses a reference that is deep or has siblings"
        if len(enum) > 250 and sum(len(str(value)) for value in enum) > 15_000:
            yield "strict refuses so long an enum"
        words = [*names, *enum, node.get("const", ""), *node.get("$defs", ())]
        properties, values = properties + len(names), values + len(enum)
        characters += sum(len(str(word)) for word in words)
    if properties > 5000 or values > 1000 or characters > 120_000 or _depth(root, root)[0] > 10:
        yield "strict refuses so large a schema"


def _openai(function):
    root = function.get("parameters")
    if root is None:
        return
    if problems := list(_schema(root, {*COMBINATORS, "enum", "const", "not"})):
        yield from problems
        return
    if "properties" not in root:
        yield "the root has no properties"
    if any(is_a(node, "array") and "items" not in node for node in nodes(root)):
        yield "an array has no items"
    if function.get("strict"):
        yield from _openai_strict(root)


def _anthropic_strict(root):
    refused = {"oneOf", "minLength", "maxLength", "maxItems", *BOUNDS, *CONDITIONS, *SHAPE_LIMITS}
    for node in nodes(root):
        yield from _closed(node, refused, {*FORMATS, "uri"}, LOOKAROUND + r"|\\[1-9bBk]")
        if node.get("minItems", 0) > 1:
            yield "strict refuses minItems above 1"
        if any(isinstance(v, (dict, list)) for v in [*node.get("enum", ()), node.get("const")]):
            yield "strict refuses an enum or const that is not scalar"
        if "anyOf" in node and node.keys() & {"type", "properties"}:
            yield "strict refuses anyOf beside a type"
        members = node.get("allOf", ())
        if len(members) > 1 and any(m.keys() & {"$ref", *COMBINATORS} for m in members):
            yield "strict refuses this allOf"
    if _depth(root, root)[1]:
        yield "strict refuses recursion"


def _anthropic(tool):
    if problems := list(_schema(root := tool.get("input_schema"))):
        yield from problems
        return
    for key in root.get("properties", ()):
        if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key):
            yield f"the key {key!r} is illegal"
    if tool.get("strict"):
        yield from _anthropic_strict(root)


def _gemini(declaration):
    if "parameters" in declaration:
        yield "this checker knows only parameters_json_schema, which excludes parameters"
    elif (root := either(declaration, "parameters_json_schema")) is not None:
        yield from _schema(root)


def either(value, key):
    """A field of Gemini's, which takes both snake_case and camelCase."""
    return value.get(key, value.get(re.sub("_(.)", lambda found: found[1].upper(), key)))


def _each(tools, rules, fields, name=r"[A-Za-z0-9_-]{1,64}", most=None):
    if most and len(tools) > most:
        yield f"more than {most} tools"
    for repeated, count in Counter(tool.get("name") for tool in tools).items():
        if count > 1:
            yield f"{repeated}: the name is not unique"
    for tool in tools:
        problems = [
            f"unknown field {key}" for key in tool.keys() - {"name", "description", *fields}
        ]
        if not re.fullmatch(name, tool.get("name", "")):
            problems.append("the name is illegal")
        yield from (f"{tool.get('name')}: {problem}" for problem in [*problems, *rules(tool)])


def openai_chat(tools):
    if any(tool.keys() != {"type", "function"} or tool["type"] != "function" for tool in tools):
        yield "a tool is not a nested function"
    else:
        yield from _each(
            [t["function"] for t in tools], _openai, {"parameters", "strict"}, most=128
        )


def openai_responses(tools):
    fields = {"type", "parameters", "strict"}
    if any(not fields <= tool.keys() or tool["type"] != "function" for tool in tools):
        yield "a tool is not a flat function with parameters and strict"
    yield from _each(tools, _openai, fields, most=128)


def anthropic_messages(tools):
    yield from _each(tools, _anthropic, {"input_schema", "strict"}, r"[A-Za-z0-9_-]{1,128}")
    strict = [tool["input_schema"] for tool in tools if tool.get("strict")]
    parameters = [
        (name not in node.get("required", ()), parameter)
        for root in strict
        for node in nodes(root)
        for name, parameter in node.get("properties", {}).items()
        if isinstance(parameter, dict)
    ]
    if len(strict) > 20:
        yield "more than 20 strict tools"
    if sum(optional for optional, _ in parameters) > 24:
        yield "more than 24 optional parameters"
    if sum("anyOf" in p or isinstance(p.get("type"), list) for _, p in parameters) > 16:
        yield "more than 16 unions"


def gemini(tools):
    groups = [either(tool, "function_declarations") for tool in tools]
    if not all(groups):
        yield "a tool has no function declarations"
        return
    fields = {"parameters", "parameters_json_schema", "parametersJsonSchema"}
    declarations = [declaration for group in groups for declaration in group]
    yield from _each(declarations, _gemini, fields, r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", 512)


CHECKS = {
    check.__name__: check for check in (openai_chat, openai_responses, anthropic_messages, gemini)
}
