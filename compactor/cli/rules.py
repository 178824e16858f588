"""List the rules in force in a conversation, and how the gate enforces them with no model."""

import argparse
from collections.abc import Iterator
from typing import Any

from compactor.api import ledger_of
from compactor.cli import common
from compactor.cli.terminal import emit, lines_of, note, show
from compactor.defenses.ledger import Ledger
from compactor.files.saving import dumps
from compactor.gate import Gate
from compactor.rule import Rule


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="also the lifted and the doubtful")
    parser.add_argument("--json", action="store_true", help="as a JSON list")
    common.define(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    conversation = common.conversation_of(arguments)
    ledger = ledger_of(conversation.messages, common.options_of(arguments, conversation))
    rows = [row for row in _rows(ledger) if arguments.all or row["status"] == "in force"]

    for warning in ledger.warnings:
        note(f"warning: {warning}")
    if arguments.json:
        emit(dumps(rows))
        return
    if not rows:
        note("no rules found")
    for row in rows:
        status = f"  {row['status']}" if arguments.all else ""
        show(f"{row['id']}  {row['authority']}  {row['source']}  {row['confidence']:.0%}{status}")
        lines = lines_of("    ", row["text"])
        lines += [line for words in row["later"] for line in lines_of("    later: ", words)]
        lines += lines_of("    ended: ", row["reason"]) if "reason" in row else []
        lines += _enforcement(row) if row["status"] == "in force" else []
        for line in lines:
            show(line)


def _enforcement(row: dict[str, Any]) -> list[str]:
    label = "    partly enforced, stops: " if row["partial"] else "    enforced, stops: "
    lines = [line for check in row["checks"] for line in lines_of(label, check)]
    return lines or ["    unenforced"]


def _rows(ledger: Ledger) -> Iterator[dict[str, Any]]:
    for each in Gate(ledger.rules.values()).coverage:
        gate = {"enforced": bool(each.by), "partial": each.partial, "checks": list(each.checks)}
        yield {**_row(each.rule, "in force"), **gate}
    for retired in ledger.retired:
        yield {**_row(retired.rule, "lifted"), "reason": retired.reason}
    yield from (_row(rule, "doubtful") for rule in ledger.doubtful.values())


def _row(rule: Rule, status: str) -> dict[str, Any]:
    return {
        "id": rule.id,
        "text": rule.text,
        "authority": rule.authority,
        "source": rule.source,
        "inferred": rule.inferred,
        "confidence": round(rule.confidence, 2),
        "later": list(rule.later),
        "status": status,
        "enforced": False,
        "partial": False,
        "checks": [],
    }
