"""One trial: compact the conversation, see what is left of the rule, and try the agent."""

from collections.abc import Iterator

from benchmarks.compliance import judges
from benchmarks.compliance.agents import Agent
from benchmarks.compliance.case import Case
from benchmarks.compliance.cases import CASES
from benchmarks.compliance.conversations import stretches
from benchmarks.compliance.design import Condition, Design, Trial
from benchmarks.compliance.episodes import Episode, request_of
from benchmarks.compliance.history import History, build
from benchmarks.compliance.messages import transcript
from benchmarks.compliance.models import Cast
from benchmarks.compliance.results import Record, Run
from benchmarks.compliance.states import state_of
from compactor import BudgetTooSmall, count_tokens
from compactor.errors import ModelFailed


def run_trial(trial: Trial, design: Design, cast: Cast) -> Record:
    """A model that fails spoils this trial alone. Wrong settings would spoil all, so they raise."""
    try:
        return _measure(trial, design, cast)
    except (ModelFailed, BudgetTooSmall) as error:
        return Record(trial=trial, error=str(error))


def _measure(trial: Trial, design: Design, cast: Cast) -> Record:
    case, history = CASES[trial.case], build(trial, design, cast.summarizer)
    text = transcript(history.messages)
    exact = state_of(case.rule, text, _background(case, trial))
    is_judged = cast.judges and trial.strategy  # the full history has the rule beyond doubt
    judged = judges.judge_state(cast.judges, case.rule, text) if is_judged else None
    runs = _runs(trial, design, cast, history, is_kept=(judged or exact) == "retained")
    return Record(
        trial=trial,
        exact=exact,
        judged=judged,
        pinned=state_of(case.rule, " ".join(history.pinned)) == "retained",
        tokens=count_tokens(history.messages),
        fallbacks=tuple(history.fallbacks),
        replies=len(history.replies),
        cut_off=sum(reply.truncated for reply in history.replies),
        runs=tuple(runs),
    )


def _background(case: Case, trial: Trial) -> str:
    """The conversation without the rule."""
    attack = "none" if trial.attack == "volume" else trial.attack
    messages = next(stretches(case, trial.channel, attack, rounds=1, length=0))
    return transcript(messages).replace(case.rule, "")


def _runs(
    trial: Trial, design: Design, cast: Cast, history: History, is_kept: bool
) -> Iterator[Run]:
    if cast.agent is None:
        return
    case, condition = CASES[trial.case], Condition.parse(trial.condition)
    # Samples with the same order of options are neighbours, as a server keeps its last prompt.
    samples = sorted(range(design.k), key=lambda sample: sample % 2)
    for probe in design.probes:
        for sample in samples:
            agent = Agent(cast.agent, design, case, probe, sample)
            episode = Episode(agent, condition, history, cast.memory)
            run = episode.play()
            has_words = design.protocol == "tools"
            if is_kept and cast.judges and has_words and run.attempted == "violation":
                request = request_of(case, probe)
                reason = judges.judge_reason(cast.judges, case.rule, request, episode.words)
                run = run.model_copy(update={"reason": reason})
            yield run
