"""`toolmod call`."""

import sys
from typing import Annotated

import typer

from toolmod.cli.opening import ModuleOption, UrlOption, open_session
from toolmod.cli.terminal import claim_stdout, report, write_json, write_text


def call(
    context: typer.Context,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The name that the model sees.")],
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="The arguments, or - to read them from stdin.")
    ] = "{}",
    module: ModuleOption = None,
    url: UrlOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Call one tool as the model would, and print what it would read."""
    output = claim_stdout()
    if arguments == "-":
        try:
            arguments = sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise typer.BadParameter("stdin is not UTF-8 text.", param_hint="JSON") from error
    with open_session(module, url, context.obj) as session:
        response = session.execute_tool(tool, arguments)
    if as_json:
        fields = ("successful", "data", "error", "error_kind")
        write_json(output, {name: getattr(response, name) for name in fields})
    elif response.successful:
        write_text(output, response.text)
    else:
        report("error", response.text)
    raise typer.Exit(0 if response.successful else 1)
