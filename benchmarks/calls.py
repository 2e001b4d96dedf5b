"""A validated call to a function tool with ten modifiers."""

import asyncio
import inspect

from benchmarks.call_peers import composio_call, fastmcp_call, pydantic_ai_call, pydantic_ai_chain
from benchmarks.timing import at_least, at_most, interleaved, report
from toolmod import Toolbox, after_execute, around_execute, before_execute, tool

ARGUMENTS = {"a": 1, "b": 2}


def add(a: int, b: int) -> int:
    return a + b


@tool(slug="add")
async def async_add(a: int, b: int) -> int:
    return a + b


def other() -> None: ...


def unchanged(tool, toolkit, value):
    return value


@around_execute
async def pass_on(tool, toolkit, params, call_next):
    return await call_next(params)


FIVE = [unchanged] * 5
TEN = [*map(before_execute, FIVE), *map(after_execute, FIVE)]
UNMATCHED = [unchanged] * 990


def bare_loop():
    """The same eleven functions, with no copying, validation, context or response."""
    value = ARGUMENTS
    for modify in FIVE:
        value = modify("add", "local", value)
    value = add(**value)
    for modify in FIVE:
        value = modify("add", "local", value)
    return value


def sync_call(modifiers):
    session = Toolbox([add, other], modifiers).session()
    return lambda: session.execute_tool("add", ARGUMENTS).data


def async_call(modifiers):
    session = Toolbox([async_add], modifiers).session()

    async def call():
        return (await session.aexecute_tool("add", ARGUMENTS)).data

    return call


def measure(ways):
    for name, way in ways.items():
        assert (asyncio.run(way()) if inspect.iscoroutinefunction(way) else way()) == 3, name
    # Rounds of about 8 ms for every way: a busy machine disturbs each alike, and each gets warm.
    repeats = {name: int(0.008 / once) + 1 for name, once in interleaved(ways, 20, 5).items()}
    return interleaved(ways, repeats, rounds=120)


def run():
    unmatched = map(before_execute(tools="other"), UNMATCHED)
    sync_ways = {
        "bare loop": bare_loop,
        "toolmod": sync_call(TEN),
        "toolmod, 990 more": sync_call([*TEN, *unmatched]),
        "Composio, 990 more": composio_call(add, ARGUMENTS, FIVE, FIVE, UNMATCHED),
    }
    async_ways = {
        "toolmod, async": async_call(TEN),
        "Pydantic AI": pydantic_ai_call(async_add, ARGUMENTS, FIVE, FIVE),
        "Pydantic AI's toolsets alone": pydantic_ai_chain(async_add, ARGUMENTS, FIVE, FIVE),
        "FastMCP": fastmcp_call(async_add, ARGUMENTS, FIVE, FIVE),
        "async, no modifier": async_call([]),
        "async, one around modifier": async_call([pass_on]),
    }
    best = measure(sync_ways) | measure(async_ways)
    for name, seconds in best.items():
        report(name, f"{seconds * 1e6:,.2f} µs")
    for slower, quicker, judge, target in [
        ("toolmod", "bare loop", at_most, 8),
        ("Pydantic AI", "toolmod, async", at_least, 5),
        ("Pydantic AI's toolsets alone", "toolmod, async", at_least, 5),
        ("FastMCP", "toolmod, async", at_least, 25),
        ("toolmod, 990 more", "toolmod", at_most, 1.1),
        ("Composio, 990 more", "toolmod, 990 more", at_least, 20),
        ("async, one around modifier", "async, no modifier", at_most, 2),
    ]:
        judge(f"{slower} / {quicker}", best[slower] / best[quicker], target)
