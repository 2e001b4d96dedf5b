"""From files and command-line settings to a `Toolbox`."""

from toolmod.config.file import load
from toolmod.config.servers import read_servers

__all__ = ["load", "read_servers"]
