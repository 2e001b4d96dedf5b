"""Builders and checks for the tests of toolmod.schemas."""

import pytest

from toolmod.schemas.contract import Contract, InvalidArguments

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
NULL = {"type": "null"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def obj(*required, **properties):
    listed = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **listed}


def closed(*required, **properties):
    return obj(*required, **properties) | {"additionalProperties": False}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def defs(**definitions):
    return {"$defs": definitions}


def contract(own, modified=None, aliases=None, *, max_depth=100, max_bytes=1 << 24):
    modified = own if modified is None else modified
    return Contract(own, modified, aliases or {}, max_depth=max_depth, max_bytes=max_bytes)


def refusal(terms, arguments):
    with pytest.raises(InvalidArguments) as caught:
        terms.accept(arguments)
    return str(caught.value)


def dangling(root, value=None):
    """The references that lead nowhere, found without the code under test."""
    value = root if value is None else value
    found = []
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        node = root
        try:
            for key in value["$ref"].split("/")[1:]:
                node = node[int(key) if isinstance(node, list) else key]
        except LookupError:
            found.append(value["$ref"])
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            found += dangling(root, item)
    return found
