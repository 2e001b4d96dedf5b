"""The least that an MCP server on stdio can be, so that what is timed is the proxy."""

import json
import os
import sys

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def answer(method, params):
    match method:
        case "tools/call":
            content = [{"type": "text", "text": params["arguments"]["text"]}]
            return {"result": {"content": content, "_meta": {"pid": os.getpid()}}}
        case "tools/list":
            return {"result": {"tools": [{"name": "echo", "inputSchema": SCHEMA}]}}
        case "initialize":
            offer = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
            return {"result": {**offer, "serverInfo": {"name": "echo", "version": "1"}}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:
            outcome = answer(request["method"], request.get("params"))
            reply = json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome})
            os.write(1, f"{reply}\n".encode())
