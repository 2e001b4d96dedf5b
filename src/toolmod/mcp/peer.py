"""The seam between a server and whoever it is working for."""

from collections.abc import Mapping
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND

from toolmod.core.extensions import Plumbing
from toolmod.mcp.wire import Json


class Peer(Plumbing):
    """Hears a server's notifications and answers its questions. This one does neither.

    A connection has one, and a request may bring its own, which gets all that can be traced to
    that request. A tool call brings one as an extension: `insert(peer, as_type=Peer)`.
    """

    @property
    def capabilities(self) -> Mapping[str, Any]:
        """The client capabilities to declare: in the handshake, or else with each request."""
        return {}

    def notified(self, method: str, params: Json) -> None:
        """Hear a notification, before any reply that came after it. This must not block."""

    async def answer(self, method: str, params: Json) -> Json:
        """Return the result of the server's request, in either era, or raise `MCPError`."""
        raise MCPError(METHOD_NOT_FOUND, f"Nobody is here to answer {method}")
