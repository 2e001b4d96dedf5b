"""`toolmod proxy`."""

import gc
import os
import re
import threading
from typing import Annotated

import typer

from toolmod.cli.opening import ConfigOption, ModuleOption, UrlOption, reporting_mistakes
from toolmod.config.assembly import assemble
from toolmod.core.errors import ConfigurationError

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>.+)\]:|(?P<host>[^:]+):)?(?P<port>[0-9]{1,5})")
_EXIT_SECONDS = 2.0

HttpOption = Annotated[
    str | None,
    typer.Option("--http", metavar="[HOST:]PORT", help="Serve over HTTP, in place of stdio."),
]


def proxy(
    context: typer.Context,
    config: ConfigOption = None,
    module: ModuleOption = None,
    url: UrlOption = None,
    http: HttpOption = None,
) -> None:
    """Serve the tools, with their modifiers, to an MCP client."""
    with reporting_mistakes(module):
        if http is None:
            from toolmod.mcp.proxy.pipes import claim_stdio
            from toolmod.mcp.proxy.stdio import serve_stdio

            claim_stdio()  # A module may print as it is imported.
            assembly = assemble(config, module, url, context.obj)
            gc.freeze()  # Or each full collection, and the exit, would walk all that was imported.
            serve_stdio(assembly.toolbox, extensions=assembly.extensions)
        else:
            from toolmod.mcp.proxy.http import serve_http

            host, port = _address(http)
            assembly = assemble(config, module, url, context.obj)
            gc.freeze()
            serve_http(assembly.toolbox, host, port, extensions=assembly.extensions)
    # Python would wait for ever for a thread that a tool or a modifier is stuck in.
    last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


def _address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text)
    if found is None or int(found["port"]) > 65_535:
        raise ConfigurationError(
            f"--http takes a port, or a host and a port such as 127.0.0.1:8000, not {text!r}."
        )
    return found["ipv6"] or found["host"] or "127.0.0.1", int(found["port"])
