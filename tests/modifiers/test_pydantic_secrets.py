"""A setting that is a pydantic secret stays one, with no `secret=True`."""

from dataclasses import dataclass

import pytest
from pydantic import SecretStr

from toolmod import Toolbox, from_extension
from toolmod.modifiers import approve, audit, bind, defaults

VALUE = "plain-looking"


@dataclass
class Login:
    word: SecretStr


@pytest.mark.parametrize("modifier", [bind, defaults])
@pytest.mark.parametrize(
    "setting",
    [SecretStr(VALUE), from_extension(Login, "word"), from_extension(Login, "word", "For {}")],
)
def test_only_the_tool_sees_a_pydantic_secret(modifier, setting, tmp_path):
    got, asked, log = [], [], tmp_path / "audit.jsonl"

    def enter(door: str) -> str:
        got.append(door)
        return f"Opened with {door}."

    modifiers = [
        modifier({"door": setting}),
        approve(lambda request: asked.append(request) or True),
        audit(log),
    ]
    session = Toolbox([enter], modifiers).session(extensions=[Login(SecretStr(VALUE))])
    response = session.execute_tool("enter")
    records = log.read_text()
    assert VALUE in got[0] and asked and records and response.text.startswith("Opened")
    assert VALUE not in repr([response, session.explain("enter"), asked, records, session.tools()])
