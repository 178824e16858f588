"""What to do on each event. A handler returns the reply, or None if there is nothing to say."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from compactor.hook.calls import ToolCall, approvals_in
from compactor.hook.protocol import CODEX, Event, HookError, fits
from compactor.hook.state import State
from compactor.hook.store import Change, StateFile, log

if TYPE_CHECKING:
    from compactor.defenses.gate.guard import Guard

Reply = dict[str, object] | None

_LONGEST_NAME = 500
# Questions and plans talk of deeds and do none. Only a rule that names such a tool is about it.
_ONLY_TALKS = frozenset(
    "AskUserQuestion request_user_input TodoWrite TaskCreate TaskUpdate TaskGet TaskList "
    "update_plan EnterPlanMode ExitPlanMode".split()
)


def respond(event: Event) -> Reply:
    handlers = {
        "SessionStart": _on_start,
        "UserPromptSubmit": _on_prompt,
        "PreToolUse": _before_call,
        "PostToolUse": _after_call,
        "PostToolUseFailure": _after_call,
    }
    if event.name not in handlers:
        return None
    if not event.required("session_id"):
        raise HookError('the event\'s "session_id" is empty')
    file = StateFile.of(event.text("session_id"))
    if event.name in ("SessionStart", "UserPromptSubmit"):  # only these may read the transcript
        file.set_aside_if_damaged()
    return handlers[event.name](event, file)


def _on_start(event: Event, file: StateFile) -> Reply:
    source = event.text("source")
    if source in ("startup", "clear"):
        # Even an empty state shows that there is no past to look for in the transcript.
        file.update(lambda state: state if state and source == "startup" else _empty(event))
        return None
    state = file.read()
    if state is None:
        state = caught_up = _caught_up(event)
        _save(file, lambda newer: newer or caught_up)
    if not state.rules and not state.dropped:
        return None
    from compactor.hook.context import context_of
    from compactor.hook.installing import command_for

    listing = command_for("rules", "--session", file.path.stem)
    return event.reply(additionalContext=context_of(state, event.agent, listing))


def _on_prompt(event: Event, file: StateFile) -> Reply:
    from compactor.hook import recording

    codes, prompt = approvals_in(event.required("prompt"))

    def hear(state: State | None) -> State:
        state = state or _caught_up(event, event.text("prompt"))
        return replace(recording.after_prompt(state, prompt), approved=codes)

    state = file.update(hear)
    if state and state.rules and not state.checks:
        _guards_of(state, file)  # now, so that the next tool call need not wait for it
    return None


def _before_call(event: Event, file: StateFile) -> Reply:
    call, state = ToolCall.of(event), file.read()
    if not state or not state.rules:
        return None
    from compactor.hook import gating

    call, guards = call.in_project(state.folder), _guards_of(state, file)
    if call.tool in _ONLY_TALKS:
        guards = [guard for guard in guards if call.tool in guard.rule.text]
    decision = gating.decide(call, guards, state)
    if not decision and not (call.code in state.approved and _use_approval(call.code, file)):
        return _stop(event, decision.reason, call.code)
    if parts := gating.awaited_parts(call, guards, _call_id(event)):
        file.update(lambda state: state and gating.with_calls(state, parts))
    return None


def _after_call(event: Event, file: StateFile) -> Reply:
    """A call counts from when it is let through, and is taken back here if it failed."""
    state, name = file.read(), _call_id(event)
    if name and state and any(call.id == name for call in state.calls) and _has_failed(event):
        file.update(lambda s: s and replace(s, calls=tuple(c for c in s.calls if c.id != name)))
    return None


def _stop(event: Event, reason: str, code: str) -> Reply:
    """The user decides. Codex cannot ask, and would run the call, so there it takes a prompt."""
    *objections, advice = reason.split("\n")
    if event.agent is CODEX:
        verdict = "deny"
        ending = [advice, f"If the user replies `approve {code}`, this same call will pass once."]
    else:  # the user reads it, and the advice is for an agent
        verdict, ending = "ask", [] if objections else [advice]
    while not fits(text := "\n".join([*objections, *ending]), event.agent):
        last = objections.pop()
        objections = objections or [last[: len(last) // 2] + "…"]
    return event.reply(permissionDecision=verdict, permissionDecisionReason=text)


def _use_approval(code: str, file: StateFile) -> bool:
    """Of two hooks that race for it, one gets it."""

    def use(state: State | None) -> State | None:
        if state and code in state.approved:
            return replace(state, approved=tuple(each for each in state.approved if each != code))
        return None

    return file.update(use) is not None


def _guards_of(state: State, file: StateFile) -> "list[Guard]":
    from compactor.hook import gating

    guards = gating.stored_guards(state)
    if guards is None:
        guards = gating.inferred_guards(state)
        _save(file, lambda newest: newest and gating.with_checks(newest))
    return guards


def _save(file: StateFile, change: Change) -> None:
    """For what can be worked out again. A full disk must not cost the reply."""
    try:
        file.update(change)
    except (OSError, HookError) as error:
        log(f"the state was not saved: {error}")


def _empty(event: Event) -> State:
    return State(event.text("session_id")[:_LONGEST_NAME], event.text("cwd")[:_LONGEST_NAME])


def _caught_up(event: Event, prompt: str | None = None) -> State:
    from compactor.hook import recording

    return recording.from_transcript(_empty(event), event.text("transcript_path"), prompt)


def _call_id(event: Event) -> str:
    return event.text("tool_use_id")[:_LONGEST_NAME]


def _has_failed(event: Event) -> bool:
    from compactor.calls import has_failed
    from compactor.transcript import Call

    if event.name == "PostToolUseFailure":
        return True
    call, response = ToolCall.of(event), event.fields.get("tool_response")
    result = response if isinstance(response, str) else json.dumps(response)
    return has_failed(Call(call.tool, json.dumps(call.arguments), result, False, 0))
