"""Read and edit the parameters of a JSON Schema.

A dotted name reaches into nested objects; a property whose own name has dots wins over splitting.
Every function looks through `$ref`, `allOf`, `anyOf` and `oneOf`. An edit returns a new schema, and
changes no other parameter, even one that shares a definition with the one edited.
"""

from toolmod.schemas.edit import edit_parameter, remove_parameter, set_required
from toolmod.schemas.parameters import get_parameter, has_parameter, parameter_names, set_argument

__all__ = [
    "edit_parameter",
    "get_parameter",
    "has_parameter",
    "parameter_names",
    "remove_parameter",
    "set_argument",
    "set_required",
]
