"""Steps as labelled text, for a model to read."""

import re
from collections.abc import Iterable, Iterator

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
    r"(?<=[\n\r\u2028\u2029])(?=[ \t]{0,8}\[(?:user|assistant|system|tool|project|earlier)\b)",
    re.IGNORECASE,
)


def retell(step: Step, clip: int | None = None) -> str:
    """All that a step holds but thinking and media. `clip` limits each result, in characters."""
    entries = sorted(_entries(step, clip), key=lambda entry: entry[0])
    # A result that imitates a label must not pass for another speaker.
    escaped = ((label, _LIKE_A_LABEL.sub(r"\\", text)) for _, label, text in entries)
    return "\n".join(f"[{label}] {text}" for label, text in escaped)


def retell_all(steps: Iterable[Step]) -> str:
    return "\n".join(map(retell, steps))


def _entries(step: Step, clip: int | None) -> Iterator[tuple[int, str, str]]:
    for text in step.texts:
        if text.origin in _LABELS and text.text.strip():
            yield text.position, _LABELS[text.origin], text.text
    for call in step.calls:
        yield call.position, "tool call", f"{call.name} {call.arguments}"
        if result := call.result:
            if clip is not None and len(result) > clip:
                result = f"{result[:clip]}\n[… {len(result) - clip:,} characters cut …]"
            yield call.position, "tool error" if call.is_error else "tool result", result
    for message in step.messages:
        for piece in message.pieces:
            if piece.kind == "media":
                yield message.position or 0, step.role, "(an image or a file)"
            elif piece.kind == "fixed" and piece.text.startswith("{") and '"type"' in piece.text:
                # A block that the provider made, such as the results of its own search.
                yield message.position or 0, "tool output", piece.text
