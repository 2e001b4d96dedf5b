"""A toolbox as an ASGI app."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import ParamSpec, TypeVar

from mcp_types import INTERNAL_ERROR
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from toolmod.core.errors import ConfigurationError
from toolmod.core.extensions import Extensions, ToolCallExtensions
from toolmod.core.loops import on_sources_loop, sources_thread
from toolmod.mcp.proxy.bridge import Bridge
from toolmod.mcp.proxy.gate import Gate, Refusal
from toolmod.mcp.proxy.router import Router
from toolmod.runtime.toolbox import Toolbox

P = ParamSpec("P")
T = TypeVar("T")


def create_app(
    toolbox: Toolbox, *, extensions: Extensions = (), allowed_hosts: Iterable[str] = ()
) -> Starlette:
    """Return an ASGI app that serves the toolbox over MCP at `/mcp`, and answers `/health`.

    Every call gets the `extensions`. A request's `Host` and `Origin` must name loopback or one of
    the `allowed_hosts`. The app's lifespan starts and stops the toolbox's servers, so an app that
    mounts this one needs `lifespan=app.router.lifespan_context`.
    """
    endpoint = _Endpoint(toolbox, extensions, allowed_hosts)
    routes = [Route("/mcp", endpoint), Route("/health", endpoint.health)]
    return Starlette(routes=routes, lifespan=endpoint.lifespan)


class _Endpoint:
    """Admits requests on the ASGI server's loop, and serves them on the sources'."""

    def __init__(self, toolbox: Toolbox, extensions: Extensions, hosts: Iterable[str]) -> None:
        self._toolbox = toolbox
        self._extensions = ToolCallExtensions(extensions)
        self._gate = Gate(toolbox._limits, hosts)
        self._bridge: Bridge | None = None
        self._has_run = False

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        bridge = Bridge(Router(self._toolbox, [self._extensions]))
        try:
            await on_sources_loop(bridge.open)
            self._bridge, self._has_run = bridge, True
            yield
        finally:
            self._bridge = None
            await on_sources_loop(bridge.close)

    async def health(self, _: Request) -> Response:
        try:
            self._running()
        except Refusal as refusal:
            return refusal.response
        return JSONResponse({"status": "ok"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await self._gate.admit(Request(scope, receive))
            bridge = self._running()
        except Refusal as refusal:
            return await refusal.response(scope, receive, send)
        except ClientDisconnect:
            return await Response(status_code=400)(scope, receive, send)
        receive, send = _kept_on_this_loop(receive), _kept_on_this_loop(send)
        return await on_sources_loop(bridge.serve, scope, _replaying(body, receive), send)

    def _running(self) -> Bridge:
        if self._bridge is not None:
            return self._bridge
        if self._has_run:
            raise Refusal(503, "The proxy has stopped.", INTERNAL_ERROR)
        raise ConfigurationError(
            "The app from create_app got a request before its lifespan started. Turn on the ASGI "
            "server's lifespan events. If you mount the app, give the outer one "
            "`lifespan=app.router.lifespan_context`."
        )


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _kept_on_this_loop(function: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Return a `function` that the sources' loop can await, and that still runs on this one."""
    loop = asyncio.get_running_loop()
    if loop is sources_thread().loop:
        return function

    def hop(*args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        async def call() -> T:
            return await function(*args, **kwargs)

        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), loop))

    return hop
