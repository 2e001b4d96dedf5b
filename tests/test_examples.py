import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def output_of(example):
    return subprocess.check_output([sys.executable, EXAMPLES / example], text=True)


def test_every_claim_of_the_demo_holds(git_server):
    assert output_of("demo.py").count("ok: ") == 6


def test_the_usage_example_changes_only_the_tools_in_scope():
    output = output_of("modifiers_usage.py")
    assert output.count("Look for a duplicate first.") == 1
    assert "'labels': ['automated']" in output
    assert "log: tracker/count_tickets" in output
    assert "log: chat" not in output
