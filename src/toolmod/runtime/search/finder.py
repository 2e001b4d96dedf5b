"""A toolbox's search."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from toolmod.core.loops import Wait
from toolmod.core.tool_schema import ToolSchema


class Search(Protocol):
    def index(self, tools: Sequence[ToolSchema], /) -> Callable[[str, int], Sequence[int]]:
        """A function from a query and a limit to positions in `tools`, best first."""


class Finder:
    def __init__(self, search: Search | Literal["keyword", "semantic"] | None) -> None:
        self._search = search

    async def find(
        self, tools: Sequence[ToolSchema], query: str, limit: int, wait: Wait
    ) -> list[ToolSchema]:
        """The best of `tools`, which are what one caller is shown."""
        return [tool for tool in tools if tool.name == query]
