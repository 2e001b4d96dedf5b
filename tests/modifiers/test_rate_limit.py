import time

from tests.support.tools import Recorder, Tenant, session_of
from toolmod import from_extension
from toolmod.modifiers import rate_limit


def test_the_window_slides_over_all_tools_and_the_refusal_says_how_long_to_wait(monkeypatch):
    session = session_of([Recorder("a"), Recorder("b")], rate_limit(2, 60))
    start = time.monotonic() // 1

    def at(seconds, name="a"):
        monkeypatch.setattr(time, "monotonic", lambda: start + seconds)
        return session.execute_tool(name)

    assert at(0).successful and at(50, "b").successful
    refusal = at(55)
    assert (refusal.error_kind, refusal.error[-23:]) == ("denied", "Try again in 5 seconds.")
    assert at(60).successful
    assert "in 49 seconds" in at(61).error


def test_callers_are_counted_apart_if_per_says_so():
    session = session_of(Recorder(), rate_limit(1, 600, per=from_extension(Tenant, "id")))
    outcomes = [session.execute_tool("echo", {}, [Tenant(name)]).successful for name in "aba"]
    assert outcomes == [True, True, False]


def test_one_second_is_singular(monkeypatch):
    now = time.monotonic() // 1
    monkeypatch.setattr(time, "monotonic", lambda: now)
    session = session_of(Recorder(), rate_limit(1, 1))
    session.execute_tool("echo")
    refusal = session.execute_tool("echo")
    assert refusal.error == "Rate limit reached: 1 per 1 second. Try again in 1 second."
