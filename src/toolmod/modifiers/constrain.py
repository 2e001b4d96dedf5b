"""`constrain`: narrow what a parameter takes."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from toolmod import ConfigurationError, Modifier, Scope
from toolmod.modifiers._parameters import parameter_edit
from toolmod.modifiers._settings import Names, mapping_of
from toolmod.schemas import check_constraint, narrow_parameter


def constrain(
    parameters: Mapping[str, Mapping[str, Any]], *, tools: Names = (), toolkits: Names = ()
) -> Modifier:
    """Hold each parameter to these JSON Schema keywords, as well as to the tool's own.

    A parameter becomes required unless its default is known to satisfy them. One that no tool in
    scope has, or that could take no value, is a `ConfigurationError`.
    """
    scope, modifier = Scope(tools, toolkits), Modifier()
    for name, keywords in mapping_of(parameters, "constrain's `parameters`").items():
        constraint = mapping_of(keywords, f"constrain's entry for {name!r}")
        try:
            check_constraint(constraint)
        except ValueError as error:
            raise ConfigurationError(f"constrain's entry for {name!r} is wrong: {error}.") from None
        narrow = partial(narrow_parameter, constraint=deepcopy(constraint))
        modifier = modifier.and_then(
            parameter_edit("constrain", name, narrow, scope, must_match=True)
        )
    return modifier
