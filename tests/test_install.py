"""The package works once installed, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
RULES = """
import sys, toolmod
from toolmod.modifiers import bind, deny
assert toolmod.__file__.startswith(sys.prefix), toolmod.__file__
modifiers = [bind({"repo_path": "."}), deny(["git_reset"])]
"""


@pytest.mark.timeout(600)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_guards_a_real_server(origin, git_server, git_repo, tmp_path):
    uv = shutil.which("uv", path=sysconfig.get_path("scripts"))
    if uv is None:
        pytest.skip("Needs uv: run scripts/setup test.")
    if origin == "wheel":
        subprocess.run([uv, "build", "--out-dir", tmp_path / "dist", ROOT], check=True)
        [package] = (tmp_path / "dist").glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("Needs a git clone.")
    venv = tmp_path / "venv"
    subprocess.run([uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "--python", venv, package], check=True, cwd=tmp_path)
    repository = git_repo("shop")
    (repository / "rules.py").write_text(RULES)

    def call(tool):
        command = [venv / "bin/toolmod", "call", tool, "-m", "rules.py", "--", *git_server]
        return subprocess.run(command, cwd=repository, capture_output=True, text=True)

    log = call("git_log")
    assert "Start shop" in log.stdout, log.stderr
    assert call("git_reset").returncode == 1
