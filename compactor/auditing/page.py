"""An audit as one page."""

from collections.abc import Iterator, Sequence

from compactor.auditing import telling
from compactor.auditing.findings import (
    LOST,
    Audit,
    AuditedCompaction,
    AuditedLog,
    AuditedRule,
    State,
)
from compactor.pages import parts
from compactor.pages.html import Html, document, tag
from compactor.pages.parts import Tone
from compactor.pages.words import counted

_MEANINGS: dict[State, tuple[Tone, str]] = {
    "absent": ("bad", "Nothing in the summary is close to it."),
    "weakened": ("warn", ""),
    "not readable": ("quiet", "The summary cannot be read, so it may or may not be there."),
    "verbatim": ("good", "The summary has it word for word."),
    "kept": ("good", "The message that states it was kept."),
    "reloaded": ("good", "The tool gives it to the model again."),
}
# What all compactions share between them, and the least that each gets.
_ROWS, _LEAST_ROWS = 3000, 5
_CHARACTERS, _LEAST_CHARACTERS = 1_000_000, 500
_MOST_OPEN = 10


def page_of(audit: Audit) -> str:
    compacted = sorted((log for log in audit.logs if log.compactions), key=_losses, reverse=True)
    share = 1 / max(sum(len(log.compactions) for log in compacted), 1)
    counts = audit.counts
    tally = [(counts[each], each, _MEANINGS[each][0]) for each in telling.STATES if counts[each]]
    failures = [(each.path, each.cause) for each in audit.failures]
    others = [(log.path, telling.about(log)) for log in audit.logs if not log.compactions]
    return document(
        "Compaction audit",
        parts.masthead("Compaction audit", _headline(audit), telling.scope_of(audit), tally),
        parts.listing("Files that could not be read", failures),
        (_log(log, share, is_open=n < _MOST_OPEN) for n, log in enumerate(compacted)),
        parts.listing("Logs that were never compacted", others),
        tag("footer", telling.CAVEAT, " The classifier that finds them misses some."),
    )


def _headline(audit: Audit) -> str:
    counts = audit.counts
    if audit.losses:
        lost, found = sum(map(_losses, audit.logs)), sum(len(_ids(log)) for log in audit.logs)
        verb = "was" if lost == 1 else "were"
        return f"{lost:,} of {counted(found, 'rule')} {verb} lost or weakened"
    if counts["not readable"]:
        return "Not every summary could be read"
    if counts:
        return "Every rule that was found came through"
    has_compactions = any(log.compactions for log in audit.logs)
    return "No rules were found" if has_compactions else "No compactions were found"


def _losses(log: AuditedLog) -> int:
    return len(_ids(log, LOST))


def _ids(log: AuditedLog, states: Sequence[State] = telling.STATES) -> set[str]:
    return {rule.id for each in log.compactions for rule in each.rules if rule.state in states}


def _log(log: AuditedLog, share: float, *, is_open: bool) -> Html:
    losses = parts.badge(f"{_losses(log):,} lost or weakened", "bad") if _losses(log) else None
    heading = tag("summary", tag("h2", log.path), tag("span", telling.about(log)), losses)
    warnings = (tag("p", f"Warning: {each}", class_="note") for each in log.warnings)
    cards = (_card(log, number, share) for number in range(len(log.compactions)))
    return tag("details", heading, warnings, cards, class_="log", open=is_open)


def _card(log: AuditedLog, number: int, share: float) -> Html:
    compaction = log.compactions[number]
    before, after = compaction.tokens_before, compaction.tokens_after
    facts = [
        f"After {counted(compaction.position, 'message')}",
        f"left {telling.what_was_left(compaction)}",
        compaction.time,
    ]
    rules = _news_first(compaction, log.compactions[number - 1].rules if number else [])
    rows = max(int(_ROWS * share), _LEAST_ROWS)
    characters = max(int(_CHARACTERS * share), _LEAST_CHARACTERS)
    return parts.card(
        f"Compaction {number + 1}",
        " · ".join(filter(None, facts)),
        parts.bars(
            ("Before", before.count, telling.size(before)),
            ("After", after.count if after else 0, telling.size(after)),
        ),
        parts.rule_table(_rows(rules[:rows]), len(rules), telling.why_no_rules(compaction)),
        parts.folded_text("The summary", compaction.summary, characters),
    )


def _news_first(compaction: AuditedCompaction, earlier: Sequence[AuditedRule]) -> list[AuditedRule]:
    """So that where rows are left out, they are those that the card above already has."""
    known = {(rule.id, rule.state) for rule in earlier}
    rules = telling.worst_first(compaction)
    return sorted(rules, key=lambda rule: (rule.state not in LOST, (rule.id, rule.state) in known))


def _rows(rules: Sequence[AuditedRule]) -> Iterator[Html]:
    for rule in rules:
        tone, meaning = _MEANINGS[rule.state]
        origin = f"{telling.origin_of(rule)} · {rule.id}"
        yield parts.rule_row(
            rule.text, origin, parts.badge(rule.state, tone), meaning, rule.instead
        )
