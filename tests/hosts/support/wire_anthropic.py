"""Anthropic's Messages API, as Claude Code uses it."""

import json
import uuid

from model import Answer


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def received(body):
    return [block for turn in body["messages"] if turn["role"] != "assistant" for block in blocks(turn["content"])]


def prompts(body):
    return [block["text"] for block in received(body) if block["type"] == "text"]


def texts(body):
    for block in received(body):
        parts = blocks(block.get("content", "")) if block["type"] == "tool_result" else [block]
        yield from (part["text"] for part in parts if part["type"] == "text")


def aside(path, body):
    """Answers a request that is no part of a conversation."""
    if "count_tokens" in path:
        return {"input_tokens": 100}
    if not body.get("tools") and not wants_summary(path, body):
        return encode(path, Answer())
    return None


def wants_summary(_path, body):
    return any("create a detailed summary of" in text for text in prompts(body)[-2:])


def encode(_path, answer):
    usage = {"input_tokens": answer.tokens, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    parts = [
        (
            {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
        )
        for call in answer.calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text})]
    for index, (block, delta) in enumerate(parts):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if answer.calls else "end_turn"}
    return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
