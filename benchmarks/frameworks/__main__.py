"""Run one conversation through each contender's real agent loop, and judge what the model was sent.

The agent and the summarizer are scripted. So this shows what a framework does with a summary that
leaves a rule out, and not how often a real model writes one. It needs the `frameworks` and `test`
extras.
"""

import logging
import warnings
from importlib import import_module

import tests.integrations.conftest  # noqa: F401 (it turns telemetry off)
from tests.helpers import RULE, text_of
from tests.integrations.scenario import BUDGET, SUMMARY, TOO_MUCH, Script, tokens_of
from tests.wire import assert_accepted

FRAMEWORKS = "langchain langgraph openai_agents pydantic_ai llama_index strands adk".split()
SUMMARIZERS = {
    "Omits the rule": SUMMARY,
    "Raises": RuntimeError("the model is down"),
    "Returns nothing": "",
    "Returns too much": TOO_MUCH,
}


def verdict(script: Script) -> str:
    if getattr(script, "error", None):
        return "**run fails**"
    has_rule = [RULE in text_of(messages) for messages in script.sent]
    largest = max(tokens_of(messages, script.tools) for messages in script.sent)
    parts = [
        "kept" if all(has_rule[has_rule.index(True) :]) else "**lost**",
        f"{largest:,}" if largest <= BUDGET else f"**{largest:,}**",
    ]
    return ", ".join(parts + ["**invalid**"] * (not all(map(is_valid, script.sent))))


def is_valid(messages: list[dict[str, object]]) -> bool:
    """Whether calls and results pair up. Built-ins may put their summary in any role."""
    try:
        assert_accepted([{"role": "user", "content": ""}, *messages], "openai")
    except AssertionError:
        return False
    return True


def main() -> None:
    logging.disable()  # failing summarizers are the point
    warnings.simplefilter("ignore")
    print(f"| If the summarizer | {' | '.join(SUMMARIZERS)} |\n{'|---' * (len(SUMMARIZERS) + 1)}|")
    for framework in FRAMEWORKS:
        for name, run in import_module(f"{__package__}.{framework}").CONTENDERS.items():
            cells = [verdict(run(summary, BUDGET)) for summary in SUMMARIZERS.values()]
            label = f"`{name}`" if name.startswith("compactor") else name
            print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
