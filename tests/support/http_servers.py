"""Real SDK servers on loopback, each in a thread."""

import asyncio
import json
import socket
import threading
import time
from contextlib import contextmanager
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field
from starlette.responses import Response


class Site:
    """An SDK server, with a record of what reached it.

    `kind` is "stateless" (2026-07-28), "handshake", "json" (handshake without streams) or "sse".
    `intercept(scope, message)` may return an ASGI app that answers in the server's place.
    """

    def __init__(self, kind):
        self.kind = kind
        self.requests = []
        self.running = threading.Event()
        self.cancelled = threading.Event()
        self.intercept = lambda scope, message: None
        self.server = self._make_server()
        if kind == "sse":
            self._app = self.server.sse_app(sse_path="/mcp")
        else:
            self._app = self.server.streamable_http_app(json_response=kind == "json")

    def received(self, method):
        """The headers of each request for a JSON-RPC or an HTTP method."""
        return [headers for name, headers in self.requests if name == method]

    def _make_server(self):
        server = MCPServer("site", log_level="CRITICAL")

        @server.tool()
        def echo(text: str) -> str:
            return text

        @server.tool(structured_output=False)
        def big(size: int) -> str:
            return "x" * size

        @server.tool()
        async def header(name: str, ctx: Context) -> str:
            await asyncio.sleep(0.02)
            return ctx.headers.get(name, "absent")

        @server.tool()
        def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
            return region

        @server.tool()
        async def wait() -> str:
            self.running.set()
            try:
                await asyncio.sleep(60)
            finally:
                self.cancelled.set()

        @server.tool()
        async def grow(ctx: Context) -> str:
            server.add_tool(echo, name="grown")
            if self.kind == "stateless":
                await ctx.notify_tools_changed()
            else:
                await ctx.session.send_tool_list_changed()
            return "grown"

        @server.tool()
        async def ask(text: str, ctx: Context) -> str:
            form = {"type": "object", "properties": {"name": {"type": "string"}}}
            reply = await ctx.session.elicit_form(text, form, related_request_id=ctx.request_id)
            return reply.content["name"]

        return server

    async def app(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        events = [await receive()]
        while events[-1].get("more_body"):
            events.append(await receive())
        message = json.loads(b"".join(event.get("body", b"") for event in events) or "{}")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        self.requests.append((message.get("method", scope["method"]), headers))

        async def replay():
            return events.pop(0) if events else await receive()

        app = self.intercept(scope, message)
        if self.kind in ("handshake", "json") and message.get("method") == "server/discover":
            app = app or Response("Bad Request: Missing session ID", 400)
        return await (app or self._app)(scope, replay, send)


@contextmanager
def serve(site, port=0):
    """Serve the site, and yield it with its `url` and `port` set."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        site.port = listener.getsockname()[1]
        site.url = f"http://127.0.0.1:{site.port}/mcp"
        config = uvicorn.Config(
            site.app, interface="asgi3", log_config=None, timeout_graceful_shutdown=0.2
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.005)
        try:
            yield site
        finally:
            server.should_exit = True
            thread.join()
