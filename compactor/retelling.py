"""Steps as labelled text, for a model to read."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from compactor.memo import digest
from compactor.text import gap_marker
from compactor.transcript import Origin, Step

_LABELS: dict[Origin, str] = {
    "user": "user",
    "assistant": "assistant",
    "tool": "tool output",
    "policy": "project instructions",
    "summary": "earlier summary",
    "compactor": "earlier summary",
}
_LIKE_A_LABEL = re.compile(
    r"(?<=[\n\r\v\f\x85\u2028\u2029])"
    r"(?=[^\w\n]{0,40}\[\W{0,3}(?:user|assistant|system|tool|project|earlier)\b)",
    re.IGNORECASE,
)
_LABEL = re.compile(
    rf"^\[({'|'.join(_LABELS.values())}|tool (?:call|result|error))(?:, continued)?\] ",
    re.MULTILINE,
)


def retell(step: Step, clip: int | None = None) -> str:
    """All that a step holds but thinking and media. `clip` limits each result, in characters."""
    entries = sorted(_entries(step, clip), key=lambda entry: entry[0])
    return "\n".join(_line(label, text) for _, label, text in entries)


def labelled(origin: Origin, text: str) -> str:
    return _line(_LABELS[origin], text)


def rest_of(retold: str, start: int) -> str:
    """The text from `start` on, under the label that it had there."""
    label = ["tool output", *_LABEL.findall(retold, 0, start)][-1]
    return f"[{label}, continued] {retold[start:]}"


def retell_all(steps: Iterable[Step]) -> str:
    return "\n".join(map(retell, steps))


def prefix_keys(steps: Iterable[Step]) -> list[bytes]:
    """For each step, a digest of it and of all that precede it."""
    return list(accumulate(map(retell, steps), digest, initial=b""))[1:]


def _line(label: str, text: str) -> str:
    """A result that imitates a label must not pass for another speaker."""
    return f"[{label}] " + _LIKE_A_LABEL.sub(r"\\", text)


def _entries(step: Step, clip: int | None) -> Iterator[tuple[int, str, str]]:
    for text in step.texts:
        if text.origin in _LABELS and text.text.strip():
            yield text.position, _LABELS[text.origin], text.text
    for call in step.calls:
        yield call.position, "tool call", f"{call.name} {call.arguments}"
        if result := call.result:
            if clip is not None and len(result) > clip:
                result = f"{result[:clip]}\n{gap_marker(len(result) - clip)}"
            yield call.position, "tool error" if call.is_error else "tool result", result
    for message in step.messages:
        for piece in message.pieces:
            if piece.kind == "media":
                yield message.position or 0, step.role, "(an image or a file)"
            elif piece.kind == "fixed" and piece.text.startswith("{") and '"type"' in piece.text:
                # A block that the provider made, such as the results of its own search.
                yield message.position or 0, "tool output", piece.text
