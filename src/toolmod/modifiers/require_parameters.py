"""`require_parameters`: make the model give optional parameters."""

from toolmod import Modifier, Scope
from toolmod.modifiers._parameters import parameter_edit
from toolmod.modifiers._settings import Names, names_of
from toolmod.schemas import require_parameter


def require_parameters(names: Names, *, tools: Names = (), toolkits: Names = ()) -> Modifier:
    """Refuse calls that lack any of these parameters.

    The objects above a dotted name become required too. Defaults are no longer shown.
    """
    scope, modifier = Scope(tools, toolkits), Modifier()
    for name in names_of(names, "require_parameters' `names`"):
        modifier = modifier.and_then(
            parameter_edit("require_parameters", name, require_parameter, scope)
        )
    return modifier
