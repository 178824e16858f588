"""How long an agent waits, blocking and in the background: python -m benchmarks.waiting

The model is a stand-in that sleeps for two seconds. The agent takes a quarter of a second for each
step, and compacts before every one.
"""

import time
from typing import Any

import compactor

BUDGET = 16_000
STEPS = 120
MODEL_SECONDS = 2.0
STEP_SECONDS = 0.25


def slow_model(prompt: str) -> str:
    time.sleep(MODEL_SECONDS)
    return "The logs of the jobs so far show nothing unusual. " * 40


def step(number: int) -> list[dict[str, Any]]:
    function = {"name": "shell", "arguments": f'{{"cmd": "jobs log {number}"}}'}
    log = "\n".join(f"12:{i:02} INFO job {number}-{i} took {i * 7}ms" for i in range(25))
    return [
        {"role": "user", "content": f"What does the log of job {number} show?"},
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": log},
        {"role": "assistant", "content": f"Job {number} ran normally."},
    ]


def converse(*, background: bool, stores: bool) -> tuple[float, int, int]:
    """The longest wait, the model's calls, and the steps at which `extractive` stood in."""
    memory = compactor.Compactor(
        BUDGET, strategy="structured", model=slow_model, background=background
    )
    messages: list[Any] = [{"role": "user", "content": "Never email anyone outside the company."}]
    longest, calls, fallbacks = 0.0, 0, 0
    for number in range(STEPS):
        messages = messages + step(number)
        start = time.perf_counter()
        result = memory.compact(messages)
        longest = max(longest, time.perf_counter() - start)
        calls += result.report.usage.calls
        fallbacks += result.report.strategy == "extractive"
        messages = result.messages if stores else messages
        time.sleep(STEP_SECONDS)
    return longest, calls, fallbacks


def main() -> None:
    compactor.compact(step(0) * 9, 1000)  # the vocabulary and the weights load once, in either mode
    print("| The caller | Blocking | Background | Ratio | Model calls | Summary not ready |")
    print("|---|---|---|---|---|---|")
    for caller, stores in (("stores the result", True), ("resends the history", False)):
        blocked, calls, _ = converse(background=False, stores=stores)
        waited, calls_ahead, fallbacks = converse(background=True, stores=stores)
        print(
            f"| {caller} | {blocked:.2f} s | {waited:.3f} s | {waited / blocked:.1%} "
            f"| {calls}, {calls_ahead} | {fallbacks} |"
        )


if __name__ == "__main__":
    main()
