import json
import subprocess

import pytest

REDACT = '[[modifiers]]\nuse = "redact"'


@pytest.fixture
def check(tmp_path):
    def run(argv, more=""):
        server = f"[servers.s]\ncommand = {json.dumps(argv[0])}\nargs = {json.dumps(argv[1:])}\n"
        (tmp_path / "toolmod.toml").write_text(server + more)
        return subprocess.run(["toolmod", "check"], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("more", "advises"),
    [
        (REDACT, True),
        ('[[modifiers]]\nuse = "rename"\nprefix = true', False),
        ("forward = []\n" + REDACT, False),
        ('forward = ["resources"]\n' + REDACT, False),
    ],
)
def test_resources_beside_rules_are_advice_until_forward_is_set(check, node_server, more, advises):
    run = check(node_server("everything"), more)
    assert (run.returncode, "advice [resources]" in run.stdout) == (0, advises)


def test_a_server_without_resources_gets_no_advice(check, git_server):
    assert check(git_server, REDACT).stdout.startswith("No problems")


def test_a_tool_that_is_left_out_as_invalid_is_a_problem(check, unruly):
    run = check(unruly("--invalid-tool"))
    assert run.returncode == 1
    assert "lists the tool 'no_schema', which is invalid" in run.stdout
