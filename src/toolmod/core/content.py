"""MCP content blocks: reading data from them, and their text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from toolmod.core.json_values import dump_json, map_strings, parse_container

Block: TypeAlias = dict[str, Any]

_STRUCTURAL_KEYS = frozenset({"type", "mimeType", "audience"})
_NESTED_KEYS = frozenset({"resource", "annotations"})


def is_text(block: Block) -> bool:
    return block.get("type") == "text" and isinstance(block.get("text"), str)


def texts_of(blocks: Sequence[Block]) -> tuple[str, ...]:
    return tuple(block["text"] for block in blocks if is_text(block))


def read_data(texts: Sequence[str]) -> Any:
    """The data that text blocks stand for: parsed JSON, a list of it, or the text itself."""
    parsed = [parse_container(text) for text in texts]
    if all(value is None for value in parsed):
        return "\n".join(texts) if texts else None
    values = [text if value is None else value for text, value in zip(texts, parsed, strict=True)]
    return values[0] if len(values) == 1 else values


def only_string(data: Any) -> str | None:
    """The string in a wrapper such as `{"result": "text"}`, or `None` for other data."""
    if isinstance(data, dict) and len(data) == 1:
        (value,) = data.values()
        if isinstance(value, str):
            return value
    return None


def as_text(block: Block) -> str:
    """What a model that reads only text is told of one block."""
    body = block.get("resource") if isinstance(block.get("resource"), dict) else block
    assert body is not None
    if isinstance(body.get("text"), str):
        return str(body["text"])
    details = ", ".join(str(body[key]) for key in ("name", "uri", "mimeType") if body.get(key))
    return f"[{block.get('type')}: {details}]" if details else f"[{block.get('type')}]"


def payloads(blocks: Sequence[Block]) -> Iterator[str]:
    """The base64 strings in `blocks`."""
    for block in blocks:
        resource = block.get("resource")
        if block.get("type") in ("image", "audio"):
            payload = block.get("data")
        else:
            payload = resource.get("blob") if isinstance(resource, dict) else None
        if isinstance(payload, str):
            yield payload


class TextMapper:
    """Applies a function once per distinct string, so that all copies of one change alike."""

    def __init__(self, function: Callable[[str], str], blocks: Sequence[Block]) -> None:
        self._function = function
        self._seen = {payload: payload for payload in payloads(blocks)}

    def __call__(self, text: str) -> str:
        mapped = self._seen.get(text)
        if mapped is None:
            mapped = self._seen[text] = self._function(text)
            if not isinstance(mapped, str):
                raise TypeError(f"map_text's function returned {type(mapped).__name__}, not str")
        return mapped

    def block(self, block: Block) -> Block:
        """A mapped copy of `block`, which still has the keys and types that MCP requires."""
        return {key: self._member(key, value) for key, value in block.items()}

    def _member(self, key: str, value: Any) -> Any:
        if key in _STRUCTURAL_KEYS:
            return value
        if key in _NESTED_KEYS and isinstance(value, dict):
            return self.block(value)
        # JSON text is mapped string by string, as the data is: escapes can't hide anything from
        # the function, and the function can't break the JSON.
        if key == "text" and isinstance(value, str) and value not in self._seen:
            parsed = parse_container(value)
            if parsed is not None:
                mapped = map_strings(parsed, self)
                return value if mapped == parsed else dump_json(mapped)
        return map_strings(value, self)
