import pytest

from tests.support.schemas import STRING, obj
from tests.support.tools import Recorder, session_of
from toolmod import ConfigurationError
from toolmod.modifiers import deny, rename


def git():
    return [Recorder("push", "git"), Recorder("GIT_pull", "git"), Recorder("post", "my.web")]


@pytest.mark.parametrize(
    ("modifiers", "names"),
    [
        ([rename("send", tools="push")], ["send", "GIT_pull", "post"]),
        ([rename({"push": "post", "post": "push"})], ["post", "GIT_pull", "push"]),
        ([rename(prefix=True)], ["git_push", "GIT_pull", "my_web_post"]),
        ([rename(prefix="p", toolkits="git")], ["ppush", "pGIT_pull", "post"]),
        ([rename({"push": "up"}), rename(prefix=True)], ["git_up", "GIT_pull", "my_web_post"]),
    ],
)
def test_tools_are_shown_and_called_under_their_new_names(modifiers, names):
    tools = git()
    session = session_of(tools, *modifiers)
    assert sorted(schema.name for schema in session.tools()) == sorted(names)
    for tool, name in zip(tools, names, strict=True):
        assert session.execute_tool(name).successful and len(tool.calls) == 1


def test_the_tool_gets_its_own_parameter_names_and_the_model_cannot_use_them():
    tool = Recorder(properties={"q": STRING, "page": obj(n=STRING)})
    session = session_of(tool, rename(parameters={"q": "query", "page.n": "number"}))
    session.execute_tool("echo", {"query": "a", "page": {"number": "1"}})
    assert session.execute_tool("echo", {"q": "a"}).error_kind == "invalid_arguments"
    assert tool.arguments == [{"q": "a", "page": {"n": "1"}}]


@pytest.mark.parametrize("order", [1, -1])
def test_a_denied_tool_stays_denied_under_any_name(order):
    tools = git()
    session = session_of(tools, *[rename("send", tools="push"), deny("push")][::order])
    assert {session.execute_tool(name).error_kind for name in ("push", "send")} == {"unknown_tool"}
    assert tools[0].calls == []


def test_denying_a_shown_name_is_an_error_that_gives_the_own_name():
    with pytest.raises(ConfigurationError, match="own name, here 'push'"):
        session_of(git(), rename("send", tools="push"), deny("send")).tools()


def test_a_name_that_is_taken_is_an_error_that_names_both():
    with pytest.raises(ConfigurationError, match=r"push.*post|post.*push"):
        session_of(git(), rename({"push": "post"})).tools()
    tool = Recorder(properties={"a": STRING, "b": STRING})
    with pytest.raises(ConfigurationError, match="'a' and 'b'"):
        session_of(tool, rename(parameters={"a": "b"})).tools()


@pytest.mark.parametrize(
    "settings", [{}, {"tool": ""}, {"tool": {"a": 1}}, {"parameters": ["a"]}, {"prefix": 1}]
)
def test_wrong_settings_are_refused_at_once(settings):
    with pytest.raises(ConfigurationError, match="rename"):
        rename(**settings)
