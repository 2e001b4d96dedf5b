"""`${NAME}` in a config file's strings, and keeping values out of its errors."""

import os
import re
from collections.abc import Iterator
from typing import Any

from toolmod.core.errors import ConfigurationError

_REFERENCE = re.compile(
    r"(?P<escape>\$\$\{)|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>(?:(?!\$\{)[^}])*))?\})?",
    re.ASCII,
)
# A parser repeats the part of its input at which it stopped: a long word, or one in quotes.
_PIECE = re.compile(r"""[\w-]{6,}|(?<=')[^'\s]+(?=')|(?<=")[^"\s]+(?=")""")


def expand(value: Any, key: str) -> Any:
    """`value` with the variables in its strings read. What a variable holds is taken as it is."""
    if isinstance(value, dict):
        return {name: expand(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [expand(item, key) for item in value]
    if isinstance(value, str):
        return _REFERENCE.sub(lambda reference: _read(reference, key), value)
    return value


def _read(reference: re.Match[str], key: str) -> str:
    if reference["escape"]:
        return "${"
    if not (name := reference["name"]):
        raise ConfigurationError(
            f"{key!r} has a ${{ that starts neither ${{NAME}} nor ${{NAME:-default}}. "
            "Write $${ for the characters themselves."
        )
    if reference["default"] is not None:
        return os.environ.get(name) or reference["default"]
    if name not in os.environ:
        raise ConfigurationError(
            f"{key!r} needs the environment variable {name}, which is not set. "
            f"Set it, or write ${{{name}:-default}}."
        )
    return os.environ[name]


def variables_in(value: object) -> list[str]:
    """What the variables that `value` names hold."""
    names = (match["name"] for text in _strings(value) for match in _REFERENCE.finditer(text))
    return [os.environ.get(name, "") for name in names if name]


def conceal(message: str, values: object) -> str:
    """`message`, which other code wrote, without the strings in `values` or pieces of them."""
    forms = {form for text in _strings(values) for form in (text, repr(text)[1:-1]) if form}
    for form in sorted(forms, key=len, reverse=True):
        if len(form) >= 6:
            message = message.replace(form, "...")
        elif len(form) > 2 and form in message:  # shorter ones are the message's own words too
            message = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "...", message)

    def hide(piece: re.Match[str]) -> str:
        return "..." if any(piece[0] in form for form in forms) else piece[0]

    return _PIECE.sub(hide, message)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
