"""Keeping a server connected: starting it, starting it again, and stopping it."""

import asyncio
import contextvars
import textwrap
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from mcp.shared.exceptions import MCPError

from toolmod.core.errors import SourceError
from toolmod.core.sources import SourceContext
from toolmod.mcp.connection import TOOLS_CHANGED, Connection
from toolmod.mcp.endpoint import Endpoint
from toolmod.mcp.failures import Failure, Refused, Undelivered
from toolmod.mcp.negotiation import negotiate
from toolmod.mcp.peer import Peer
from toolmod.mcp.transport import logger
from toolmod.mcp.wire import Json

_T = TypeVar("_T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 30.0
_LONGEST_WAIT_SECONDS = (
    1.0  # A caller waits out a pause this short, and is refused in a longer one.
)
_STDERR_CHARACTERS = 2000


class Supervisor(Peer):
    """Owns one server from `connection` to `close`, and is the peer when no caller is."""

    def __init__(
        self, endpoint: Endpoint, context: SourceContext, start_timeout: float | None
    ) -> None:
        self.endpoint = endpoint
        self.context = context
        self._start_timeout = start_timeout
        self._current: Connection | None = None
        self._starting: asyncio.Task[Connection] | None = None
        self._connections: set[Connection] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._subscribed = asyncio.Event()
        self._closed = False
        self._pause = 0.0
        self._next_start = 0.0
        self._last_error: SourceError | None = None

    async def connection(self) -> Connection:
        """Return the live connection, starting the server if need be. Raises `SourceError`.

        Callers share one start, which goes on if they stop waiting.
        """
        if self._closed:
            raise self.error("is closed")
        if self._starting is None or self._starting.done():
            if self._current is not None and self._current.usable:
                return self._current
            if (wait := self._next_start - time.monotonic()) > _LONGEST_WAIT_SECONDS:
                last = f" {self._last_error}" if self._last_error else ""
                raise SourceError(f"{self.error(f'is down; next try in {wait:.0f} s')}{last}")
            self._starting = self._spawn(self._start(wait))
        starting = self._starting
        await asyncio.wait([starting])
        if starting.cancelled():
            raise self.error("was closed while it started")
        return starting.result()

    def answered(self) -> None:
        """Note that the server works, so that its next restart is immediate."""
        self._pause = self._next_start = 0.0

    async def close(self) -> None:
        """Stop the server, and any earlier one that is still on its way out."""
        self._closed = True
        for task in self._tasks:
            task.cancel()
        try:
            await asyncio.gather(*self._tasks, return_exceptions=True)
        finally:
            await asyncio.gather(*(connection.close() for connection in self._connections))

    def notified(self, method: str, params: Json) -> None:
        if method == TOOLS_CHANGED:
            self.context.tools_changed()
        elif method == "notifications/subscriptions/acknowledged":
            if self._subscribed.is_set():  # Renewed: a change in between went unheard.
                self.context.tools_changed()
            self._subscribed.set()

    def error(
        self, what: str, cause: Exception | None = None, connection: Connection | None = None
    ) -> SourceError:
        """Return the host's account of a fault. Raise it `from None`: a cause is not masked."""
        endpoint = self.endpoint
        message = f"MCP server {endpoint.name!r} ({endpoint.shown}) {what}"
        if cause is not None:
            reason = f"it answered '{cause}'" if isinstance(cause, MCPError) else str(cause)
            detail = (
                f" ({cause.__cause__})" if isinstance(cause, Failure) and cause.__cause__ else ""
            )
            message += f": {endpoint.mask(reason + detail)[:_STDERR_CHARACTERS]}"
        message += "."
        if connection and (stderr := endpoint.mask(connection.transport.last_words()).strip()):
            message += f" Its stderr ends:\n{textwrap.indent(stderr[-_STDERR_CHARACTERS:], '  ')}"
        return SourceError(message)

    async def _start(self, wait: float) -> Connection:
        previous, self._current = self._current, None
        is_restart = previous is not None or self._last_error is not None
        if previous is not None:
            logger.warning("%s", self.error("is restarting", previous.transport.failure, previous))
            self._spawn(self._retire(previous))
        await asyncio.sleep(wait)
        try:
            connection = await self._connect()
        except SourceError as error:
            self._last_error = error
            if is_restart:
                logger.warning("%s", error)
            raise
        finally:
            self._next_start = time.monotonic() + self._pause
            self._pause = _longer(self._pause)
        self._current, self._last_error = connection, None
        await self._subscribe(connection)
        if is_restart:
            self.context.tools_changed()
        return connection

    async def _connect(self) -> Connection:
        """Try the newest way first, and then afresh the way of older servers.

        Those may die of a request that precedes the handshake, or speak SSE alone.
        """
        ways = {None: (False, True), "http": (False,), "sse": (True,)}[self.endpoint.kind]
        timeout = self._start_timeout
        deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
        errors: list[SourceError] = []
        for fallback in ways:
            connection = Connection(
                self.endpoint.transport(self.context.limits, fallback=fallback), self
            )
            self._connections.add(connection)
            try:
                async with asyncio.timeout_at(deadline):
                    await connection.start()
                    await negotiate(connection, discover=not fallback)
            except TimeoutError:
                self._spawn(self._retire(connection))
                what = f"did not start within {timeout:g} s (start_timeout)"
                raise self.error(what, None, connection) from None
            except (Failure, MCPError) as failure:
                self._spawn(self._retire(connection))
                errors.append(self.error("failed to start", failure, connection))
                if not self._may_be_older(failure):
                    break
            else:
                return connection
        raise errors[0 if self.endpoint.url else -1]

    def _may_be_older(self, failure: Exception) -> bool:
        if isinstance(failure, Refused):
            return failure.status not in (401, 403) and failure.status < 500
        return not (isinstance(failure, Undelivered) and failure.__cause__)

    async def _subscribe(self, connection: Connection) -> None:
        """Ask a stateless server for list changes, before the first listing can miss one."""
        tools = connection.server.capabilities.get("tools")
        if connection.server.stateless and isinstance(tools, dict) and tools.get("listChanged"):
            self._subscribed.clear()
            self._spawn(self._listen(connection))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._subscribed.wait(), _LONGEST_WAIT_SECONDS)

    async def _listen(self, connection: Connection) -> None:
        pause = 0.0
        while connection.usable:
            since = time.monotonic()
            try:
                wanted = {"notifications": {"toolsListChanged": True}}
                with suppress(Failure):
                    await connection.request("subscriptions/listen", wanted)
            except MCPError as error:
                logger.warning("%s", self.error("will not announce changes of its tools", error))
                self._subscribed.set()
                return
            pause = _longer(pause if time.monotonic() - since < _LONGEST_PAUSE_SECONDS else 0)
            await asyncio.sleep(pause)

    async def _retire(self, connection: Connection) -> None:
        await connection.drain()
        await connection.close()
        self._connections.discard(connection)

    def _spawn(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        # A connection outlives the caller who happened to start it, so it gets none of its context.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error is not None and not isinstance(error, SourceError):
            logger.error("Supervising MCP server %r failed", self.endpoint.name, exc_info=error)


def _longer(pause: float) -> float:
    return min(max(pause * 2, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
