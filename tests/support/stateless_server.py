"""A server that speaks 2026-07-28 and nothing older. Each call logs, and updates every resource."""

import json
import os
import sys

META = "io.modelcontextprotocol/"
OUTPUTS = {"list": ({"type": "array"}, [1, 2]), "maybe": ({"anyOf": [{"type": "null"}]}, None)}
CAPABILITIES = {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "logging": {}}
listening = {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def tell(subscription, method, **params):
    params["_meta"] = {META + "subscriptionId": subscription}
    send(method=f"notifications/{method}", params=params)


def call(params):
    if level := params["_meta"].get(META + "logLevel"):
        send(method="notifications/message", params={"level": level, "data": os.getpid()})
    for subscription, wanted in listening.items():
        for uri in wanted.get("resourceSubscriptions", ()):
            tell(subscription, "resources/updated", uri=uri)
        if wanted.get("toolsListChanged"):
            tell(subscription, "tools/list_changed")
    return {"content": [], "structuredContent": OUTPUTS[params["name"]][1]}


def result_of(method, params):
    if method == "server/discover":
        return {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES}
    if method == "tools/list":
        tools = [
            {"name": name, "inputSchema": {"type": "object"}, "outputSchema": schema}
            for name, (schema, _) in OUTPUTS.items()
        ]
        return {"tools": tools}
    return call(params)


for message in map(json.loads, sys.stdin):
    method, params = message["method"], message.get("params", {})
    if method == "notifications/cancelled":
        listening.pop(params["requestId"], None)
    elif method == "initialize":
        send(id=message["id"], error={"code": -32022, "message": "Unsupported protocol version"})
    elif method == "subscriptions/listen":
        wanted = listening[message["id"]] = params["notifications"]
        tell(message["id"], "subscriptions/acknowledged", notifications=wanted)
    elif "id" in message:
        send(id=message["id"], result={"resultType": "complete", **result_of(method, params)})
