"""From files and command-line settings to a `Toolbox`."""

from toolmod.config.file import load

__all__ = ["load"]
