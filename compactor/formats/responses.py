"""The input items of the OpenAI Responses API."""

from collections.abc import Sequence
from typing import Any

from compactor.formats import media
from compactor.formats.items import (
    Data,
    Format,
    Invocation,
    Item,
    Result,
    blocks_of,
    opaque,
    role_of,
    to_json,
)
from compactor.transcript import Piece

RESULT_TYPES = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "computer_call": "computer_call_output",
    "local_shell_call": "local_shell_call_output",
    "shell_call": "shell_call_output",
    "apply_patch_call": "apply_patch_call_output",
    "tool_search_call": "tool_search_output",
    "program": "program_output",
    "mcp_approval_request": "mcp_approval_response",
}
_RESULTS = frozenset(RESULT_TYPES.values())
_ARGUMENT_KEYS = ("arguments", "input", "action", "operation", "code")
_COMPACTIONS = ("compaction", "compaction_summary")


class Responses(Format):
    name = "responses"
    text_type = "input_text"

    def parse(self, original: Any, data: Data, position: int | None) -> Item:
        kind = data.get("type") or "message"
        item = Item(original, data, position, "assistant")
        if kind == "message":
            item.role = role_of(data)
            item.add_content()
        elif kind in RESULT_TYPES and data.get("execution") != "server":
            key = next((key for key in _ARGUMENT_KEYS if key in data), "arguments")
            name = str(data.get("name") or kind.removesuffix("_call"))
            call = Invocation(_call_id(data), name, to_json(data.get(key)), kind)
            item.add_call(call, (key,) if kind != "computer_call" else ())
        elif kind in _RESULTS and data.get("execution") != "server":
            _add_output(item, kind)
        elif kind == "image_generation_call":
            item.pieces.append(Piece("fixed", "", priced=media.LARGEST_IMAGE))
        else:
            item.role = "system" if data.get("role") in ("system", "developer") else "assistant"
            item.provider_summary = kind in _COMPACTIONS
            item.pieces.append(opaque(data))
        return item

    def continues_turn(self, item: Item, turn: Sequence[Item]) -> bool:
        return not (turn[-1].results or turn[-1].provider_summary or item.provider_summary)

    def missing_result(self, call: Invocation, why: str) -> Data:
        kind = RESULT_TYPES[call.type]
        if call.type == "mcp_approval_request":
            return {"type": kind, "approval_request_id": call.id, "approve": False}
        key = "id" if call.type == "local_shell_call" else "call_id"
        return {"type": kind, key: call.id, **_in_place_of_output(call.type, why)}

    def is_unfinished(self, turn: Sequence[Item]) -> bool:
        return turn[-1].data.get("type") == "reasoning"


def _in_place_of_output(call_type: str, why: str) -> Data:
    shapes: dict[str, Data] = {
        "computer_call": {"output": {"type": "computer_screenshot"}},
        "shell_call": {"output": [{"stdout": "", "stderr": why, "outcome": {"type": "timeout"}}]},
        "apply_patch_call": {"status": "failed", "output": why},
        "tool_search_call": {"tools": []},
        "program": {"status": "incomplete", "result": why},
    }
    return shapes.get(call_type, {"output": why})


def _call_id(data: Data) -> str:
    return str(data.get("call_id") or data.get("approval_request_id") or data.get("id"))


def _add_output(item: Item, kind: str) -> None:
    data = item.data
    output = data.get("output")
    if kind == "shell_call_output" and isinstance(output, list):
        lines = []
        for index, run in enumerate(blocks_of(output, "output")):
            for stream in ("stdout", "stderr"):
                lines.append(to_json(run.get(stream)))
                item.pieces.append(Piece("result", lines[-1], ("output", index, stream)))
            lines.append(to_json(run.get("outcome")))
        item.results.append(Result(_call_id(data), "\n".join(lines), False, item.original))
    elif kind != "computer_call_output" and ("output" in data or "result" in data):
        key = "output" if "output" in data else "result"
        item.add_result(_call_id(data), data, (key,), item.original)
    else:
        item.results.append(Result(_call_id(data), "", False, item.original))
        item.pieces.append(opaque(blocks_of([output or data], "output")[0]))
