"""A stdio MCP server that writes what its client dictates, for faults of the wire itself.

Its argument says what it does on server/discover: "reject", "ignore", "die" or "sulk" (reject
everything from then on), or "only" to refuse the handshake instead.
"""

import json
import os
import sys

mode = sys.argv[1]
sulking = False
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("say", "environment")]


def reply(request, **fields):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}), flush=True)


for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    if method is None or "id" not in request:
        continue
    if method == "server/discover" and mode == "only":
        reply(request, result={"supportedVersions": ["2026-07-28"], "capabilities": {}})
    elif method == "server/discover" and mode == "die":
        sys.exit("unknown method")
    elif method == "server/discover" and mode == "ignore":
        pass
    elif method == "server/discover" or sulking or (method == "initialize" and mode == "only"):
        sulking = mode == "sulk"
        reply(request, error={"code": -32601, "message": "Method not found"})
    elif method == "initialize":
        reply(request, result={"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}})
    elif method == "tools/list":
        reply(request, result={"tools": TOOLS + json.loads(os.environ.get("MORE_TOOLS", "[]"))})
    elif params["name"] == "environment":
        reply(request, result={"content": [], "structuredContent": dict(os.environ)})
    else:
        arguments = params["arguments"]
        text = arguments["line"].replace("$ID", str(request["id"]))
        print(text.replace("$PAD", "x" * arguments.get("pad", 0)), flush=True)
