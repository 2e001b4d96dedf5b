"""Run `toolmod call --explain` in a terminal, and save what it shows as an SVG.

Usage: python scripts/picture.py FILE.svg. The rules are the README's own TOML block.
"""

import io
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

README = Path(__file__).parent.parent / "README.md"
COMMAND = """toolmod call git_diff_staged '{"context_lines": "0"}' --explain"""
COLUMNS = 100
# Rich's template loads a font from the web, which an image in a page may not do.
TEMPLATE = re.sub(r"@font-face {{.*?}}\s*", "", CONSOLE_SVG_FORMAT, flags=re.S)


def make_project(folder: Path) -> None:
    """A repository with a password staged, and the README's rules."""
    rules = README.read_text(encoding="utf-8").split("```toml\n")[1].split("```")[0]
    (folder / "toolmod.toml").write_text(rules, encoding="utf-8")
    (folder / ".env").write_text("DB_PASSWORD=made-up-7Hq2xVb9\n")
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    subprocess.run(["git", "add", "--force", ".env"], cwd=folder, check=True)


def run_in_terminal(folder: Path) -> str:
    """What the command writes to a terminal, colours included."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, COLUMNS))
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm"}
    process = subprocess.Popen(shlex.split(COMMAND), cwd=folder, env=environment, stdout=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while chunk := os.read(screen, 4096):
            shown += chunk
    if process.wait():
        sys.exit(f"`{COMMAND}` failed, so the picture is unchanged.")
    return shown.decode().replace("\r\n", "\n").rstrip()


def draw(shown: str, path: str) -> None:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text(f"$ {COMMAND}", "bold"), Text.from_ansi(shown), sep="\n")
    console.save_svg(path, title="", theme=MONOKAI, code_format=TEMPLATE, unique_id="explain")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_project(Path(scratch))
        draw(run_in_terminal(Path(scratch)), sys.argv[1])
