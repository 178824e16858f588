"""What a strategy is given: the older steps, and the room that the user's words leave for them."""

import sys
from collections.abc import Sequence
from itertools import accumulate

from compactor.defenses import net, record
from compactor.defenses.record import Words
from compactor.layout import Layout, empty_record_size
from compactor.reading import Reading
from compactor.shorten import without_thinking
from compactor.strategies import Job, Strategy
from compactor.transcript import Step

_RULE_LIKE_SHARE = 0.5
_WORDS_SHARE = 0.3
_NOTES_SHARE = 0.25


def job_for(reading: Reading, layout: Layout, strategy: Strategy) -> Job:
    settings, count = reading.engine.settings, reading.engine.count
    fence = empty_record_size(reading) + count(record.notes_section(notes_for(reading, layout)))
    words = unpinned_words(reading, layout)
    allowance = max(layout.allowance - fence, 0)
    set_aside = min(
        net.cost(filter(net.is_urgent, words), count), int(allowance * _RULE_LIKE_SHARE)
    )
    if strategy.quotes_user and not settings.summarizer:
        set_aside = max(set_aside, min(net.cost(words, count), int(allowance * _WORDS_SHARE)))

    head = [step for step in layout.past if reading.head and step.index == reading.head.index]
    keeps_head = layout.keeps_steps and count.steps(head) <= allowance // 2
    return Job(
        steps=tuple(layout.past),
        recent=tuple(layout.recent),
        earlier=reading.ledger.earlier.summary,
        allowance=allowance - set_aside,
        limit=max(layout.limit - fence - set_aside, 0),
        count=count,
        size=reading.shortener.size if layout.keeps_steps else too_large,
        scrub=reading.redact.scrub,
        budget=settings.tokens,
        # Thinking goes once its turn has finished, which must not move a cut.
        tail=tuple(without_thinking(s) for s in layout.recent if s.index <= layout.cut.moved_by),
        task=reading.task.text,
        head=tuple(head) if keeps_head else (),
        as_published=not settings.pinning,
    )


def too_large(step: Step, cap: int | None = None) -> int:
    """The size of every step where only a summary is wanted: no strategy can afford one."""
    return sys.maxsize


def notes_for(reading: Reading, layout: Layout) -> tuple[str, ...]:
    """As many of the notes as fit their share, from the last backwards."""
    count = reading.engine.count
    room = layout.allowance * _NOTES_SHARE - count(record.NOTES_HEADING)
    totals = accumulate(count(note) + 2 for note in reversed(reading.notes))
    fitting = sum(total <= room for total in totals)
    return tuple(reading.notes[len(reading.notes) - fitting :])


def unpinned_words(reading: Reading, layout: Layout, kept: Sequence[Step] = ()) -> list[Words]:
    """What the second net may keep: all that the user said and the agent will not see."""
    whole = {step.index for step in [*kept, *layout.recent] if not step.is_shortened}
    homeless = {rule.id for rule in reading.ledger.to_pin(whole)}
    # The live request is no earlier word, even if it had to be shortened.
    visible = whole | {step.index for step in [*kept, *layout.recent] if step.is_request}
    words = [each for each in reading.ledger.words if each.step not in visible]
    words += [
        Words(rule.text, "said", rule.confidence)
        for rule in layout.evicted
        if rule.authority == "user" and rule.id in homeless
    ]
    return net.distinct(words)
