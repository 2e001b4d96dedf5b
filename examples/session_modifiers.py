"""Meta modifiers that check a session's permissions and keep its metrics.

Run it with: python examples/session_modifiers.py
"""

from toolmod import (
    Extension,
    SessionState,
    Toolbox,
    ToolDenied,
    after_execute_meta,
    before_execute_meta,
)


def list_invoices(customer: str) -> list[str]:
    """List a customer's unpaid invoices."""
    return [f"{customer}-001", f"{customer}-002"]


@before_execute_meta(tools=["call_tools"])
def check_permissions(tool, toolkit, session_id, params, state: Extension[SessionState]):
    if "run_batches" not in state.get("permissions", []):
        raise ToolDenied("This session may not run batches.")
    return params


@after_execute_meta
def keep_metrics(tool, toolkit, session_id, response, state: Extension[SessionState]):
    state.increment("succeeded" if response.successful else "failed")
    return response


if __name__ == "__main__":
    toolbox = Toolbox([list_invoices], [check_permissions, keep_metrics])
    toolbox.session("clerk").state.set("permissions", ["run_batches"])
    for name in ("clerk", "guest"):
        session = toolbox.session(name, meta_tools=True)
        [best] = session.execute_tool("search_tools", {"query": "unpaid invoices"}).data["tools"]
        calls = [{"name": best["name"], "arguments": {"customer": "acme"}}]
        print(f"{name}: {session.execute_tool('call_tools', {'calls': calls}).text}")
        print("  metrics:", {key: session.state.get(key, 0) for key in ("succeeded", "failed")})
