"""One of our own compactions as a page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from compactor import formats
from compactor.files import Conversation
from compactor.pages import parts
from compactor.pages.html import Content, Html, document, tag
from compactor.pages.parts import Tone
from compactor.pages.words import counted
from compactor.redaction import Redactor
from compactor.report import PinnedRule, Report, ReportedRule
from compactor.result import Result
from compactor.rule import Rule
from compactor.text import one_line
from compactor.transcript import Step, texts_of

_TONES: dict[str, Tone] = {"pinned": "good", "in place": "good", "demoted": "bad", "ended": "quiet"}
_SUMMARY_HAD = {"verbatim": "has it too", "weakened": "weakened it", "absent": "left it out"}
_MOST_RULES = 1000
_MOST_STEPS = 300
_MOST_BOXES = 1000
_EXCERPT = 200
_LONGEST_MESSAGE = 200_000

Fate = tuple[Rule | ReportedRule, str, str]
"""A rule, what became of it, and that in a sentence."""


def page_of(name: str, conversation: Conversation, result: Result, *, redact: bool = True) -> str:
    report = result.report
    steps = formats.read(conversation.messages, report.format).steps
    mask = Redactor(texts_of(steps), enabled=redact)
    fates = list(_fates(result))
    counts = Counter(state for _, state, _ in fates)
    tally = [(counts[state], state, tone) for state, tone in _TONES.items() if counts[state]]
    before, after = f"{report.tokens_before:,}", f"{report.tokens_after:,}"
    headline = f"{before} → {after} tokens" if result.changed else f"{before} tokens already fit"
    rows = (
        parts.rule_row(rule.text, _origin(rule), parts.badge(state, _TONES[state]), meaning)
        for rule, state, meaning in fates[:_MOST_RULES]
    )
    return document(
        "Compaction report",
        parts.masthead("Compaction report", headline, mask(name), tally),
        parts.card(
            "Rules",
            f"{len(result.rules):,} in force",
            parts.rule_table(rows, len(fates), "No rules were found, so nothing was pinned."),
        ),
        parts.card(
            "What was kept",
            f"{report.strategy} · counted with {report.tokenizer}",
            parts.bars(
                ("Before", report.tokens_before, before),
                ("Budget", report.budget, f"{report.budget:,}"),
                ("After", report.tokens_after, after),
            ),
            _map(report, len(conversation.messages)),
            parts.folded_text("The compaction message", _own_message(result), _LONGEST_MESSAGE),
            _kept_steps(steps, report, mask),
        ),
        parts.listing("Claims taken out of the summary", [(c.kind, c.text) for c in report.claims]),
        parts.listing(
            "Orders with no authority, which were not pinned",
            [(f"message {each.position}", each.text) for each in report.lookalikes],
        ),
        parts.listing("Warnings", [("warning", mask(each)) for each in report.warnings]),
    )


def _fates(result: Result) -> Iterator[Fate]:
    report = result.report
    pinned = {rule.id: rule for rule in report.pinned}
    yield from ((rule, "demoted", "There was no room to pin it.") for rule in report.demoted)
    for rule in result.rules:
        if rule.id in pinned:
            yield rule, "pinned", _of_pinned(pinned[rule.id])
        else:
            yield rule, "in place", "The message that states it was kept."
    for ended in report.ended:
        yield ended, "ended", ended.reason[:1].upper() + ended.reason[1:]


def _of_pinned(rule: PinnedRule) -> str:
    lost = f" ({', '.join(rule.lost)})" if rule.lost else ""
    return f"In the header, word for word. The summary {_SUMMARY_HAD[rule.state]}{lost}."


def _origin(rule: Rule | ReportedRule) -> str:
    return f"{rule.authority}, {rule.source} · {rule.id}"


def _map(report: Report, total: int) -> Content:
    """The messages from first to last. Of very many, one box shows any that it kept."""
    states = dict.fromkeys(report.kept, "kept") | dict.fromkeys(report.shortened, "shortened")
    counts = Counter(states.values()) + Counter(dropped=total - len(states))
    size = min(total, _MOST_BOXES)
    boxes = {at * size // total: state for at, state in states.items()}
    runs = []
    for state, places in groupby(range(size), lambda at: boxes.get(at, "dropped")):
        run = list(places)
        runs.append((run[0] / size, len(run) / size, state))
    key = (
        tag("span", parts.strip([(0, 1, state)]), f"{counted(number, 'message')} {state}")
        for state, number in sorted(counts.items())
    )
    return [parts.strip(runs), tag("p", tag("span", "From first to last:"), key, class_="note key")]


def _own_message(result: Result) -> str | None:
    steps = formats.read(result.messages, result.report.format).steps if result.changed else ()
    return next(filter(None, (step.said_by("compactor") for step in steps)), None)


def _kept_steps(steps: Sequence[Step], report: Report, mask: Redactor) -> Html:
    positions = set(report.kept)
    kept = [step for step in steps if not positions.isdisjoint(step.positions)]
    entries = []
    for step in kept[-_MOST_STEPS:]:
        calls = (f"{call.name} {call.arguments}" for call in step.calls)
        text = " ".join([*(text.text for text in step.texts), *calls])
        # Masked with a margin, so that the cut cannot part a secret from the name that shows it.
        excerpt = one_line(mask.scrub(text[: _EXCERPT * 20]), _EXCERPT)
        entries.append((f"{step.positions[0]} {step.role}", excerpt))
    title = "The kept steps" if len(kept) == len(entries) else f"The last {len(entries)} kept steps"
    return parts.folded(title, parts.definitions(entries))
