"""What each provider refuses in the results that follow a model's calls.

`CHECKS[provider](history)` takes a request's messages, and yields a line for each broken rule.
"""

from tests.support.provider_rules import either

IMAGES = {"image/jpeg", "image/png", "image/webp"}


def _answered(calls, results):
    if calls != results:
        yield f"the calls {calls} are answered by {results}"


def _parts(content, kinds):
    if isinstance(content, str):
        return
    if not isinstance(content, list):
        yield "a result is neither text nor parts"
    else:
        yield from (
            f"a result holds {p.get('type')}" for p in content if p.get("type") not in kinds
        )


def openai_chat(messages):
    calls, results = [], []
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            results.append(message.get("tool_call_id"))
            yield from _parts(message.get("content"), {"text"})
        else:
            yield from _answered(calls, results)
            calls, results = [call["id"] for call in message.get("tool_calls") or ()], []


def openai_responses(items):
    calls = [item for item in items if item.get("type") == "function_call"]
    results = [item for item in items if item.get("type") == "function_call_output"]
    yield from _answered([c["call_id"] for c in calls], [r.get("call_id") for r in results])
    for result in results:
        yield from _parts(
            result.get("output"), {"input_text", "input_image", "input_file", "input_audio"}
        )


def _anthropic_result(result):
    content = result.get("content", [])
    yield from _parts(
        content, {"text"} if result.get("is_error") else {"text", "image", "document"}
    )
    if result.get("is_error") and not content:
        yield "an error is empty"
    for block in content if isinstance(content, list) else ():
        if block["type"] == "text" and not block["text"].strip():
            yield "a text block is empty"
        if block["type"] == "image" and block["source"]["media_type"] not in {*IMAGES, "image/gif"}:
            yield "an image has an unknown type"


def anthropic_messages(messages):
    calls = []
    for message in [*messages, {"role": "user", "content": ""}]:
        blocks = message["content"] if isinstance(message["content"], list) else []
        results = [block for block in blocks if block["type"] == "tool_result"]
        if results and (message["role"] != "user" or results != blocks[: len(results)]):
            yield "results are not first in a user message"
        yield from _answered(calls, [result.get("tool_use_id") for result in results])
        for result in results:
            yield from _anthropic_result(result)
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]


def _has_pointer(value):
    if isinstance(value, dict):
        return "$ref" in value or _has_pointer(list(value.values()))
    return isinstance(value, list) and any(map(_has_pointer, value))


def _gemini_result(result):
    response = result.get("response")
    if not isinstance(response, dict) or not response.keys() & {"output", "error"}:
        yield "a response has neither output nor error"
    if _has_pointer(response):
        yield "a response holds $ref"
    for part in result.get("parts", ()):
        kind = either(either(part, "inline_data"), "mime_type")
        if kind not in {*IMAGES, "application/pdf", "text/plain"}:
            yield f"a result holds {kind}"


def gemini(contents):
    calls = []
    for content in [*contents, {"parts": []}]:
        parts = content["parts"]
        results = [result for part in parts if (result := either(part, "function_response"))]
        yield from _answered(calls, [(result.get("name"), result.get("id")) for result in results])
        for result in results:
            yield from _gemini_result(result)
        called = [call for part in parts if (call := either(part, "function_call"))]
        if called and not any(either(part, "thought_signature") for part in parts):
            yield "a turn has lost its thought signature"
        calls = [(call["name"], call.get("id")) for call in called]


CHECKS = {
    check.__name__: check for check in (openai_chat, openai_responses, anthropic_messages, gemini)
}
