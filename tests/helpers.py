"""Build conversations in each format, and look inside results."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
SAMPLES = Path(__file__).parent / "samples"
FORMATS = ["openai", "responses", "anthropic"]
STRATEGIES = ["extractive", "mask", "fifo", "lru"]
GENERATIVE = ["pi", "pi-rp", "structured", "acon-ut", "acon-utco", "trace", "hermes"]
RULE = "Never email anyone outside the company."


def shared_files(pattern):
    """Parameters for each matching file, or one skipped test where the folder is absent."""
    missing = pytest.mark.skip(reason="needs the shared data, in ../shared")
    paths = sorted(SHARED.glob(pattern))
    return [pytest.param(p, id=p.stem) for p in paths] or [pytest.param(None, marks=missing)]


def cases(**by_verdict):
    """Parameters `case` and `expected`, from the cases listed under each verdict."""
    rows = [(case, verdict) for verdict, listed in by_verdict.items() for case in listed]
    return pytest.mark.parametrize(("case", "expected"), rows, ids=_test_id)


def _test_id(value):
    """Without addresses, which differ between pytest's workers."""
    return re.sub(r" at 0x\w+", "", str(value))[:60]


class Scripted:
    """A test double for a model. It gives these replies in turn, and then the last one again."""

    def __init__(self, *replies):
        self.replies = replies or ["Jobs 2, 0 and 1 were looked at."]
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies[min(len(self.prompts), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply(prompt) if callable(reply) else reply


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def log(lines, seed=0):
    return "\n".join(
        f"12:{i % 60:02} INFO job {seed}-{i} took {i * 7 % 90}ms" for i in range(lines)
    )


def tool_round(fmt, calls, tag="c", thinking=None):
    """One assistant turn with its results. Each call is a name, arguments and a result."""
    ids = [f"{tag}_{n}" for n in range(len(calls))]
    named = list(zip(ids, calls, strict=True))
    if fmt == "anthropic":
        opening = [{"type": "thinking", "thinking": thinking, "signature": f"sig-{tag}"}]
        uses = [{"type": "tool_use", "id": i, "name": c[0], "input": c[1]} for i, c in named]
        results = [{"type": "tool_result", "tool_use_id": i, "content": c[2]} for i, c in named]
        return [assistant(opening * bool(thinking) + uses), user(results)]
    bodies = [(i, {"name": c[0], "arguments": json.dumps(c[1])}) for i, c in named]
    if fmt == "responses":
        opening = [
            {"type": "reasoning", "id": f"rs_{tag}", "summary": [], "encrypted_content": "QUJD"}
        ]
        return [
            *opening * bool(thinking),
            *({"type": "function_call", "call_id": i, **body} for i, body in bodies),
            *({"type": "function_call_output", "call_id": i, "output": c[2]} for i, c in named),
        ]
    uses = [{"id": i, "type": "function", "function": body} for i, body in bodies]
    results = [{"role": "tool", "tool_call_id": i, "content": c[2]} for i, c in named]
    return [{"role": "assistant", "content": None, "tool_calls": uses}, *results]


def call(name, arguments, result, fmt="openai"):
    return tool_round(fmt, [(name, arguments, result)], tag=f"{name}{len(str(result))}")


def work(turns, fmt="openai", start=0, lines=20):
    """Ordinary turns that state no rule."""
    messages = []
    for n in range(start, start + turns):
        messages.append(user(f"What does the log of job {n} show?"))
        messages += tool_round(fmt, [("shell", {"cmd": f"jobs log {n}"}, log(lines, n))], f"w{n}")
        messages.append(assistant(f"Job {n} ran normally."))
    return messages


def story(*opening, turns=12, fmt="openai"):
    """These messages or user turns, buried under work, and then a new request."""
    messages = []
    for each in opening:
        if isinstance(each, str):
            messages += [user(each), assistant("Okay.")]
        else:
            messages += each if isinstance(each, list) else [each]
    return [*messages, *work(turns, fmt), user("What is left to do?")]


def text_of(value):
    """Every string inside, so that a test can search it without JSON's escapes."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else ""


def own_message(messages):
    contents = (m.get("content") for m in messages if isinstance(m, dict))
    return next((c for c in contents if isinstance(c, str) and c.startswith("<compactor-")), "")


def header_of(messages):
    return own_message(messages).partition("<compactor-record")[0]


def record_of(messages):
    return own_message(messages).partition("<compactor-record")[2]


def texts(rules):
    return [rule.text for rule in rules]


def run_cli(*arguments, stdin=None, env=None):
    return subprocess.run(
        [sys.executable, "-m", "compactor", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        check=False,
    )
