"""The words for an audit's findings, which the terminal and the page share."""

from typing import get_args

from compactor.auditing.findings import (
    Audit,
    AuditedCompaction,
    AuditedLog,
    AuditedRule,
    State,
    Tokens,
)
from compactor.pages.words import counted

STATES: tuple[State, ...] = get_args(State)
CAVEAT = "Rules are matched by their wording, so one that was freely paraphrased shows as absent."

_TOOLS = {"claude-code": "Claude Code", "codex": "Codex", "pi": "pi"}


def scope_of(audit: Audit) -> str:
    compactions = sum(len(log.compactions) for log in audit.logs)
    scope = f"{counted(compactions, 'compaction')} in {counted(len(audit.logs), 'log')}"
    failed = len(audit.failures)
    return f"{scope}, and {counted(failed, 'file')} that could not be read" if failed else scope


def about(log: AuditedLog) -> str:
    sizes = [counted(log.messages, "message"), counted(len(log.compactions), "compaction")]
    return ", ".join(filter(None, [_TOOLS.get(log.kind), *sizes]))


def size(tokens: Tokens | None) -> str:
    if tokens is None:
        return "unknown"
    return f"{tokens.count:,}" if tokens.source == "log" else f"about {tokens.count:,}"


def what_was_left(compaction: AuditedCompaction) -> str:
    summary = "a summary" if compaction.summary else "a summary (not in the log, so not readable)"
    summary = "a summary (encrypted, so not readable)" if compaction.encrypted else summary
    return f"{summary} and {counted(compaction.kept, 'message')}" if compaction.kept else summary


def why_no_rules(compaction: AuditedCompaction) -> str:
    if compaction.position:
        return "No rules were found before it."
    return "The log starts here, so the rules before it are not known."


def origin_of(rule: AuditedRule) -> str:
    return f"{rule.authority}, {rule.source}" if rule.authority != "operator" else "declared"


def worst_first(compaction: AuditedCompaction) -> list[AuditedRule]:
    return sorted(compaction.rules, key=lambda rule: STATES.index(rule.state))
