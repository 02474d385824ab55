"""Google's Gemini API, as Gemini CLI uses it."""

from model import Answer


def received(body):
    return [part for turn in body["contents"] if turn["role"] == "user" for part in turn["parts"]]


def prompts(body):
    return [part["text"] for part in received(body) if "text" in part]


def texts(body):
    for part in received(body):
        if "text" in part:
            yield part["text"]
        yield from map(str, part.get("functionResponse", {}).get("response", {}).values())


def aside(path, body):
    """Answers a request that is no part of a conversation."""
    if ":countTokens" in path:
        return {"totalTokens": 100}
    if ":generateContent" in path and not wants_summary(path, body):
        return encode(path, Answer(text="{}"))
    return None


def wants_summary(path, body):
    return ":generateContent" in path and any("state_snapshot" in text for text in prompts(body)[-1:])


def encode(path, answer):
    calls = [{"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}} for call in answer.calls]
    reply = {
        "candidates": [
            {"content": {"role": "model", "parts": calls or [{"text": answer.text}]}, "finishReason": "STOP"}
        ],
        "usageMetadata": {"promptTokenCount": answer.tokens, "totalTokenCount": answer.tokens + 1},
    }
    return [reply] if ":streamGenerateContent" in path else reply
