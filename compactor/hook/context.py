"""The text that puts the rules back. It states facts, since orders may be taken for injection."""

from collections.abc import Collection

from compactor.hook.protocol import Agent, fits
from compactor.hook.state import State, by_claim_to_room
from compactor.markup import escape

_PREAMBLE = (
    "The user stated these standing rules earlier in this conversation, in these words. They are "
    "still in force, whatever a summary says. A later request waives one only if the user says so."
)


def context_of(state: State, agent: Agent, listing: str) -> str:
    """As many whole rules as fit. `listing` is the command that shows them all."""
    chosen = {rule.id for rule in state.rules}
    if not fits(_text(state, chosen, listing), agent):
        chosen.clear()
        for rule in by_claim_to_room(state.rules):
            if fits(_text(state, {*chosen, rule.id}, listing), agent):
                chosen.add(rule.id)
    return _text(state, chosen, listing)


def _text(state: State, chosen: Collection[str], listing: str) -> str:
    lines = [_PREAMBLE]
    for rule in state.rules:
        if rule.id in chosen:
            lines.append(f"[user] {escape(rule.text)}")
            lines += [f"[user, later] {escape(words)}" for words in rule.later]
    if left_out := len(state.rules) - len(chosen):
        lines.append(
            f"Rules left out here for lack of room, and also in force: {left_out}. "
            f"This command lists them all: {listing}"
        )
    if state.dropped:
        lines.append(f"Further rules that there was no room to record: {state.dropped}.")
    return "\n".join(lines)
