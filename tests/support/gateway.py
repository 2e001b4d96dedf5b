"""Callers of a gateway: their tokens, and clients that send them."""

import json
import time

import jwt

from tests.support.http_proxy import RawClient

SECRET = "a secret of more than thirty-two characters"
ISSUER = "https://login.example.com"
AUDIENCE = "https://tools.example.com/mcp"
ASKABLE = {"elicitation": {}}


def token_of(name, key=SECRET, algorithm="HS256", kid=None, **claims):
    """A claim that is given as `None` is left out."""
    claims = {"sub": name, "iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600} | claims
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(claims, key, algorithm, headers=kid and {"kid": kid})


def client_of(http, url, name, era="stateless", capabilities=None, **claims):
    client = RawClient(http, url, era, capabilities)
    sign_in(client, name, **claims)
    if era == "handshake":
        assert "result" in client.greet()
    return client


def sign_in(client, name, **claims):
    client.headers["authorization"] = f"Bearer {token_of(name, **claims)}"


def data_of(client, tool, /, **arguments):
    return json.loads(client.text(tool, **arguments))


def accepting(client, call, asked, **content):
    """Send `call` again, with a yes to all that the reply `asked` asks."""
    result = asked["result"]
    answers = {key: {"action": "accept", "content": content} for key in result["inputRequests"]}
    again = call | {"inputResponses": answers, "requestState": result["requestState"]}
    return client.request("tools/call", again)
