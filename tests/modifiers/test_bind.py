import itertools
from pathlib import Path

import pytest

from tests.support.tools import Recorder, Tenant, session_of
from toolmod import (
    ConfigurationError,
    MissingExtension,
    Tool,
    Toolbox,
    ToolSchema,
    before_execute,
    from_extension,
)
from toolmod.modifiers import bind, defaults


def account_tool():
    return Recorder(properties={"account": {"type": "string"}, "n": {}}, required=["account"])


def test_each_caller_gets_its_own_value_and_none_can_send_one():
    tool = account_tool()
    session = session_of(tool, bind({"account": from_extension(Tenant, "id")}))
    assert "account" not in str(session.tools())
    for name in ("a", "b"):
        assert session.execute_tool("echo", {}, [Tenant(name)]).data == {"account": name}
    forged = session.execute_tool("echo", {"account": "x"}, [Tenant("a")])
    unknown = session.execute_tool("echo", {"zzzzzzz": "x"}, [Tenant("a")])
    assert forged.error == unknown.error.replace("zzzzzzz", "account")
    with pytest.raises(MissingExtension):
        session.execute_tool("echo")
    assert len(tool.calls) == 2


def test_a_dotted_name_is_filled_even_if_the_model_leaves_its_parent_out():
    nested = {"type": "object", "properties": {"org": {}, "q": {}}}
    session = session_of(Recorder(properties={"filter": nested}), bind({"filter.org": "a"}))
    assert session.execute_tool("echo").data == {"filter": {"org": "a"}}
    assert session.execute_tool("echo", {"filter": {"q": 1}}).data == {
        "filter": {"q": 1, "org": "a"}
    }
    assert not session.execute_tool("echo", {"filter": {"org": "b"}}).successful


def test_tools_that_lack_the_parameter_are_skipped_and_need_no_context():
    bound = bind({"account": from_extension(Tenant, "id")})
    assert session_of([account_tool(), Recorder("other")], bound).execute_tool("other").data == {}


@pytest.mark.parametrize(
    ("modifier", "message"),
    [
        (bind({"acount": 1}), "no tool in its scope has. Did you mean 'account'"),
        (bind({"account": 1}, tools=["echo", "other"]), "the tool 'other' lacks"),
        (bind({"account": 1}, toolkits="lokal"), "Did you mean 'local'"),
    ],
)
def test_a_typo_cannot_leave_a_parameter_open(modifier, message):
    with pytest.raises(ConfigurationError, match=message):
        session_of([account_tool(), Recorder("other")], modifier).tools()


def test_each_call_gets_a_fresh_json_copy_of_the_value():
    @before_execute
    def grow(tool, toolkit, params):
        params.arguments["text"].append("b")
        return params

    session = session_of(Recorder(), bind({"text": [Path("a")]}), grow)
    assert [session.execute_tool("echo").data for _ in "12"] == [{"text": ["a", "b"]}] * 2


def catalog_tool(row):
    definition = {key: value for key, value in row.items() if key != "toolkit"}
    return Tool(ToolSchema.from_mcp(definition, row["toolkit"]), lambda params: params.arguments)


@pytest.mark.filterwarnings("ignore::toolmod.InvalidSchemaWarning")
def test_real_tools_list_unchanged(catalog):
    rows = sorted(catalog, key=lambda row: row["toolkit"])
    listed = []
    for toolkit, group in itertools.groupby(rows, lambda row: row["toolkit"]):
        schemas = Toolbox(map(catalog_tool, group)).session().tools()
        listed += [{"toolkit": toolkit, **schema.to_mcp()} for schema in schemas]
    assert listed == rows and len(rows) == 1575


@pytest.mark.filterwarnings("ignore::toolmod.InvalidSchemaWarning")
def test_any_parameter_of_a_real_tool_can_be_bound(catalog):
    for row in catalog:
        tool = catalog_tool(row)
        for name in row["inputSchema"].get("properties") or ():
            session = session_of(tool, bind({name: "bound"}))
            assert name not in session.tools()[0].input_parameters["properties"]
            assert session.execute_tool(row["name"], {name: 1}).error_kind == "invalid_arguments"
            response = session.execute_tool(row["name"])
            assert response.error_kind == "invalid_arguments" or response.data[name] == "bound"


def test_a_secret_value_is_masked_in_what_any_tool_gives_back_and_in_logs(caplog):
    def login(account: str):
        raise ValueError(f"{account} was refused")

    leaky = Recorder("env", result={"seen": "as open sesame"})
    bound = bind({"account": from_extension(Tenant, "id", "Key {}")}, secret=True)
    session = session_of([login, account_tool(), leaky], bound, extensions=[Tenant("open sesame")])
    assert session.execute_tool("echo").data == {"account": "Key [REDACTED]"}
    assert session.execute_tool("env").data == {"seen": "as [REDACTED]"}
    session.execute_tool("login")
    assert "was refused" in caplog.text and "sesame" not in caplog.text


def test_a_scope_in_the_place_of_secret_is_refused():
    with pytest.raises(ConfigurationError, match="`tools=`"):
        bind({"key": "value"}, "echo")


@pytest.mark.parametrize("modifier", [bind, defaults])
def test_filling_the_only_required_parameter_leaves_no_empty_list(modifier):
    [schema] = session_of(account_tool(), modifier({"account": "a"})).tools()
    assert "required" not in schema.input_parameters
