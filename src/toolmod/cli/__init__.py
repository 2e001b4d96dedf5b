"""The `toolmod` command."""

__all__ = ["main"]


def main() -> None:
    """Run the command line in `sys.argv`, and exit with its status."""
    from toolmod.cli.app import run

    run()
