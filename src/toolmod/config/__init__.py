"""From files and command-line settings to a `Toolbox`."""
