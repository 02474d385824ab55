"""OpenAI's Responses API, as Codex uses it."""

import json
import uuid


def parts(content):
    return [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]


def prompts(body):
    return [text for item in body["input"] if item.get("role") == "user" for text in parts(item["content"])]


def texts(body):
    for item in body["input"]:
        if item.get("role") != "assistant":
            yield from parts(item.get("output") or item.get("content") or [])


def aside(_path, _body):
    """Codex makes no request outside a conversation."""


def wants_summary(_path, body):
    return any("CONTEXT CHECKPOINT COMPACTION" in text for text in prompts(body)[-1:])


def item_of(call):
    item = {"call_id": call.id, "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def encode(_path, answer):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer.text}]}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    usage = {"input_tokens": answer.tokens, "output_tokens": 1, "total_tokens": answer.tokens + 1}
    items = [item_of(call) for call in answer.calls] or [message]
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]
