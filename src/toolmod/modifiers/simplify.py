"""`simplify`: spend fewer tokens on the same schema."""

from toolmod import Modifier, ToolSchema, schema_modifier
from toolmod.modifiers._settings import Names
from toolmod.schemas import simplify_schema


def simplify(*, tools: Names = (), toolkits: Names = ()) -> Modifier:
    """Shorten each tool's input schema. It accepts exactly the same arguments as before."""

    @schema_modifier(name="simplify", tools=tools, toolkits=toolkits)
    def shorten(tool: str, toolkit: str, schema: ToolSchema) -> ToolSchema:
        schema.input_parameters = simplify_schema(schema.input_parameters)
        return schema

    return shorten
