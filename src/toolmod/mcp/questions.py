"""Answering a stateless server, which asks by ending a request and expects it back with answers."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp.shared.exceptions import MCPError

from toolmod.mcp.failures import BadReply
from toolmod.mcp.peer import Peer
from toolmod.mcp.wire import Json

_ROUNDS = 10
_NOT_READY_SECONDS = 0.25


async def complete(send: Callable[[Json], Awaitable[Json]], params: Json, peer: Peer) -> Json:
    """Return the request's final result, putting the server's questions to `peer` on the way."""
    follow_up: Json = {}
    for _ in range(_ROUNDS):
        result = await send(params | follow_up)
        kind = result.pop("resultType", "complete")
        if kind == "complete":
            return result
        questions = result.get("inputRequests") or {}
        if kind != "input_required" or not isinstance(questions, dict):
            raise BadReply(f"its result, of the type {kind!r:.40}, is not understood")
        follow_up = {"requestState": result["requestState"]} if "requestState" in result else {}
        if questions:
            answers = {key: await _ask(peer, question) for key, question in questions.items()}
            follow_up["inputResponses"] = answers
        else:
            await asyncio.sleep(_NOT_READY_SECONDS)
    raise BadReply(f"it still asked for input after {_ROUNDS} rounds")


async def _ask(peer: Peer, question: object) -> Json:
    if not isinstance(question, dict) or not isinstance(question.get("method"), str):
        raise BadReply("it asked a malformed question")
    try:
        return await peer.answer(question["method"], question.get("params") or {})
    except MCPError as error:
        raise BadReply(f"it asked a question that got no answer ({error})") from None
