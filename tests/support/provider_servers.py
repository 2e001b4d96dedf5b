"""Each provider's API on loopback: it holds requests to the rules, and a `Model` answers them."""

import json
from contextlib import contextmanager

from tests.support import provider_rules, result_rules
from tests.support.loopback import json_api
from tests.support.provider_rules import either, target
from toolmod import Approver

ANSWER = "All done."


def _text(content):
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def _with_nulls(value, schema, root):
    """`value` as strict mode would have a model write it: with null for all that it left out."""
    if "$ref" in schema:
        schema = target(root, schema["$ref"])
    for branch in schema.get("anyOf", ()):
        if (filled := _with_nulls(value, branch, root)) != value:
            return filled
    if isinstance(value, list) and "items" in schema:
        return [_with_nulls(item, schema["items"], root) for item in value]
    if isinstance(value, dict):
        properties = schema.get("properties", {}).items()
        return value | {name: _with_nulls(value.get(name), of, root) for name, of in properties}
    return value


def _openai_turn(functions, result, turn):
    call = turn({function["name"]: function["parameters"] for function in functions}, result)
    if call is None:
        return None
    strict = {f["name"]: f["parameters"] for f in functions if f.get("strict")}.get(call.name, {})
    return {"name": call.name, "arguments": json.dumps(_with_nulls(call.arguments, strict, strict))}


def _chat(tools, history, turn):
    result = _text(history[-1]["content"]) if history[-1]["role"] == "tool" else None
    message = {"role": "assistant", "content": ANSWER}
    if function := _openai_turn([tool["function"] for tool in tools], result, turn):
        call = {"id": f"call_{len(history)}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if function else "stop"}
    return {"id": "chat_1", "object": "chat.completion", "choices": [choice]}


def _responses(tools, history, turn):
    result = _text(history[-1]["output"]) if "output" in history[-1] else None
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if function := _openai_turn(tools, result, turn):
        item = {"type": "function_call", "call_id": f"call_{len(history)}", **function}
    thought = {"type": "reasoning", "id": f"rs_{len(history)}", "summary": []}
    output = [thought, item | {"id": f"item_{len(history)}", "status": "completed"}]
    return {"id": "resp_1", "object": "response", "status": "completed", "output": output}


def _messages(tools, history, turn):
    result = _text(history[-1]["content"][-1].get("content", "")) if len(history) > 1 else None
    content = [{"type": "text", "text": ANSWER}]
    if call := turn({tool["name"]: tool["input_schema"] for tool in tools}, result):
        use = {"id": f"toolu_{len(history)}", "name": call.name, "input": call.arguments}
        content = [{"type": "text", "text": "Let me see."}, {"type": "tool_use", **use}]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "tool_use" if call else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _generate_content(tools, history, turn):
    result = None
    if answered := either(history[-1]["parts"][-1], "function_response"):
        result = answered["response"].get("error", answered["response"].get("output"))
        if not isinstance(result, str):
            result = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    declarations = [each for tool in tools for each in either(tool, "function_declarations")]
    part = {"text": ANSWER}
    if call := turn({d["name"]: either(d, "parameters_json_schema") for d in declarations}, result):
        # As Gemini may: no id, no `args` if there are none, and integers as floats.
        args = json.loads(json.dumps(call.arguments), parse_int=float)
        function = {"name": call.name} | ({"args": args} if args else {})
        part = {"functionCall": function, "thoughtSignature": "c2lnbmVk"}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_APIS = {
    "/chat/completions": ("openai_chat", "messages", _chat),
    "/responses": ("openai_responses", "input", _responses),
    "/v1/messages": ("anthropic_messages", "messages", _messages),
    ":generateContent": ("gemini", "contents", _generate_content),
}


@contextmanager
def serving(model):
    """Give a base URL for any of the SDKs. What the model's script raises is raised at the end."""
    raised = []

    def answer(path, request):
        [(provider, field, reply)] = [api for end, api in _APIS.items() if path.endswith(end)]
        tools, history = request.get("tools", []), request[field]
        problems = [
            *provider_rules.CHECKS[provider](tools),
            *result_rules.CHECKS[provider](history),
        ]
        if problems:
            return 400, {"error": {"code": 400, "message": "; ".join(problems)}}
        everything = json.dumps(request, ensure_ascii=False)
        try:
            return 200, reply(tools, history, lambda *seen: model.turn(*seen, everything))
        except Exception as error:
            raised.append(error)
            return 400, {"error": {"code": 400, "message": "The script failed."}}

    try:
        with json_api(answer) as url:
            yield url
    finally:
        if raised:
            raise raised[0]


def as_caller(session, context, approve):
    """Where there is no framework, the host hands over its context and its approver itself."""
    return session.with_extensions([context, Approver(lambda request: approve(str(request)))])
