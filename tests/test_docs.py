"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from toolmod import modifiers
from toolmod.config import load

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n*```text\n(.*?)^```$)?", re.M | re.S)
CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.M | re.S)
END_OF_BLOCK = "\0"
TOML = re.compile(r"^```toml\n(.*?)^```$", re.M | re.S)
SECTION = re.compile(r"^### (\w+)\n(.*?)(?=^##|\Z)", re.M | re.S)
BUILT_INS = dict(SECTION.findall((ROOT / "docs/built-ins.md").read_text(encoding="utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_run_and_print_what_the_page_says(page, git_repo, tmp_path):
    examples = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    script = tmp_path / "page.py"
    blocks = [f"{code}\nprint(end={END_OF_BLOCK!r})\n" for code, _ in examples]
    script.write_text("".join(blocks), encoding="utf-8")

    run = subprocess.run([sys.executable, script], cwd=git_repo(), capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    for (_, expected), printed in zip(examples, run.stdout.split(END_OF_BLOCK)[:-1], strict=True):
        if expected:
            assert printed == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    prose = CODE.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_a_section_for_each_built_in_and_no_other():
    assert sorted(BUILT_INS) == sorted(modifiers.__all__)


@pytest.mark.parametrize("name", BUILT_INS)
def test_a_built_in_has_a_python_example_and_a_toml_one_that_loads(name, tmp_path):
    [(python, _)] = EXAMPLE.findall(BUILT_INS[name])
    [toml] = TOML.findall(BUILT_INS[name])
    assert f"modifiers.{name}(" in python
    assert f'use = "{name}"' in toml

    config = tmp_path / "toolmod.toml"
    config.write_text(f'[servers.git]\ncommand = "mcp-server-git"\n\n{toml}', encoding="utf-8")
    load(config)
