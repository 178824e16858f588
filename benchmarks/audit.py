"""How an audit's time grows with the compactions in a log: python benchmarks/audit.py"""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from compactor import audit

SIZES = (50, 500)
RULES = 20


def rows_of(compactions: int, *, rules_grow: bool) -> Iterator[dict[str, object]]:
    """A pi log with no sizes, so that they must be counted. No two logs share a long text."""
    yield {"type": "session", "id": "benchmark"}
    for n in range(compactions):
        name = f"{compactions}-{rules_grow}-{n}"
        asked = f"Never edit module{n}.py." if rules_grow or n < RULES else f"What of job {name}?"
        reply = "\n".join(f"Job {name}-{i} took {i * 7 % 90} ms." for i in range(300))
        summary = "\n".join(f"- Step {i} of job {name} passed its checks." for i in range(60))
        yield {"type": "message", "message": {"role": "user", "content": asked}}
        yield {"type": "message", "message": {"role": "assistant", "content": reply}}
        yield {"type": "compaction", "summary": f"{summary}\n- Avoid editing module0.py."}


def seconds(compactions: int, *, rules_grow: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        path.write_text("\n".join(map(json.dumps, rows_of(compactions, rules_grow=rules_grow))))
        start = time.process_time()
        [log] = audit(path).logs
        assert len(log.compactions) == compactions
        return time.process_time() - start


def main() -> None:
    seconds(2, rules_grow=True)  # loads the vocabulary and the weights
    for name, rules_grow in ((f"{RULES} rules", False), ("a new rule each time", True)):
        small, large = (seconds(size, rules_grow=rules_grow) for size in SIZES)
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |")


if __name__ == "__main__":
    main()
