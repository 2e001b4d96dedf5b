"""Three modifiers in front of the real mcp-server-git. Exits with 1 if a claim doesn't hold."""

import json
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from toolmod import Toolbox, from_extension
from toolmod.mcp import MCPSource
from toolmod.modifiers import bind, deny, redact

PASSWORD = "made-up-7Hq2xVb9"


@dataclass(frozen=True)
class Workspace:
    path: str


def git(repository, *arguments):
    identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.com"]
    command = ["git", "-C", repository, *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def make_workspace(path):
    """A repository with one commit, and a password staged for the next."""
    path.mkdir()
    git(path, "init")
    git(path, "commit", "--allow-empty", "--message", f"Start the {path.name} service")
    (path / ".env").write_text(f"PORT=8080\nDB_PASSWORD={PASSWORD}\n")
    git(path, "add", "--force", ".env")
    return Workspace(str(path))


def call(session, tool, **arguments):
    response = session.execute_tool(tool, arguments)
    print(f"   {session.id}> {tool} {json.dumps(arguments)}")
    print(textwrap.indent(response.text.strip(), "     | "))
    return response


def check(claim, holds):
    if not holds:
        sys.exit(f"   FAILED: {claim}")
    print(f"   ok: {claim}")


def show(toolbox, scratch):
    shop_files, blog_files = make_workspace(scratch / "shop"), make_workspace(scratch / "blog")
    shop = toolbox.session("shop", extensions=[shop_files])
    blog = toolbox.session("blog", extensions=[blog_files])
    shown = {tool.name: tool.input_parameters for tool in shop.tools()}

    print("1. A hidden parameter is filled differently for two callers")
    shop_log, blog_log = call(shop, "git_log"), call(blog, "git_log")
    check("the model is never shown repo_path", "repo_path" not in json.dumps(shown))
    check(
        "each caller read its own repository",
        "shop service" in shop_log.text and "blog service" in blog_log.text,
    )

    print("\n2. A forged value is refused")
    forged = call(shop, "git_log", repo_path=blog_files.path)
    check("the other repository stays out of reach", forged.error_kind == "invalid_arguments")

    print("\n3. A tool is denied")
    reset = call(shop, "git_reset")
    check("git_reset is not listed, and fails", "git_reset" not in shown and not reset.successful)
    check("the change is still staged", PASSWORD in git(shop_files.path, "diff", "--cached"))

    print("\n4. A secret is redacted")
    diff = json.dumps(call(shop, "git_diff_staged").to_mcp())
    check("the password is gone, and the rest is not", PASSWORD not in diff and "PORT=8080" in diff)


if __name__ == "__main__":
    toolbox = Toolbox(
        [MCPSource("git", command="mcp-server-git")],
        modifiers=[
            bind({"repo_path": from_extension(Workspace, "path")}),
            deny(["git_reset"]),
            redact(),
        ],
    )
    with tempfile.TemporaryDirectory() as scratch, toolbox:
        show(toolbox, Path(scratch))
