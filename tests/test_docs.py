"""The manual's Python blocks run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n*```text\n(.*?)^```$)?", re.M | re.S)
CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.M | re.S)
END_OF_BLOCK = "\0"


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
