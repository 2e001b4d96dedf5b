"""One list of modifiers has one outcome in every provider's loop and every framework."""

import importlib
import json
import pkgutil
from dataclasses import dataclass

import pytest

from tests.support import hosts
from tests.support.hosts import Call, Model
from toolmod import Toolbox, ToolError, before_execute, from_extension
from toolmod.modifiers import approve, bind, deny, redact, rename, truncate

SECRET = "ghp_" + "a1B2" * 9
REPORT = "".join(f'Line {number} says "é".\n' for number in range(150))


@dataclass(frozen=True)
class Tenant:
    account: str


class Shop:
    """Tools, their rules, and a record of what ran."""

    def __init__(self):
        self.ran, self.modified, self.asked = [], [], []

        @before_execute
        def count(tool, toolkit, params):
            self.modified.append(tool)
            return params

        self.toolbox = Toolbox(
            [self.balance, self.lookup, self.wipe, self.sync, self.crash, self.report, self.refund],
            [
                count,
                bind({"account": from_extension(Tenant, "account")}),
                rename(tool="find_order", parameters={"number": "order_id"}, tools="lookup"),
                deny("wipe"),
                redact(),
                approve(tools="refund"),
                truncate(1000),
            ],
        )

    def balance(self, account: str, currency: str = "EUR") -> str:
        """Get the balance."""
        self.ran.append(("balance", account, currency))
        return "12 left"

    def lookup(self, number: int) -> dict:
        """Find an order."""
        self.ran.append(("lookup", number))
        return {"shipped": True, "note": None}

    def wipe(self) -> None:
        """Delete everything."""
        self.ran.append(("wipe",))

    def sync(self) -> None:
        """Synchronise."""
        raise ToolError(f"The token {SECRET} was refused.")

    def crash(self) -> None:
        """Break."""
        raise RuntimeError(f"With {SECRET}")

    def report(self) -> str:
        """Get the long report."""
        return REPORT

    def refund(self, account: str, amount: int) -> str:
        """Pay money back."""
        self.ran.append(("refund", account, amount))
        return "refunded"


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(params=[module.name for module in pkgutil.iter_modules(hosts.__path__)])
def play(request, shop):
    """`play(script)` runs it in each host, and returns the model."""
    host = importlib.import_module(f"{hosts.__name__}.{request.param}")

    def play(script, answer=None, **options):
        def approve(question):
            shop.asked.append(question)
            return answer

        model = Model(script)
        host.run(shop.toolbox.session(**options), model, Tenant("acct-7731"), approve)
        assert "acct-7731" not in model.read
        return model

    return play


def calls(*wanted):
    for name, arguments in wanted:
        yield Call(name, arguments)


def test_a_bound_parameter_is_hidden_and_filled_from_the_runs_context(play, shop):
    model = play(calls(("balance", {})))
    assert list(model.tools["balance"]["properties"]) == ["currency"]
    assert "12 left" in model.results[0]
    assert (shop.ran, shop.modified) == ([("balance", "acct-7731", "EUR")], ["balance"])


def test_a_forged_value_is_refused_and_the_run_goes_on(play, shop):
    model = play(calls(("balance", {"account": "other"}), ("balance", {"currency": "USD"})))
    assert "account" in model.results[0]
    assert shop.ran == [("balance", "acct-7731", "USD")]


def test_a_renamed_tool_answers_only_to_its_new_names(play, shop):
    model = play(
        calls(
            ("find_order", {"order_id": "5"}),
            ("find_order", {"order_id": "five"}),
            ("find_order", {"number": 6}),
            ("lookup", {"number": 7}),
        )
    )
    assert json.loads(model.results[0]) == {"shipped": True, "note": None}
    assert "order_id" in model.results[1]
    assert (shop.ran, len(model.results)) == ([("lookup", 5)], 4)


def test_a_denied_tool_is_not_shown_and_does_not_run(play, shop):
    model = play(calls(("wipe", {}), ("balance", {})))
    assert "wipe" not in model.tools
    assert [call[0] for call in shop.ran] == ["balance"]


def test_a_secret_in_an_error_never_reaches_the_model(play):
    model = play(calls(("sync", {}), ("crash", {})))
    assert "was refused" in model.results[0] and "RuntimeError" in model.results[1]
    assert SECRET not in model.read


def test_a_truncated_result_is_read_to_its_end(play):
    pages = []

    def script():
        handle, offset = json.loads((yield Call("report", {})))["handle"], 0
        while offset is not None:
            page = json.loads((yield Call("read_result", {"handle": handle, "offset": offset})))
            pages.append(page["text"])
            offset = page["next_offset"]

    model = play(script())
    assert "".join(pages) == REPORT
    assert max(map(len, model.results)) <= 1000


def test_meta_tools_find_describe_and_call(play, shop):
    def script():
        name = json.loads((yield Call("search_tools", {"query": "balance"})))["tools"][0]["name"]
        yield Call("get_tool_schemas", {"names": [name]})
        yield Call("call_tools", {"calls": [{"name": name, "arguments": {}}, {"name": "wipe"}]})

    model = play(script(), meta_tools=True)
    assert set(model.tools) == {"search_tools", "get_tool_schemas", "call_tools", "read_result"}
    assert "currency" in model.results[1] and "account" not in model.results[1]
    assert [r["successful"] for r in json.loads(model.results[2])["results"]] == [True, False]
    assert (shop.ran, shop.modified) == ([("balance", "acct-7731", "EUR")], ["balance"])


@pytest.mark.parametrize("answer", [True, False])
def test_an_approval_shows_the_final_arguments_and_decides(play, shop, answer):
    model = play(calls(("refund", {"amount": "30"}), ("find_order", {"order_id": 1})), answer)
    [question] = shop.asked
    assert "acct-7731" in question and "30" in question
    assert shop.ran == [("refund", "acct-7731", 30)] * answer + [("lookup", 1)]
    assert ("refunded" in model.results[0]) == answer


def test_an_approval_in_a_batch_comes_before_any_tool_and_each_runs_once(play, shop):
    batch = [{"name": "balance"}, {"name": "refund", "arguments": {"amount": 30}}]
    play(calls(("call_tools", {"calls": batch})), True, meta_tools=True)
    assert [call[0] for call in shop.ran] == ["balance", "refund"]
    assert len(shop.asked) == 1
