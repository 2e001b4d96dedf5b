"""Tying each HTTP request, and each session of the SDK's, to a caller."""

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser, AuthorizationContext
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http import StreamableHTTPServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Scope

from toolmod.mcp.proxy.caller import Caller

SESSIONS_PER_CALLER = 32

_CALLER = "toolmod.caller"


def on_behalf_of(caller: Caller, scope: Scope) -> Scope:
    """The scope with its caller in place of its token."""
    # The SDK hides a session from every `user` but the one that opened it.
    user = AuthenticatedUser(AccessToken(token="", client_id=caller.id, scopes=[]))
    headers = [header for header in scope["headers"] if header[0] != b"authorization"]
    return {**scope, "headers": headers, "user": user, _CALLER: caller}


def caller_in(scope: Scope) -> Caller | None:
    return scope.get(_CALLER)


class RationedSessions(StreamableHTTPSessionManager):
    """Keeps one caller from taking all of the sessions."""

    def _admit_session(
        self, requestor: AuthorizationContext | None
    ) -> StreamableHTTPServerTransport | None:
        held = sum(owner == requestor for owner in self._session_owners.values())
        return super()._admit_session(requestor) if held < SESSIONS_PER_CALLER else None
