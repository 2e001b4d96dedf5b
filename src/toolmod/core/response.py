"""The outcome of one call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, cast

from toolmod.core.content import (
    Block,
    TextMapper,
    as_text,
    is_text,
    only_string,
    read_data,
    texts_of,
)
from toolmod.core.errors import ErrorKind
from toolmod.core.extensions import ToolResultExtensions
from toolmod.core.json_values import copy_json, dump_json, fingerprint, map_strings

_new = object.__new__
_NO_MESSAGE = "The tool failed without a message."


class _Wire(NamedTuple):
    """How an MCP server sent a result."""

    structured: bool
    error: str | None
    blank: Mapping[str, Any]  # optional keys that it sent empty, false or null

    @property
    def failed(self) -> bool:
        return self.error is not None


class _Agreed(NamedTuple):
    """The data and the text blocks, when they last said the same."""

    fingerprint: bytes
    texts: tuple[str, ...]
    unwrapped: bool  # the text is just the one string inside the data


@dataclass(slots=True, kw_only=True)
class ToolExecutionResponse:
    """What a call gave: `data`, or an `error` for the model.

    Change `data` or `error`, and the text blocks in `content` are written again from it.
    `log_id`, `exception` and `extensions` are for the host: no model ever reads them.
    """

    data: Any = None
    error: str | None = None
    error_kind: ErrorKind | None = None
    content: list[Block] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)
    log_id: str | None = field(default=None, repr=False)
    exception: BaseException | None = field(default=None, repr=False, compare=False)
    extensions: ToolResultExtensions = field(default_factory=ToolResultExtensions, repr=False)
    _wire: _Wire | None = field(default=None, repr=False, compare=False)
    _agreed: _Agreed | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.error is not None:
            self._settle_error()
        if type(self.extensions) is not ToolResultExtensions:
            self.extensions = ToolResultExtensions(self.extensions)

    @property
    def successful(self) -> bool:
        """Whether `error` is `None`."""
        return self.error is None

    @property
    def text(self) -> str:
        """What a model that takes only text would read."""
        return "\n".join(map(as_text, self._blocks()))

    def map_text(self, function: Callable[[str], str]) -> Self:
        """Apply `function` to every string that a model could read, and return this response.

        That is the keys and values of `data`, `error`, text blocks, embedded resources,
        `metadata` and `extra`. Base64 payloads are skipped.
        """
        self._settle()
        mapper = TextMapper(function, self.content)
        self.data = map_strings(self.data, mapper)
        self.content = [mapper.block(block) for block in self.content]
        self.metadata = map_strings(self.metadata, mapper)
        protocol = {key: self.extra[key] for key in ("code", "data") if key in self.extra}
        unknown = {key: value for key, value in self.extra.items() if key not in protocol}
        self.extra = {key: map_strings(value, mapper) for key, value in protocol.items()}
        self.extra |= map_strings(unknown, mapper)
        if self.error is not None:
            self.error = mapper(self.error)
        self._agree()
        return self

    def copy(self) -> "ToolExecutionResponse":
        """A copy that shares nothing that a modifier might change."""
        twin = success(copy_json(self.data))
        twin.error, twin.error_kind = self.error, self.error_kind
        twin.log_id, twin.exception = self.log_id, self.exception
        twin._wire, twin._agreed = self._wire, self._agreed
        if self.content or self.metadata or self.extra:
            parts = copy_json([self.content, self.metadata, self.extra])
            twin.content, twin.metadata, twin.extra = cast(Any, parts)
        if self.error is not None:
            twin._settle_error()
        if self.extensions._values:
            twin.extensions._add(self.extensions)
        return twin

    @classmethod
    def from_mcp(cls, result: Mapping[str, Any]) -> Self:
        """Read the result of an MCP `tools/call`. Raises `ValueError` if it has the wrong shape."""
        if not isinstance(result, Mapping):
            raise ValueError("a tool's result must be an object")
        extra = dict(result)
        keys = ("content", "structuredContent", "isError", "_meta")
        known = {key: extra.pop(key) for key in keys if key in extra}
        content, metadata = known.pop("content", None) or [], known.get("_meta") or {}
        if not isinstance(content, list) or not all(isinstance(b, dict) for b in content):
            raise ValueError("its content is not a list of objects")
        if not isinstance(metadata, dict):
            raise ValueError("its _meta is not an object")
        data, failed = known.get("structuredContent"), bool(known.get("isError"))
        blank = {key: copy_json(value) for key, value in known.items() if not value}
        response = cls(content=content, metadata=metadata, extra=extra)
        response.data = data
        if failed:
            described = _NO_MESSAGE if data is None else dump_json(data)
            response.error = "\n".join(texts_of(content)) or described
            response.error_kind = "tool"
        elif data is None:
            response.data = read_data(texts_of(content))
        response._wire = _Wire(data is not None, response.error, blank)
        response._agree()
        return response

    def to_mcp(self) -> dict[str, Any]:
        """This response as the result of an MCP `tools/call`."""
        result: dict[str, Any] = {"content": self._blocks()}
        structured = self.successful and isinstance(self.data, dict)
        if wire := self._wire:
            # A modifier that fails a call doesn't mean the data to go out beside its message.
            structured = wire.structured and (self.successful or wire.failed)
            result |= wire.blank
            if wire.structured:
                result.pop("structuredContent", None)
            if self.error == wire.error and (wire.structured or wire.failed):
                result["content"] = self.content  # with no text block added, if it had none
        if structured and self.data is not None:
            result["structuredContent"] = self.data
        if self.error is not None:
            result["isError"] = True
        if self.metadata:
            result["_meta"] = self.metadata
        return result | {key: value for key, value in self.extra.items() if key not in result}

    def _blocks(self) -> list[Block]:
        """The content, with a text block for the data or error if it has none."""
        self._settle()
        if (self.data is None and self.error is None) or any(map(is_text, self.content)):
            return self.content
        return [{"type": "text", "text": self._written()}, *self.content]

    def _written(self, unwrapped: bool = False) -> str:
        if self.error is not None:
            return self.error
        text = only_string(self.data) if unwrapped else None
        if text is not None:
            return text
        return self.data if isinstance(self.data, str) else dump_json(self.data)

    def _agree(self) -> None:
        texts = texts_of(self.content)
        self._agreed = None
        if texts:
            unwrapped = texts == (only_string(self.data),)
            self._agreed = _Agreed(fingerprint((self.data, self.error)), texts, unwrapped)

    def _settle(self) -> None:
        """Bring the other copy into step, if the data or the text was changed."""
        if self.error is None:
            self.error_kind = None
        else:
            self._settle_error()
        if agreed := self._agreed:
            texts = texts_of(self.content)
            if fingerprint((self.data, self.error)) != agreed.fingerprint:
                self._rewrite_text(agreed)
            elif texts == agreed.texts:
                return
            elif texts and not set(agreed.texts) <= set(texts):
                self._reread_text(agreed, texts)
        if agreed or self.content:
            self._agree()

    def _settle_error(self) -> None:
        if not isinstance(self.error, str):
            raise TypeError(f"`error` must be a str or None, not {type(self.error).__name__}")
        self.error_kind = self.error_kind or "tool"

    def _rewrite_text(self, agreed: _Agreed) -> None:
        stale = set(agreed.texts)
        written: str | None = self._written(agreed.unwrapped)
        blocks = []
        for block in self.content:
            if not (is_text(block) and block["text"] in stale):
                blocks.append(block)
            elif written is not None:
                blocks.append({**block, "text": written})
                written = None
        self.content = blocks

    def _reread_text(self, agreed: _Agreed, texts: tuple[str, ...]) -> None:
        if self.error is not None:
            self.error = "\n".join(texts)
        elif agreed.unwrapped:
            self.data = dict.fromkeys(self.data, "\n".join(texts))
        elif read_data(agreed.texts) == self.data:
            self.data = read_data(texts)

    def _follow(self, earlier: "ToolExecutionResponse") -> None:
        """Take over what a modifier left out when it built this response in place of `earlier`."""
        if agreed := self._agreed or earlier._agreed:
            kept_text = not set(agreed.texts).isdisjoint(texts_of(self.content))
            self._agreed = agreed if kept_text else None
        if self.extensions.is_empty():
            self.extensions = earlier.extensions
        self.log_id = self.log_id or earlier.log_id
        self.exception = self.exception or earlier.exception
        self._settle()


def success(data: Any) -> ToolExecutionResponse:
    """`ToolExecutionResponse(data=data)` in a third of the time, since every call makes one."""
    response = _new(ToolExecutionResponse)
    response.data = data
    response.content, response.metadata, response.extra = [], {}, {}
    response.error = response.error_kind = response.log_id = response.exception = None
    response._wire = response._agreed = None
    extensions = response.extensions = _new(ToolResultExtensions)
    extensions._values = extensions._shared = None
    return response
