"""Read the text that a model sent as its arguments."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NoReturn

from toolmod.schemas.errors import InvalidArguments
from toolmod.schemas.values import quoted, too_deep, too_large

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_SPACE = re.compile(r"\s*")
_UNFINISHED_TOKEN = re.compile(r"t(ru?)?|f(a(ls?)?)?|n(ul?)?|-|\.|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}")
_PYTHON_LITERAL = re.compile(r"None|True|False|'")
_KINDS = {list: "an array", str: "a string", bool: "a boolean", int: "a number", float: "a number"}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidArguments(f"The key {quoted(key)} appears twice. Send each key once.")
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidArguments(f"The arguments hold {name}, which is not a finite number.")


DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_refuse_constant)


def parse(
    arguments: object, repairs: list[str], max_depth: int, max_bytes: int
) -> Mapping[str, Any]:
    """Return the object that `arguments` is or spells, or raise `InvalidArguments`.

    An edge that has refused the arguments passes its error in their place.
    """
    if isinstance(arguments, InvalidArguments):
        raise arguments
    if isinstance(arguments, str):
        if len(arguments) > max_bytes or len(arguments.encode(errors="replace")) > max_bytes:
            raise too_large(max_bytes)
        try:
            arguments = _read(arguments.strip(), repairs)
        except RecursionError:
            raise too_deep(max_depth) from None
    if arguments is None:
        repairs.append("read missing arguments as {}")
        return {}
    if not isinstance(arguments, Mapping):
        kind = _KINDS.get(type(arguments), f"a {type(arguments).__name__}")
        raise InvalidArguments(f"The arguments must be a JSON object, not {kind}.")
    return arguments


def _read(text: str, repairs: list[str]) -> Any:
    if not text:
        return None
    if fenced := _FENCE.fullmatch(text):
        repairs.append("removed the code fence round the arguments")
        text = fenced[1].strip()
    value = _decode_all(text, repairs)
    if isinstance(value, str) and value.lstrip().startswith("{"):
        repairs.append("decoded arguments that were encoded twice")
        return _decode_all(value.strip(), repairs)
    return value


def _decode_all(text: str, repairs: list[str]) -> Any:
    value, end = _decode(text, 0)
    if end == len(text):
        return value
    # As text, because Python holds 1, 1.0 and true to be equal.
    first, spelling = text[:end], json.dumps(value, sort_keys=True)
    while end < len(text):
        if not isinstance(value, dict) or text[end] != "{":
            raise InvalidArguments(
                "The arguments are followed by other text. Send one JSON object and nothing else."
            )
        start = end
        repeat, end = _decode(text, start)
        if text[start:end] != first and json.dumps(repeat, sort_keys=True) != spelling:
            raise InvalidArguments(
                "The arguments are several different JSON objects joined together, and nothing "
                "ran. Make a separate call for each."
            )
    repairs.append("kept one of several identical objects")
    return value


def _decode(text: str, start: int) -> tuple[Any, int]:
    """Return the value at `start`, and where whatever follows it begins."""
    try:
        value, end = DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise InvalidArguments(_explain(text, error)) from None
    except ValueError:
        raise InvalidArguments("The arguments hold an integer with too many digits.") from None
    space = _SPACE.match(text, end)
    return value, space.end() if space else end


def _explain(text: str, error: json.JSONDecodeError) -> str:
    rest = text[error.pos :]
    ran_out = not rest or error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.fullmatch(rest)
    open_fence = text.startswith("```") and text.count("```") == 1
    if open_fence or (ran_out and text.startswith(("{", "[", '"'))):
        return (
            "The arguments were cut off before the JSON ended, and nothing ran. "
            "Send the call again with less in it."
        )
    hint = "Send one JSON object."
    if _PYTHON_LITERAL.match(rest):
        hint = "Write JSON, not Python: double quotes, null, true and false."
    elif "trailing comma" in error.msg or (
        rest.startswith(("}", "]")) and text[: error.pos].rstrip().endswith(",")
    ):
        hint = "Remove the trailing comma."
    reason = error.msg.removesuffix(" at")
    return f"The arguments are not valid JSON ({reason} at character {error.pos + 1}). {hint}"
