"""Two gateway processes and one Valkey."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from uuid import uuid4

import httpx2

from tests.support.gateway import ASKABLE, AUDIENCE, ISSUER, SECRET, accepting, client_of, data_of
from tests.support.http_proxy import listening
from tests.support.proxy import proxy_command

CALLERS = 50
TOOLS = '''
from uuid import uuid4
from toolmod import Extension, SessionState, tool

@tool
async def note(state: Extension[SessionState], text: str = "") -> str:
    """Add to the note, and return it."""
    await state.aset("note", whole := await state.aget("note", "") + text)
    return whole

@tool
def cached(tenant: str) -> str:
    """Something new."""
    return f"{tenant} {uuid4()}"

@tool
def report(tenant: str) -> list[str]:
    """Something long."""
    return [f"{tenant} {n}" for n in range(500)]

@tool
def scarce() -> str:
    """Something limited."""
    return "granted"

@tool
def pay(tenant: str) -> str:
    """Something to approve."""
    return f"paid by {tenant}"

tools, modifiers = [note, cached, report, scarce, pay], []
'''
CONFIG = """
modifiers = [
    {{ use = "bind", arguments = {{ tenant = {{ from_caller = "claims.tenant" }} }} }},
    {{ use = "cache", tools = "cached", ttl_seconds = 600, per = {{ from_caller = "id" }} }},
    {{ use = "rate_limit", tools = "scarce", calls = 30, seconds = 600 }},
    {{ use = "approve", tools = "pay" }},
    {{ use = "truncate", max_chars = 1000 }},
]

[proxy]
store = "{store}"
sealing_keys = "{key}"
jwt = {{ issuer = "{issuer}", audience = "{audience}", algorithms = ["HS256"], key = "{secret}" }}
"""


def test_two_replicas_serve_fifty_callers_as_one_and_either_may_die(tmp_path, valkey):
    config, module = tmp_path / "toolmod.toml", tmp_path / "tools.py"
    names = {"issuer": ISSUER, "audience": AUDIENCE, "secret": SECRET}
    config.write_text(CONFIG.format(store=valkey, key=uuid4().hex, **names))
    module.write_text(TOOLS)
    command = proxy_command("-c", config, "-m", module, "--http", 0)
    together = threading.Barrier(CALLERS, timeout=60)

    def client(number, replica):
        tenant = f"tenant{number}"
        return client_of(http, replica.url, f"user{number}", "stateless", ASKABLE, tenant=tenant)

    def work(number):
        one, other = (client(number, replicas[(number + side) % 2]) for side in (0, 1))
        tenant = f"tenant{number}"
        together.wait()
        one.call("note", text=f"from {number}")
        assert other.text("note", text="!") == f"from {number}!"
        assert one.text("cached") == other.text("cached")
        assert one.text("cached").split()[0] == tenant
        handle = data_of(one, "report")["handle"]
        assert f"{tenant} 499" in other.text("read_result", handle=handle, select="[-1]")
        asked = one.request("tools/call", {"name": "pay"})
        assert f"paid by {tenant}" in str(accepting(other, {"name": "pay"}, asked))
        return handle, one.text("scarce")

    def look_back(number):
        own = client(number, replicas[1])
        assert own.text("note") == f"from {number}!"
        read = own.text("read_result", handle=handles[number], select="[0]")
        assert f"tenant{number} 0" in read
        assert own.call("read_result", handle=handles[number - 1])["result"]["isError"]

    with ExitStack() as stack:
        replicas = [stack.enter_context(listening(command)) for _ in range(2)]
        fresh = httpx2.Limits(max_keepalive_connections=0)
        http = stack.enter_context(httpx2.Client(timeout=60, trust_env=False, limits=fresh))
        pool = stack.enter_context(ThreadPoolExecutor(CALLERS))
        handles, answers = zip(*pool.map(work, range(CALLERS)), strict=True)
        assert answers.count("granted") == 30
        assert sum("Rate limit" in answer for answer in answers) == CALLERS - 30
        replicas[0].kill()
        replicas[0].wait()
        list(pool.map(look_back, range(CALLERS)))
