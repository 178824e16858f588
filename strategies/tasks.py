"""The open items of an agent's task list, from the calls that keep it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from compactor.calls import arguments_of, has_failed
from compactor.transcript import Call, Step

_TASK_TOOL = re.compile(
    r"todo|(?:update|set|write|make)_?(?:plan|task)|task_?(?:list|tracker)|^plan$", re.IGNORECASE
)
_LIST_KEYS = ("todos", "plan", "tasks", "task_list", "items", "steps", "todoList")
_TITLE_KEYS = ("content", "step", "title", "subject", "task", "text", "description")
_CLOSED = frozenset({"completed", "complete", "done", "cancelled", "canceled", "deleted", "x"})
_ITEM = re.compile(r"\[([^\]]*)\] (?:#(\w+) )?(.*)", re.DOTALL)
_CHECKBOX = re.compile(r"^[ \t]*(?:[-*] )?\[([ x-])\] (.+)$", re.MULTILINE)
_CREATED = re.compile(r"#(\w+)")


def is_task_call(call: Call) -> bool:
    return call.name in ("TaskCreate", "TaskUpdate") or _whole_list(call) is not None


def open_tasks(known: Sequence[str], dropped: Sequence[Step], staying: Sequence[Step]) -> list[str]:
    """Lines such as `[in_progress] Port the parser`. Empty if a newer list stays in view."""
    visible = {step.index for step in staying}
    tasks = {m[2] or m[3]: (m[1], m[2], m[3]) for line in known if (m := _ITEM.fullmatch(line))}
    for step in sorted([*dropped, *staying], key=lambda step: step.index):
        for call in _task_calls(step):
            arguments = arguments_of(call)
            if (items := _whole_list(call)) is not None:
                tasks = {} if step.index in visible else {t: (s, None, t) for s, t in items}
            elif call.name == "TaskCreate" and step.index not in visible:
                title = str(arguments.get("subject"))
                number = created[1] if (created := _CREATED.search(call.result or "")) else None
                tasks[number or title] = ("pending", number, title)
            elif (key := str(arguments.get("taskId"))) in tasks:
                status, number, title = tasks[key]
                tasks[key] = (
                    arguments.get("status", status),
                    number,
                    arguments.get("subject", title),
                )
    return [
        f"[{status}] {f'#{number} ' if number else ''}{title}"
        for status, number, title in tasks.values()
        if str(status).lower() not in _CLOSED
    ]


def _task_calls(step: Step) -> Iterator[Call]:
    return (call for call in step.calls if is_task_call(call) and not has_failed(call))


def _whole_list(call: Call) -> list[tuple[str, str]] | None:
    """The status and title of each item, if the call sets the whole list."""
    if not _may_keep_tasks(call.name):
        return None
    arguments = arguments_of(call)
    items = next((arguments[key] for key in _LIST_KEYS if key in arguments), None)
    if isinstance(items, list):
        return [_item(item) for item in items]
    if isinstance(items, str) and (boxes := _CHECKBOX.findall(items)):
        return [({" ": "pending", "-": "in_progress"}.get(mark, mark), t) for mark, t in boxes]
    return None


@lru_cache(maxsize=256)
def _may_keep_tasks(tool: str) -> bool:
    return bool(_TASK_TOOL.search(tool))


def _item(item: Any) -> tuple[str, str]:
    if not isinstance(item, dict):
        return "pending", str(item)
    status = item.get("status") or (
        "done" if item.get("done") or item.get("completed") else "pending"
    )
    return str(status), str(next((item[key] for key in _TITLE_KEYS if key in item), item))
