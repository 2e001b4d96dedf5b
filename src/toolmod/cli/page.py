"""Reports for people: coloured and wrapped in a terminal, plain in a pipe."""

import os
import textwrap
from typing import Any, TextIO

import typer

from toolmod.cli.terminal import has_colour, visible

_STYLES: dict[str, dict[str, Any]] = {
    "bold": {"bold": True},
    "dim": {"dim": True},
    **{colour: {"fg": colour} for colour in ("red", "green", "yellow", "cyan")},
}


class Page:
    """Writes lines to `output`. Whatever a terminal would obey is escaped, in a pipe too."""

    def __init__(self, output: TextIO) -> None:
        self._output = output
        self._has_colour = has_colour(output)
        self._width = os.get_terminal_size(output.fileno()).columns if output.isatty() else 0

    def line(self, *parts: tuple[str, str]) -> None:
        """One line, of parts that each have a text and a style."""
        texts = (self._styled(visible(text).replace("\n", "\\n"), style) for text, style in parts)
        print(*texts, sep="", file=self._output, flush=True)

    def paragraph(self, text: str, style: str = "", indent: int = 0, hang: int = 0) -> None:
        """`text` at `indent`. What doesn't fit the terminal goes on, `hang` columns further in."""
        room = self._width - indent
        for line in visible(text).splitlines():
            pieces = [line]
            if len(line) > room > hang:
                pieces = textwrap.wrap(
                    line, room, subsequent_indent=" " * hang, break_on_hyphens=False
                )
            for piece in pieces:
                self.line((" " * indent, ""), (piece, style))

    def change(self, line: str, indent: int) -> None:
        """A line of a diff."""
        self.paragraph(line, "red" if line.startswith("-") else "green", indent, hang=2)

    def _styled(self, text: str, style: str) -> str:
        return typer.style(text, **_STYLES[style]) if style and self._has_colour else text
