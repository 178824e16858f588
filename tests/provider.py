"""A server on loopback that speaks the three APIs, and answers as a test tells it to."""

import json
import select
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.helpers import text_of

APIS = ["openai", "openai-responses", "anthropic"]
SUMMARY = "The logs of the jobs were read, and all was well."


@dataclass
class Says:
    text: str | None = SUMMARY
    stop: str = "complete"
    tokens: tuple[int, int] = (700, 30)


@dataclass
class Calls:
    """In Chat Completions only."""

    name: str
    arguments: dict


@dataclass
class Uses:
    """Calls in any of the APIs. Each has an `id`, a `name` and `arguments`."""

    calls: list


@dataclass
class Fails:
    status: int
    message: str = "Something went wrong."
    code: str | None = None


class Hangs:
    """No answer, until the client goes away."""


@dataclass
class Provider:
    url: str = ""
    answers: list = field(default_factory=lambda: [Says()])
    """Given in turn, and then the last one again. A function gets the request's body."""
    requests: list = field(default_factory=list)
    keys: list = field(default_factory=list)
    reached: threading.Event = field(default_factory=threading.Event)
    abandoned: threading.Event = field(default_factory=threading.Event)

    def base_url(self, api):
        return self.url if api == "anthropic" else f"{self.url}/v1"

    @property
    def prompts(self):
        return [text_of(body) for body in self.requests]

    def serve(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.provider, self.url = self, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each answer waits 40 ms

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(body)
        provider.keys.append(self.headers["Authorization"] or self.headers["X-Api-Key"])
        provider.reached.set()
        answer = provider.answers[min(len(provider.requests), len(provider.answers)) - 1]
        answer = answer(body) if callable(answer) else answer
        if isinstance(answer, Hangs):
            if select.select([self.connection], [], [], 20)[0]:
                provider.abandoned.set()
            self.close_connection = True
        elif isinstance(answer, Fails):
            self._send(answer.status, {"error": {"message": answer.message, "code": answer.code}})
        elif isinstance(answer, Calls):
            function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
            call = {"id": f"c{len(provider.requests)}", "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            self._send(200, {"choices": [{"finish_reason": "tool_calls", "message": message}]})
        else:
            self._answer(answer, is_streamed=body.get("stream"))

    def _answer(self, answer, is_streamed):
        last = self.path.partition("?")[0].rpartition("/")[2]
        api = "messages" if last == "invoke" or last.endswith(":rawPredict") else last
        body = _using(answer.calls)[api] if isinstance(answer, Uses) else _BODIES[api](answer)
        body = {**body, "role": "assistant"} if api == "messages" else body
        if not is_streamed:
            return self._send(200, body)
        events = (
            f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n"
            for e in _EVENTS[api](body)
        )
        return self._write(200, "text/event-stream", "".join(events).encode())

    def _send(self, status, body):
        self._write(status, "application/json", json.dumps(body).encode())

    def _write(self, status, kind, data):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def _chat(says):
    refusal = "That is not something for me." if says.stop == "refused" else None
    message = {"role": "assistant", "content": says.text, "refusal": refusal}
    finish = "length" if says.stop == "truncated" else "stop"
    usage = dict(zip(("prompt_tokens", "completion_tokens"), says.tokens, strict=True))
    return {"choices": [{"index": 0, "finish_reason": finish, "message": message}], "usage": usage}


def _responses(says):
    parts = [{"type": "output_text", "text": says.text or "", "annotations": []}]
    parts += [{"type": "refusal", "refusal": "No."}] * (says.stop == "refused")
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": parts}
    is_cut = says.stop == "truncated"
    return {
        "status": "incomplete" if is_cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        "output": [thought, {**said, "status": "incomplete" if is_cut else "completed"}],
        "usage": dict(zip(("input_tokens", "output_tokens"), says.tokens, strict=True)),
    }


def _messages(says):
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "x"}
    reasons = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}
    read, written = says.tokens
    return {
        "content": [thought, *[{"type": "text", "text": says.text}] * bool(says.text)],
        "stop_reason": reasons[says.stop],
        "usage": {"input_tokens": 1, "cache_read_input_tokens": read - 1, "output_tokens": written},
    }


def _using(calls):
    functions = {c.id: {"name": c.name, "arguments": json.dumps(c.arguments)} for c in calls}
    uses = [{"id": i, "type": "function", "function": f} for i, f in functions.items()]
    message = {"role": "assistant", "content": None, "tool_calls": uses}
    items = [{"type": "function_call", "call_id": i, **f} for i, f in functions.items()]
    blocks = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
    return {
        "completions": {
            "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}]
        },
        "responses": {**_responses(Says()), "output": items},
        "messages": {**_messages(Says()), "content": blocks, "stop_reason": "tool_use"},
    }


def _chat_events(body):
    choice = body["choices"][0]
    delta = {"index": 0, "delta": choice["message"], "finish_reason": choice["finish_reason"]}
    return [{"object": "chat.completion.chunk", "choices": [delta]}]


def _responses_events(body):
    return [
        {"type": "response.created", "response": {**body, "output": []}},
        {"type": "response.completed", "response": body},
    ]


def _messages_events(body):
    yield {"type": "message_start", "message": {**body, "content": []}}
    for index, block in enumerate(body["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_stop"}


_BODIES = {"completions": _chat, "responses": _responses, "messages": _messages}
_EVENTS = {
    "completions": _chat_events,
    "responses": _responses_events,
    "messages": _messages_events,
}
