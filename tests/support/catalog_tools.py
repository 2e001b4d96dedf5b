"""A catalog of definitions as one toolbox, whose tools say that they ran. As a program: a proxy."""

import json
import sys
from pathlib import Path

from toolmod import Tool, Toolbox, ToolSchema
from toolmod.modifiers import rename


def toolbox_of(path):
    def as_tool(definition):
        schema = ToolSchema.from_mcp(definition, definition.pop("toolkit"))
        return Tool(schema, lambda params: {"ran": schema.slug, "with": params.arguments})

    definitions = map(json.loads, Path(path).read_bytes().splitlines())
    return Toolbox(map(as_tool, definitions), [rename(prefix=True)])


if __name__ == "__main__":
    from toolmod.mcp import serve_stdio

    serve_stdio(toolbox_of(sys.argv[1]), meta_tools=True)
