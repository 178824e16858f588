"""Models by name, through the real SDKs, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from compactor import InvalidSettings, compact
from tests.helpers import RULE, story, texts

SUBTLE = "The cat sat on the blue mat."


@pytest.fixture(params=["openai", "anthropic"])
def ask(request, monkeypatch):
    answer = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            text, cut = json.dumps([SUBTLE]), answer["cut"]
            body = {
                "choices": [
                    {"finish_reason": "length" if cut else "stop", "message": {"content": text}}
                ],
                "content": [{"type": "text", "text": text}],
                "stop_reason": "max_tokens" if cut else "end_turn",
            }
            self.send_response(answer["status"])
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    def compacted(status=200, cut=False):
        answer.update(status=status, cut=cut)
        return compact(story(RULE, SUBTLE), 800, extractor="model", model=f"{request.param}:small")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(
            f"{request.param.upper()}_BASE_URL", f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setenv(f"{request.param.upper()}_API_KEY", "made-up")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield compacted
        server.shutdown()


def test_a_named_model_answers(ask):
    assert texts(ask().rules) == [RULE, SUBTLE]


@pytest.mark.parametrize("fault", [{"cut": True}, {"status": 400}])
def test_a_truncated_or_failed_reply_is_reported_and_not_used(ask, fault):
    result = ask(**fault)
    assert (texts(result.rules), len(result.report.warnings)) == ([RULE], 1)


@pytest.mark.parametrize(("status", "cause"), [(401, "rejected the key"), (404, "is not known")])
def test_a_wrong_key_or_name_is_an_error(ask, status, cause):
    with pytest.raises(InvalidSettings, match=cause):
        ask(status)
