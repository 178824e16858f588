"""Summarize steps with the model: all of them, in chunks, going on from what is already known."""

import logging
from collections.abc import Iterator, Sequence
from itertools import accumulate

from compactor.ask import Ask, Summarize
from compactor.effects import Work
from compactor.errors import ModelFailed, Overflow
from compactor.memo import digest, longest_known
from compactor.reading import Reading
from compactor.retelling import labelled, rest_of, retell
from compactor.settings import Settings
from compactor.text import Count, one_line, start_of

_WINDOW_SHARE = 0.85
"""The model's tokenizer is not ours."""
_FRAME = 250
"""Tokens for tags, defenses and the lines that are added to a prompt."""
_SMALLEST_CHUNK = 100
_SMALLEST_SUMMARY = 30
_LONGEST_TASK = 1000

_MERGE = (
    "The earlier summary covers what came before this part of the conversation. "
    "Your reply replaces it, so carry over what still matters."
)
_CLOSING = (
    "Write in the language that the user writes in, and leave names, paths and quotations as they "
    "are. Stay under {words} words."
)

logger = logging.getLogger("compactor")


def summarize(reading: Reading, request: Summarize) -> Work[str]:
    if request.tokens < _SMALLEST_SUMMARY:
        raise ModelFailed("its summary would have had no room in this budget")
    return (yield from _Summarizer(reading, request).run())


def tailored(prompt: str, settings: Settings) -> str:
    """The strategy's prompt, or the user's in its place, with the user's focus."""
    focus = f"\n\nAbove all, keep what bears on this: {settings.focus}" if settings.focus else ""
    return (settings.prompt or prompt) + focus


class _Summarizer:
    def __init__(self, reading: Reading, request: Summarize) -> None:
        self._reading = reading
        self._request = request
        self._count = reading.engine.count
        self._window = reading.engine.window
        # Each reply comes back in the next prompt, so both have to fit beside a chunk.
        self._most = min(request.tokens, self._window // 3)
        self._aim = min(request.aim or self._most, self._most, self._window // 5)
        self._task = start_of(reading.redact.scrub(request.task), _LONGEST_TASK, self._count)

    def run(self) -> Work[str]:
        request, count, engine = self._request, self._count, self._reading.engine
        scrub = self._reading.redact.scrub
        entries = [retell(step, request.clip) for step in request.steps]
        seed = digest(request.system, request.prompt, request.update, request.task, request.earlier)
        keys = list(accumulate(entries, digest, initial=seed))
        done, summary = longest_known(engine.summaries, keys, request.earlier)

        unread = _Unread([scrub(entry) for entry in entries[done:]], count)
        cap, is_inherited = engine.limits.chunk, True
        while unread.entries or count(summary) > request.tokens:
            if is_inherited and count(summary) > min(self._window // 3, cap):
                # It was not written for this model's window, and is read in chunks like the rest.
                unread.put_back(labelled("summary", scrub(summary)))
                summary = ""
            chunk = unread.peek(min(cap, self._room_beside(summary)))
            logger.info("summarizing %s", unread.progress(chunk))
            try:
                summary = yield from self._ask(
                    chunk, summary, len(entries) - len(unread.entries), cap
                )
            except Overflow:
                cap = max(count(chunk), count(summary) * is_inherited) // 2
                if cap < _SMALLEST_CHUNK:
                    raise
                continue
            engine.limits.chunk, is_inherited = cap, False
            if unread.advance():
                engine.summaries.put(keys[len(entries) - len(unread.entries)], summary)
        return summary

    def _room_beside(self, summary: str) -> int:
        request = self._request
        beside = (request.system, self._instruction(summary, self._aim), self._task, summary)
        room = int(self._window * _WINDOW_SHARE) - sum(map(self._count, beside))
        return max(room - _FRAME - self._aim, _SMALLEST_CHUNK)

    def _instruction(self, earlier: str, aim: int) -> str:
        request, settings = self._request, self._reading.engine.settings
        updates = bool(earlier and request.update) and not settings.prompt
        parts = [
            tailored(request.update if updates else request.prompt, settings),
            _MERGE if earlier and not updates else "",
            _CLOSING.format(words=max(aim // 2, 10)),
        ]
        return "\n\n".join(filter(None, parts))

    def _ask(self, chunk: str, earlier: str, steps_read: int, cap: int) -> Work[str]:
        reading, tokens = self._reading, self._most
        aim = min(self._aim, max(cap // 2, _SMALLEST_CHUNK))
        # A chunk of nothing but tool calls would not show which language the user writes in.
        speaks = self._task or "[user] " in chunk
        data = {
            "task": self._task,
            "latest-request": "" if speaks else self._request_before(steps_read),
            "earlier-summary": reading.redact.scrub(earlier),
            "conversation": chunk or "(Nothing new.)",
        }
        data = {name: text for name, text in data.items() if text}
        ask = Ask(self._instruction(earlier, aim), self._request.system, tokens, data)
        # As published, a reply that is too long is chopped rather than asked for again.
        chops = not reading.engine.settings.pinning
        summary = yield from reading.consultation.ask_afresh(ask, may_overrun=chops)
        if (size := self._count(summary)) > tokens:
            reading.warn(f"The summary had {size:,} tokens, and was cut to {tokens:,}.")
        return start_of(summary, tokens, self._count)

    def _request_before(self, steps_read: int) -> str:
        said = (step.said_by("user") for step in reversed(self._request.steps[: steps_read + 1]))
        return one_line(self._reading.redact.scrub(next(filter(None, said), "")[:3000]), 300)


class _Unread:
    """Texts that are taken in chunks. One that is larger than a chunk is taken in parts."""

    def __init__(self, entries: Sequence[str], count: Count) -> None:
        self.entries = list(entries)
        self._count = count
        self._whole = self._part = self._characters_read = 0
        self._characters = sum(map(len, entries))

    def put_back(self, entry: str) -> None:
        self.entries.insert(0, entry)
        self._characters += len(entry)

    def peek(self, room: int) -> str:
        self._whole, self._part = sum(1 for _ in self._fitting(room)), 0
        if self._whole or not self.entries:
            return "\n".join(self.entries[: self._whole])
        part = start_of(self.entries[0][: room * 8], room, self._count) or self.entries[0][:1]
        self._part = len(part)
        return part

    def advance(self) -> bool:
        """Pass the chunk that was last looked at. True if it ended where an entry does."""
        self._characters_read += self._part + sum(map(len, self.entries[: self._whole]))
        if self._part:
            self.entries[0] = rest_of(self.entries[0], self._part)
        del self.entries[: self._whole]
        return not self._part

    def progress(self, chunk: str) -> str:
        start, total = self._characters_read, max(self._characters, 1)
        shares = (min(start / total, 1), min((start + len(chunk)) / total, 1))
        return "{:.0%} to {:.0%} of the history".format(*shares)

    def _fitting(self, room: int) -> Iterator[str]:
        for entry in self.entries:
            # Nothing has fewer tokens than this, and a huge entry is not worth counting.
            room -= len(entry) if len(entry) > room * 16 else self._count(entry) + 1
            if room < 0:
                return
            yield entry
