"""Finding tools from a request in words."""

from toolmod.runtime.search.finder import Finder, Search
from toolmod.runtime.search.semantic import SemanticSearch

__all__ = ["Finder", "Search", "SemanticSearch"]
