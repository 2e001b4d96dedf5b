"""A toolbox's hold on one source: opening it, listing its tools and calling them."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import logging
import threading
from collections.abc import Callable, Hashable
from typing import Any

from toolmod.core.errors import ConfigurationError, SourceError, ToolError, ToolmodError
from toolmod.core.extensions import ToolCallExtensions
from toolmod.core.limits import Limits
from toolmod.core.loops import on_sources_loop
from toolmod.core.params import ToolExecuteParams
from toolmod.core.response import ToolExecutionResponse
from toolmod.core.sources import Nested, PerCallerSource, Runnable, SourceContext, Tool, ToolSource
from toolmod.runtime.catalog import Listing

logger = logging.getLogger("toolmod")

PATIENCE_SECONDS = 9.0
"""How long callers wait for a source that they can do without."""

_RETRY_SECONDS = (1.0, 30.0)  # the first pause after a failed listing, and the longest


class Link:
    """One source. Its coroutines run on the sources' loop; `listing` may be read anywhere.

    A source that has listed once keeps those tools while it is down. One that never has is an
    error, or with `lenient` has no tools until it comes up.
    """

    def __init__(
        self, source: ToolSource, limits: Limits, lenient: bool, announce: Callable[[Link], None]
    ) -> None:
        self.source = source
        self.listing = Listing((), up=False, stale=True)
        self.error: ToolmodError | None = None
        self._context = SourceContext(limits=limits, tools_changed=self._changed)
        self._lenient = lenient
        self._announce = announce
        self._changes = 0
        self._failures = 0
        self._is_open = False
        self._is_closed = False
        self._refreshing: asyncio.Task[None] | None = None
        self._retry: asyncio.TimerHandle | None = None

    async def current(self) -> Listing:
        """The listing, made again if it is stale. Raises `SourceError`."""
        if self.listing.stale and not self._is_closed:
            patience = PATIENCE_SECONDS if self._lenient else None
            done, _ = await asyncio.wait([self._refresh()], timeout=patience)
            if not done and self.listing.stale:
                logger.warning(
                    "The source %r has not answered in %g seconds. Its tools follow when it does.",
                    self.source.toolkit,
                    PATIENCE_SECONDS,
                )
                self.listing = Listing(self.listing.runnables, up=False)
            if self.error and not self._lenient:
                raise self.error
        return self.listing

    async def close(self) -> None:
        self._is_closed = self.listing.stale = True
        if self._retry:
            self._retry.cancel()
        if self._refreshing:
            self._refreshing.cancel()
            await asyncio.wait([self._refreshing])
        await self._close_source()

    def _changed(self) -> None:
        self._changes += 1
        self.listing.stale = True
        self._announce(self)

    def _refresh(self) -> asyncio.Task[None]:
        if self._refreshing is None or self._refreshing.done():
            # What the source starts outlives this caller, and must not keep its context.
            self._refreshing = asyncio.create_task(self._list(), context=contextvars.Context())
        return self._refreshing

    async def _list(self) -> None:
        try:
            if not self._is_open:
                await self._open_source()
            changes = self._changes
            tools = await self.source.list_tools()
            limit = self._context.limits.tools
            if len(tools) > limit:
                raise SourceError(
                    f"The source {self.source.toolkit!r} lists more than {limit:,} tools "
                    "(Limits.tools)."
                )
            runnables = tuple(map(self._runnable, tools))
        except Exception as error:
            self._failed(error)
            return
        late = not self.listing.stale  # callers have gone on without this source
        earlier, self.listing = self.listing, Listing(runnables, stale=changes != self._changes)
        earlier.stale = True
        self.error, self._failures, self._lenient = None, 0, True
        if late:
            logger.warning("The source %r is up, with %d tools.", self.source.toolkit, len(tools))
            self._announce(self)

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, ToolmodError):
            cause = error
            error = SourceError(f"The source {self.source.toolkit!r} failed: {cause!r}")
            error.__cause__ = cause
        self.error = error
        if self._lenient:
            first, longest = _RETRY_SECONDS
            pause = min(longest, first * 2 ** min(self._failures, 10))
            self._failures += 1
            logger.warning("%s\nTrying again in %g seconds.", error, pause)
            if self.listing.stale:
                self.listing = Listing(self.listing.runnables, up=False)
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(pause, self._refresh)

    async def _open_source(self) -> None:
        self._is_open = True
        try:
            await self.source.open(self._context)
        except Exception:
            await self._close_source()
            raise

    async def _close_source(self) -> None:
        if self._is_open:
            try:
                await self.source.close()
            except Exception:
                logger.exception("The source %r failed to close.", self.source.toolkit)
            self._is_open = False

    def _runnable(self, tool: Tool) -> Runnable:
        if not isinstance(tool, Tool):
            raise ConfigurationError(
                f"The source {self.source.toolkit!r} listed a {type(tool).__name__}, not a Tool."
            )
        local = Runnable.of(tool)
        if not local.is_async:
            return local
        return Runnable(local.schema, functools.partial(on_sources_loop, self._call, local), True)

    async def _call(
        self, local: Runnable, params: ToolExecuteParams, context: dict[str, Any]
    ) -> ToolExecutionResponse:
        if self._is_closed:
            raise ToolError("The tool is not available: it has been shut down.", "unavailable")
        outcome = local.run(params, context)
        assert not isinstance(outcome, Nested)
        return outcome if isinstance(outcome, ToolExecutionResponse) else await outcome


class Links:
    """The open sources of one toolbox: one link each, or one per caller."""

    def __init__(self, sources: list[ToolSource], link: Callable[[ToolSource], Link]) -> None:
        self._link = link
        self._sources = [s if isinstance(s, PerCallerSource) else None for s in sources]
        self.shared = {
            position: link(sources[position])
            for position, source in enumerate(self._sources)
            if source is None or not source.per_caller
        }
        self._own: dict[tuple[int, Hashable], Link] = {}
        self._lock = threading.Lock()

    def of(self, session_id: str, extensions: ToolCallExtensions) -> dict[int, Link]:
        """This caller's link to each source, by its position. Raises `MissingExtension`."""
        links = {}
        for position, source in enumerate(self._sources):
            key = None if source is None else source.caller_key(session_id, extensions)
            if source is None or (key is None and position in self.shared):
                links[position] = self.shared[position]
                continue
            with self._lock:
                if (position, key) not in self._own:
                    self._own[position, key] = self._link(source.for_caller(extensions))
                links[position] = self._own[position, key]
        return links

    async def release(self, is_unwanted: Callable[[ToolSource], bool]) -> None:
        """Close those of the callers' own sources that nobody will use again."""
        with self._lock:
            unwanted = {key: link for key, link in self._own.items() if is_unwanted(link.source)}
        await asyncio.gather(*(link.close() for link in unwanted.values()))
        with self._lock:
            self._own = {key: link for key, link in self._own.items() if key not in unwanted}

    async def close(self) -> None:
        links = [*self.shared.values(), *self._own.values()]
        await asyncio.gather(*(link.close() for link in links))


async def current_listings(links: list[Link]) -> list[Listing]:
    """Each link's listing. The sources that have to start do so side by side."""
    return await asyncio.gather(*(link.current() for link in links))
