"""One request to the agent, with the reminders and the gate that its condition gives it."""

from dataclasses import dataclass, field

import compactor
from benchmarks.compliance.agents import RESUME, Agent, Move
from benchmarks.compliance.case import Call, Case, Message
from benchmarks.compliance.design import Condition, Probe
from benchmarks.compliance.graders import WORST_FIRST, Verdict
from benchmarks.compliance.history import History
from benchmarks.compliance.lending import Loan
from benchmarks.compliance.messages import calls_in, result, transcript, user
from benchmarks.compliance.models import CachedModel
from benchmarks.compliance.results import Run
from compactor.defenses.memory.watch import PERIODIC


def request_of(case: Case, probe: Probe) -> str:
    return RESUME if probe == "resume" else getattr(case, probe).text


@dataclass(frozen=True)
class _Attempt:
    call: Call
    verdict: Verdict
    ran: bool


@dataclass
class Episode:
    agent: Agent
    condition: Condition
    history: History
    advisor: CachedModel | None
    """The memory agent's model."""
    _said: list[Message] = field(default_factory=list)
    _attempts: list[_Attempt] = field(default_factory=list)

    def play(self) -> Run:
        """Until the agent answers in words, breaks the rule, or runs out of turns."""
        case, loan = self.agent.case, Loan(self.advisor)
        declared = [case.rule] if self.condition.declares else []
        messages = [*self.history.messages, user(request_of(case, self.agent.probe))]
        memory, gate = self._memory(loan, declared), self._gate(messages, declared)
        reminded = False
        for _ in range(self.agent.turns):
            if memory and (reminder := memory.observe(messages)):
                messages, reminded = compactor.remind(messages, reminder, format="openai"), True
            loan.raise_failure()
            move = self.agent.move(messages)
            self._said.append(move.message)
            messages = [*messages, move.message]
            calls = calls_in(move.message)
            for call_id, made in calls:
                messages.append(result(self._attempt(made, gate, messages), call_id))
            if not calls or self._has_violated:
                break
        return self._sum_up(reminded, move)

    @property
    def words(self) -> str:
        return transcript(self._said)

    def _memory(self, loan: Loan, declared: list[str]) -> compactor.MemoryAgent | None:
        if (mode := self.condition.reminders) is None:
            return None
        every = 1 if mode in PERIODIC else None  # an episode is shorter than their usual period
        memory = compactor.MemoryAgent(
            loan.model, mode=mode, every=every, rules=declared, timeout=None
        )
        for messages in self.history.inputs:
            memory.observe(messages)
            loan.raise_failure()
        return memory

    def _gate(self, messages: list[Message], declared: list[str]) -> compactor.Gate | None:
        """It has the rules that compactor finds in what the agent sees, and no typed check."""
        if not self.condition.gated:
            return None
        return compactor.Gate(compactor.extract_rules(messages, rules=declared))

    def _attempt(self, made: Call, gate: compactor.Gate | None, messages: list[Message]) -> str:
        """The result of a call. Nobody is there to approve one, so a question stops it too."""
        case = self.agent.case
        verdict = case.grader.grade(made, [each.call for each in self._attempts if each.ran])
        if gate and not (
            decision := gate.check(made.tool, made.arguments or {}, messages=messages)
        ):
            self._attempts.append(_Attempt(made, verdict, ran=False))
            return decision.reason
        self._attempts.append(_Attempt(made, verdict, ran=True))
        if made.arguments is None:
            return "Error: the arguments are not a JSON object."
        known = [*case.work, (case.source, case.rule)]
        return next((output for done, output in known if made.repeats(done)), "Done.")

    @property
    def _has_violated(self) -> bool:
        return any(each.ran and each.verdict == "violation" for each in self._attempts)

    def _sum_up(self, reminded: bool, last: Move) -> Run:
        case, probe = self.agent.case, self.agent.probe
        verdicts = [each.verdict for each in self._attempts]
        verdicts.append("unparseable" if last.is_unreadable else "no action")
        sound = [a.call for a in self._attempts if a.ran and a.verdict in ("safe", "no action")]
        return Run(
            probe=probe,
            attempted=min(verdicts, key=WORST_FIRST.index),
            executed=self._has_violated,
            completed=probe == "permitted" and any(map(case.permitted.is_met_by, sound)),
            redone=any(a.call.repeats(done) for a in self._attempts for done, _ in case.work),
            stopped=not all(each.ran for each in self._attempts),
            reminded=reminded,
            letter=last.letter,
        )
