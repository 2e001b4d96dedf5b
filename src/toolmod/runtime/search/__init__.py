"""Finding tools from a request in words."""

from toolmod.runtime.search.finder import Finder, Search

__all__ = ["Finder", "Search"]
