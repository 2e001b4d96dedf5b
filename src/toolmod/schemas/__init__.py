"""Read and edit the parameters of a JSON Schema.

A dotted name reaches into nested objects; a property whose own name has dots wins over splitting.
Every function looks through `$ref`, `allOf`, `anyOf` and `oneOf`. An edit returns a new schema, and
changes no other parameter, even one that shares a definition with the one edited.
"""

from toolmod.schemas.constraints import check_constraint
from toolmod.schemas.edit import edit_parameter, parameter_path, remove_parameter, set_required
from toolmod.schemas.narrowing import accepts_value, narrow_parameter, require_parameter
from toolmod.schemas.parameters import get_parameter, has_parameter, parameter_names, set_argument
from toolmod.schemas.simplifying import simplify_schema

__all__ = [
    "accepts_value",
    "check_constraint",
    "edit_parameter",
    "get_parameter",
    "has_parameter",
    "narrow_parameter",
    "parameter_names",
    "parameter_path",
    "remove_parameter",
    "require_parameter",
    "set_argument",
    "set_required",
    "simplify_schema",
]
