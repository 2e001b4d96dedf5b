"""A validated call to a function tool with ten modifiers."""

from benchmarks.timing import interleaved, report
from toolmod import Toolbox, after_execute, before_execute

ARGUMENTS = {"a": 1, "b": 2}


def add(a: int, b: int) -> int:
    return a + b


def other() -> None: ...


def unchanged(tool, toolkit, value):
    return value


FIVE = [unchanged] * 5
TEN = [*map(before_execute, FIVE), *map(after_execute, FIVE)]
UNMATCHED = [before_execute(unchanged, tools="other") for _ in range(990)]


def bare_loop():
    """The same eleven functions, with no copying, validation, context or response."""
    value = ARGUMENTS
    for modify in FIVE:
        value = modify("add", "local", value)
    value = add(**value)
    for modify in FIVE:
        value = modify("add", "local", value)
    return value


def caller(modifiers):
    session = Toolbox([add, other], modifiers).session()
    assert session.execute_tool("add", ARGUMENTS).data == bare_loop()
    return lambda: session.execute_tool("add", ARGUMENTS)


def run():
    ways = {"bare": bare_loop, "ten": caller(TEN), "thousand": caller(TEN + UNMATCHED)}
    bare, ten, thousand = interleaved(ways, repeats=2000, rounds=50).values()
    report("bare loop", f"{bare * 1e6:.2f} µs")
    report("toolmod", f"{ten * 1e6:.2f} µs")
    report("toolmod / bare loop", f"{ten / bare:.1f}x", "at most 8x", ten <= 8 * bare)
    ratio = thousand / ten
    report("990 more that don't match / toolmod", f"{ratio:.2f}x", "at most 1.1x", ratio <= 1.1)
