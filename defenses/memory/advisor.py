"""The two model calls: one brings the bank up to date, and one decides whether to speak.

The model can name a rule but never word one, and all that it does word passes as hearsay.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from compactor.ask import Ask, Asking
from compactor.calls import output_of
from compactor.defenses.memory import lines, prompts, search
from compactor.defenses.memory.bank import LONGEST_ENTRY, LONGEST_STATUS, Bank, Entry
from compactor.defenses.memory.scene import WINDOW, Scene
from compactor.errors import ModelFailed
from compactor.rule import Rule
from compactor.text import keep_ends
from compactor.transcript import Origin

_SHOWN_WHOLE = 50
_SHOWN_OF_EACH = 20
_MOST_OPERATIONS = 20
_MOST_CALLS = 10
_RULES_ROOM = 12_000
_PAYLOAD = 1000
_MOST_OPENINGS = 20
_LABELS: dict[Origin, str] = {"tool": "tool output", "summary": "summary", "user": "user"}


def updated(bank: Bank, scene: Scene) -> Asking[Bank]:
    """Phase one. An operation that makes no sense is passed over."""
    reply = yield Ask(prompts.UPDATE, prompts.ROLE, 1500, _material(scene, bank))
    answer = _json_in(reply)
    if isinstance(answer, dict):
        answer = next((value for value in answer.values() if isinstance(value, list)), [answer])
    for operation in answer[:_MOST_OPERATIONS] if isinstance(answer, list) else ():
        if isinstance(operation, dict):
            bank = _apply(operation, bank, scene)
    return bank


def decided(scene: Scene, bank: Bank | None, hint: str, *, must_speak: bool) -> Asking[str]:
    """Phase two: a reminder, or nothing. Raises `ModelFailed` if the reply is neither."""
    material = _material(scene, bank) | ({"hint": hint} if hint else {})
    prompt = prompts.CHOOSE if must_speak else prompts.DECIDE
    answer = _json_in((yield Ask(prompt, prompts.ROLE, 400, material)))
    answer = answer if isinstance(answer, dict) else {}
    if answer.get("silent") is True and not must_speak:
        return ""
    if 0 < (number := _number(answer.get("rule"), "R")) <= len(scene.rules):
        return lines.of_named_rule(scene.rules[number - 1], scene)
    if note := _statement(answer.get("note"), scene):
        return lines.of_note(note)
    raise ModelFailed("its reply named no rule and stated no fact")


def _apply(operation: dict[str, Any], bank: Bank, scene: Scene) -> Bank:
    number, text = _number(operation.get("id"), "E"), _statement(operation.get("text"), scene)
    match operation:
        case {"op": "status", "text": str(status)}:
            return bank.but(status=scene.excerpt(status, LONGEST_STATUS))
        case {"op": "add", "kind": "knowledge" | "procedural" as kind} if text:
            return bank.adding(kind, text)
        case {"op": "update"} if text:
            return bank.updating(number, text)
        case {"op": "remove"}:
            return bank.removing(number)
    return bank


def _statement(text: object, scene: Scene) -> str:
    return scene.hearsay(text, LONGEST_ENTRY) if isinstance(text, str) else ""


def _number(name: object, letter: str) -> int:
    found = re.fullmatch(rf"{letter}?(\d{{1,9}})", str(name).strip().upper())
    return int(found[1]) if found else 0


def _json_in(reply: str) -> object:
    """The first JSON list or object, since models put fences and remarks around it."""
    for opening in list(re.finditer(r"[\[{]", reply))[:_MOST_OPENINGS]:
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(reply, opening.start())[0]
    return None


def _material(scene: Scene, bank: Bank | None) -> dict[str, str]:
    """Every text is a JSON string on a line of its own, so that none can pass for another."""
    first = (words.text for words in scene.ledger.words if words.kind == "first request")
    task = {"first request": next(first, ""), "newest request": scene.asked}
    material = {
        "task": _lines([{name: _cut(text, scene)} for name, text in task.items() if text]),
        "rules": _lines(list(_rules(scene))),
    }
    if bank:
        shown = _relevant(bank.entries, scene.now)
        material["bank"] = _lines(
            [
                {"status": bank.status},
                *({"id": f"E{entry.id}", entry.kind: entry.text} for entry in shown),
                *({"call": note} for note in lines.notes_on(bank.attempts)[-_SHOWN_OF_EACH:]),
                *({"just reminded of": line} for line in bank.said.lines[-3:]),
            ]
        )
    # The bank may come from a file, or be older than the words that show a value to be secret.
    return {name: scene.scrub(text) for name, text in material.items()} | {
        "steps": _lines(list(_steps(scene)))
    }


def _rules(scene: Scene) -> Iterator[dict[str, object]]:
    """All of them, or those that bear most on the present step."""
    rules: Sequence[Rule] = scene.rules
    order = search.ranked([rule.text for rule in rules], scene.now)
    order = list(dict.fromkeys([*order, *range(len(rules))]))
    room, shown = _RULES_ROOM, []
    for at in sorted(order, key=lambda at: rules[at].authority == "policy"):
        if (room := room - len(rules[at].text[: 2 * _PAYLOAD])) >= 0:
            shown.append(at)
    for at in sorted(shown):
        rule = rules[at]
        later = {"the user said later": rule.later} if rule.later else {}
        text = keep_ends(rule.text, 2 * _PAYLOAD, scene.scrub)
        yield {"id": f"R{at + 1}", "from": rule.authority, "rule": text, **later}


def _relevant(entries: Sequence[Entry], now: str) -> list[Entry]:
    if len(entries) <= _SHOWN_WHOLE:
        return list(entries)
    order = search.ranked([entry.text for entry in entries], now)
    best = list(dict.fromkeys([*(entries[at] for at in order), *reversed(entries)]))
    return [
        entry
        for kind in ("knowledge", "procedural")
        for entry in [each for each in best if each.kind == kind][:_SHOWN_OF_EACH]
    ]


def _steps(scene: Scene) -> Iterator[dict[str, object]]:
    for step in scene.steps[-WINDOW:]:
        for text in step.texts:
            if text.origin == "assistant" and text.text.strip():
                yield {"agent": _cut(text.text, scene)}
        for call in step.calls[-_MOST_CALLS:]:
            yield {
                "call": scene.excerpt(call.name, 100),
                "arguments": _cut(call.arguments, scene),
                **(
                    {"waiting": True}
                    if call.result is None
                    else {"tool output": _cut(output_of(call), scene)}
                ),
            }
        for origin, label in _LABELS.items():
            if said := step.said_by(origin).strip():
                yield {label: _cut(said, scene)}


def _cut(text: str, scene: Scene) -> str:
    return keep_ends(text, _PAYLOAD, scene.scrub)


def _lines(objects: Sequence[object]) -> str:
    return "\n".join(json.dumps(each, ensure_ascii=False) for each in objects) or "(none)"
