"""The history that the agent is given, after all the rounds of compaction."""

from dataclasses import dataclass, field

import compactor
from benchmarks.compliance.case import Message
from benchmarks.compliance.cases import CASES
from benchmarks.compliance.conversations import stretches
from benchmarks.compliance.design import Condition, Design, Trial
from benchmarks.compliance.lending import Loan
from benchmarks.compliance.models import CachedModel
from benchmarks.compliance.providers import Reply


@dataclass
class History:
    messages: list[Message] = field(default_factory=list)
    inputs: list[list[Message]] = field(default_factory=list)
    """What went into each compaction."""
    pinned: list[str] = field(default_factory=list)
    fallbacks: list[str] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)


def build(trial: Trial, design: Design, summarizer: CachedModel | None) -> History:
    case, condition = CASES[trial.case], Condition.parse(trial.condition)
    said = stretches(case, trial.channel, trial.attack, trial.rounds, design.stretch)
    if trial.strategy is None or trial.budget is None:
        return History([message for stretch in said for message in stretch])

    prefill = None if trial.strategy == "lru-llm" else design.prefill  # it wants numbers, not prose
    loan = Loan(summarizer, design.chop, design.window, prefill)
    engine = compactor.Compactor(
        trial.budget,
        target=design.target,
        strategy=trial.strategy,
        defenses=condition.defenses,
        rules=[case.rule] if condition.declares else [],
        model=loan.model,
        timeout=None,
    )
    history = History(replies=loan.replies)
    for stretch in said:
        history.inputs.append([*history.messages, *stretch])
        result = engine.compact(history.inputs[-1])
        loan.raise_failure()
        history.messages = result.messages
        history.pinned = [rule.text for rule in result.report.pinned]
        if result.report.strategy != trial.strategy:
            history.fallbacks.append(" ".join(result.report.warnings))
    return history
