import pytest

from tests.support.tools import Recorder, session_of
from toolmod import ConfigurationError, UnmatchedScopeWarning
from toolmod.modifiers import allow


def session(modifier):
    tools = [Recorder("get_issue", "github"), Recorder("delete", "github"), Recorder("post", "web")]
    return session_of(tools, modifier)


@pytest.mark.parametrize(
    ("modifier", "left"),
    [
        (allow(["get_*"], toolkits=["github"]), ["get_issue", "post"]),
        (allow("web/*"), ["post"]),
        (allow([]), []),
        (allow([], toolkits="web"), ["get_issue", "delete"]),
    ],
)
def test_only_the_named_tools_of_the_scope_are_shown_and_run(modifier, left):
    assert [schema.name for schema in session(modifier).tools()] == left
    names = ["get_issue", "delete", "post"]
    assert [name for name in names if session(modifier).execute_tool(name).successful] == left


def test_a_typo_warns_if_it_closes_a_tool_and_is_an_error_if_it_leaves_one_open():
    with pytest.warns(UnmatchedScopeWarning, match="Did you mean 'post'"):
        assert session(allow("pots")).tools() == []
    with pytest.raises(ConfigurationError, match="Did you mean 'github'"):
        session(allow("get_*", toolkits="gihub")).tools()
