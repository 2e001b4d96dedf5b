"""`hide_parameters`: take parameters out of the model's sight."""

from toolmod import Modifier, Scope
from toolmod.modifiers._parameters import parameter_edit
from toolmod.modifiers._settings import Names, names_of
from toolmod.schemas import remove_parameter


def hide_parameters(names: Names, *, tools: Names = (), toolkits: Names = ()) -> Modifier:
    """Remove each parameter from the schema. A model that sends one is refused.

    If the tool requires it, another modifier must fill it, or the call is a `ModifierError`.
    """
    scope, modifier = Scope(tools, toolkits), Modifier()
    for name in names_of(names, "hide_parameters' `names`"):
        modifier = modifier.and_then(
            parameter_edit("hide_parameters", name, remove_parameter, scope)
        )
    return modifier
