"""The options that say which tools to use, and the session that they give."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from toolmod.cli.terminal import report, report_logs, spinner
from toolmod.config.assembly import assemble
from toolmod.config.module import place_in
from toolmod.core.errors import ToolmodError
from toolmod.runtime.session import Session

ModuleOption = Annotated[
    Path | None,
    typer.Option(
        "--module",
        "-m",
        metavar="FILE.py",
        help="A module with a list of modifiers, and optionally of tools and extensions.",
    ),
]
UrlOption = Annotated[str | None, typer.Option("--url", metavar="URL", help="An MCP server.")]


@contextmanager
def open_session(module: Path | None, url: str | None, command: Sequence[str]) -> Iterator[Session]:
    """Keep the servers running inside the block. A host's mistake is reported, with status 2."""
    report_logs()
    # Unwind as Ctrl-C does, so that no server is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        toolbox, extensions = assemble(module, url, command)
        with ExitStack() as stack:
            with spinner("Starting servers"):
                stack.enter_context(toolbox)
            yield toolbox.session(extensions=extensions)
    except ToolmodError as error:
        message = str(error)
        place = place_in(module, error) if module else None
        if place and place not in message:
            message = f"{place}: {message}"
        report("error", message + ("\nThe tool had already run." if error.tool_ran else ""))
        raise typer.Exit(2) from error
