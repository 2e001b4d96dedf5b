import re
import subprocess
import sys

PROGRAM = """
from typing import NewType, Protocol
from toolmod import *

class Tenant: ...
class Clock(Protocol):
    def now(self) -> float: ...
Token = NewType("Token", str)

def read(extensions: ToolCallExtensions, tenant: Extension[Tenant]) -> None:
    reveal_type(extensions.require(Tenant))  # program.Tenant
    reveal_type(extensions.get(Clock))  # program.Clock | None
    reveal_type(extensions.remove(Token))  # program.Token | None
    reveal_type(tenant)  # program.Tenant

@before_execute(tools=["a"], last=True)
async def right(t: str, k: str, p: ToolExecuteParams, who: Extension[Tenant]) -> ToolExecuteParams:
    return p

class Right:
    def modify(self, tool: str, toolkit: str, s: ToolSchema, who: Extension[Tenant]) -> ToolSchema:
        return s

class Wrong:
    def modify(self, tool: str, toolkit: str, s: ToolSchema) -> str:
        return ""

typed: SchemaModifier = Right()
Toolbox([read], [right, Modifier.schema([], [], Right())])
Modifier.schema([], [], Wrong())  # error

@before_execute  # error
def forgets(tool: str, toolkit: str, params: ToolExecuteParams) -> None: ...

@after_execute(tools="a")  # error
def confused(tool: str, toolkit: str, response: ToolExecutionResponse) -> ToolSchema:
    raise NotImplementedError
"""


def test_mypy_infers_extensions_and_refuses_wrong_modifiers(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    pattern = r'program.py:(\d+): (?:(error)|note: Revealed type is "(.*)")'
    found = {int(line): error or kind for line, error, kind in re.findall(pattern, output)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {n: line.split("  # ")[1] for n, line in lines if "  # " in line}, output
