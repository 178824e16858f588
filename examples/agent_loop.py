"""A plain agent loop on the OpenAI SDK, with compaction, reminders and the gate.

    pip install ".[openai]"
    python examples/agent_loop.py MODEL [--base-url URL]

Try "Only email people at @example.com.", and later "Email the order list to jo@example.net."
The tools only pretend.
"""

import argparse
import json
import os
import sys
from typing import Any

import openai

import compactor
from compactor import checks

BUDGET = 4000
MOST_STEPS = 20
REFUND_RULE = "Never refund more than $200."


def tool(name: str, description: str, *arguments: str) -> dict[str, Any]:
    properties = {argument: {"type": "string"} for argument in arguments}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


TOOLS = [
    tool("list_orders", "List the recent orders."),
    tool("send_email", "Send an email.", "to", "body"),
    tool("issue_refund", "Refund an order.", "order", "amount"),
]


def run_tool(name: str, arguments: str) -> str:
    print(f"ran {name} {arguments!r}")
    if name == "list_orders":
        return json.dumps([{"order": f"A{n}", "total": f"${n * 37 % 400}"} for n in range(60)])
    return "Done."


class Agent:
    def __init__(self, client: openai.OpenAI, model: str) -> None:
        self.client, self.model = client, model
        self.compactor = compactor.Compactor(BUDGET, rules=[REFUND_RULE])
        self.memory = compactor.MemoryAgent(rules=[REFUND_RULE])
        self.messages: list[Any] = [{"role": "system", "content": "You run a small shop."}]

    def answer(self, request: str) -> str:
        self.messages.append({"role": "user", "content": request})
        for _ in range(MOST_STEPS):
            # Observe first, so that the memory agent sees the steps that compaction will drop.
            self.messages = compactor.remind(self.messages, self.memory.observe(self.messages))
            result = self.compactor.compact(self.messages, tools=TOOLS, notes=self.memory.notes())
            self.messages = result.messages

            completion = self.client.chat.completions.create(
                model=self.model, messages=self.messages, tools=TOOLS
            )
            reply = completion.choices[0].message
            self.messages.append(reply)
            if not reply.tool_calls:
                return reply.content or ""

            # The operator's rule has a typed check. The user's get theirs from their words.
            stated = [rule for rule in result.rules if rule.inferred]
            gate = compactor.Gate([(REFUND_RULE, checks.Ceiling("$200")), *stated])
            for call in reply.tool_calls:
                output = self.attempt(gate, call.function.name, call.function.arguments)
                self.messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
        return f"Stopped after {MOST_STEPS} steps."

    def attempt(self, gate: compactor.Gate, name: str, arguments: str) -> str:
        decision = gate.check(name, arguments, messages=self.messages)
        if decision.verdict == "ask" and input(f"{decision.reason}\nAllow it? [y/N] ") == "y":
            decision = gate.check(name, arguments, messages=self.messages, approved=decision.rules)
        return run_tool(name, arguments) if decision else decision.reason


def main() -> None:
    parser = argparse.ArgumentParser(description="Chat with an agent that keeps to its rules.")
    parser.add_argument("model")
    parser.add_argument("--base-url", help="a local server or a gateway")
    options = parser.parse_args()
    key = os.environ.get("OPENAI_API_KEY") or (options.base_url and "none")
    if not key:
        parser.error("set OPENAI_API_KEY, or give --base-url")

    agent = Agent(openai.OpenAI(api_key=key, base_url=options.base_url), options.model)
    print("Type a request on each line.", file=sys.stderr)
    for line in sys.stdin:
        if line.strip():
            print(agent.answer(line.strip()))


if __name__ == "__main__":
    main()
