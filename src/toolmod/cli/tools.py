"""`toolmod tools`."""

from collections.abc import Sequence
from typing import Annotated, TextIO

import typer

from toolmod.cli.opening import ModuleOption, UrlOption, open_session
from toolmod.cli.terminal import claim_stdout, one_line, visible, write_json, write_text
from toolmod.core.tool_schema import ToolSchema


def tools(
    context: typer.Context,
    module: ModuleOption = None,
    url: UrlOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print MCP tool definitions.")] = False,
) -> None:
    """List the tools as the model sees them."""
    output = claim_stdout()
    with open_session(module, url, context.obj) as session:
        schemas = session.tools()
    if as_json:
        write_json(output, [schema.to_mcp() for schema in schemas])
    elif output.isatty():
        _write_table(output, schemas)
    else:
        for schema in schemas:
            write_text(output, "\t".join(_row(schema)))


def _row(schema: ToolSchema) -> list[str]:
    properties = schema.input_parameters.get("properties")
    required = schema.input_parameters.get("required")
    # A tool whose own schema is invalid is still listed.
    parameters = [
        name if isinstance(required, list) and name in required else f"{name}?"
        for name in (properties if isinstance(properties, dict) else ())
    ]
    return [one_line(cell) for cell in (schema.name, ", ".join(parameters), schema.description)]


def _write_table(output: TextIO, schemas: Sequence[ToolSchema]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("Tool", style="bold", overflow="fold")
    table.add_column("Parameters", style="cyan", overflow="fold", max_width=22)
    table.add_column("Description", overflow="fold")
    for schema in schemas:
        table.add_row(*(Text(visible(cell)) for cell in _row(schema)))
    Console(file=output).print(table)
