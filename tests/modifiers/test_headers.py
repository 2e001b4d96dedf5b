import pytest

from tests.support.tools import Recorder, Tenant, session_of
from toolmod import ConfigurationError, ToolExecuteParams, from_extension
from toolmod.modifiers import headers

PER_CALLER = headers({"Authorization": from_extension(Tenant, "id", "Bearer {}"), "X-Try": 1})


def test_a_callers_header_replaces_any_other_spelling_of_it():
    tool = Recorder()
    params = ToolExecuteParams(headers={"authorization": "old", "Accept": "x"})
    session_of(tool, PER_CALLER).execute_tool("echo", params, [Tenant("a")])
    assert tool.calls[0].headers == {"Accept": "x", "Authorization": "Bearer a", "X-Try": "1"}


@pytest.mark.parametrize("value", ["t0k\r\nX-Admin: 1", "t0k\n", "t0k\0"])
def test_a_line_break_is_refused_without_showing_the_value(value):
    tool = Recorder()
    with pytest.raises(ConfigurationError, match="line break") as made:
        headers({"A": value})
    with pytest.raises(ConfigurationError, match="line break") as called:
        session_of(tool, PER_CALLER).execute_tool("echo", {}, [Tenant(value)])
    assert "t0k" not in f"{made.value}{called.value}"
    assert tool.calls == []


def test_a_bad_name_is_refused():
    with pytest.raises(ConfigurationError, match="valid name"):
        headers({"A: b\n": "c"})
