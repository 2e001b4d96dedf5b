import asyncio
import threading

import pytest

from tests.support.tools import session_of
from toolmod import ConfigurationError
from toolmod.modifiers import timeout


def test_an_async_tool_is_cancelled():
    cancelled = []

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    assert session_of(hang, timeout(0.01)).execute_tool("hang").error_kind == "timeout"
    assert cancelled


def test_a_sync_tool_is_left_behind():
    release = threading.Event()

    def hang():
        release.wait()

    try:
        assert session_of(hang, timeout(0.01)).execute_tool("hang").error_kind == "timeout"
    finally:
        release.set()


def test_a_tools_own_timeout_error_is_its_own_failure():
    def impatient():
        raise TimeoutError

    assert session_of(impatient, timeout(60)).execute_tool("impatient").error_kind == "tool"


@pytest.mark.parametrize("seconds", [0, -1, "5", True, float("nan")])
def test_a_wrong_time_is_refused(seconds):
    with pytest.raises(ConfigurationError, match="above zero"):
        timeout(seconds)
