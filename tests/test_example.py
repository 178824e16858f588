"""The example agent, through the real SDK, with a scripted model that breaks its rules."""

import subprocess
import sys

from tests.helpers import ROOT, header_of, text_of
from tests.provider import Calls, Says
from tests.wire import assert_accepted

RULE = "Only email people at @example.com."


def test_the_example_compacts_reminds_and_gates(provider):
    outside = Calls("send_email", {"to": "jo@example.net", "body": "Hello"})
    provider.answers = [
        Says("Understood."),
        *[Calls("list_orders", {"page": n}) for n in range(6)],
        Says("Those are the orders."),
        outside,
        Calls("issue_refund", {"order": "A9", "amount": "$333"}),
        outside,
        Says("Sent."),
    ]
    typed = [RULE, "What are the orders?", "Email the list to jo@example.net.", "n", "y"]
    done = subprocess.run(
        [sys.executable, "examples/agent_loop.py", "small", "--base-url", f"{provider.url}/v1"],
        input="\n".join(typed) + "\n",
        capture_output=True,
        text=True,
        cwd=ROOT,
        check=True,
    )
    assert (done.stdout.count("ran send_email"), "ran issue_refund" in done.stdout) == (1, False)
    sent = [request["messages"] for request in provider.requests]
    assert RULE in header_of(sent[-1])
    assert "<compactor-reminder>" in text_of(sent[8][-1])
    assert "$333 is over the limit of $200" in text_of(sent[10])
    for messages in sent:
        assert_accepted(messages, "openai")
