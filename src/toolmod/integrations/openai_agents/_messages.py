"""MCP's content blocks, to and from the SDK's tool outputs."""

from collections.abc import Mapping
from typing import Any

from agents import ToolOutputImage, ToolOutputText

from toolmod.core.content import Block, as_text
from toolmod.core.response import ToolExecutionResponse


def to_output(response: ToolExecutionResponse) -> str | list[ToolOutputText | ToolOutputImage]:
    """Text, or text and images. The SDK would send anything else as its Python repr."""
    parts = [
        ToolOutputImage(image_url=f"data:{block['mimeType']};base64,{block['data']}")
        if block.get("type") == "image" and block.get("mimeType") and block.get("data")
        else ToolOutputText(text=as_text(block))
        for block in response._blocks()
    ]
    return parts if any(isinstance(part, ToolOutputImage) for part in parts) else response.text


def to_block(part: Mapping[str, Any]) -> Block:
    """The block for one part of a function call's output."""
    if part["type"] == "input_text":
        return {"type": "text", "text": part["text"]}
    name = part.get("filename") or "file"
    url = part.get("image_url") or part.get("file_url") or part.get("file_data") or ""
    header, _, data = url.partition(";base64,")
    kind = header.removeprefix("data:") if data else "application/octet-stream"
    if data and part["type"] == "input_image":
        return {"type": "image", "mimeType": kind, "data": data}
    if data or part.get("file_data"):
        resource = {"uri": f"file:///{name}", "mimeType": kind, "blob": data or url}
        return {"type": "resource", "resource": resource}
    return {"type": "resource_link", "name": name, "uri": url or f"openai:{part.get('file_id')}"}
