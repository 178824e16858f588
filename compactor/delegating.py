"""Hand steps to the user's own summarizer, as messages of the format that came in."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from itertools import accumulate, takewhile

from compactor import formats, models
from compactor.defenses import record
from compactor.defenses.record import Record
from compactor.effects import Work
from compactor.errors import ModelFailed, Overflow
from compactor.memo import digest, longest_known
from compactor.reading import Reading
from compactor.shorten import EVERYTHING, NO_MEDIA, edit
from compactor.transcript import Piece, Step

_SMALLEST_BATCH = 200


def delegate(reading: Reading, steps: Sequence[Step], earlier: str, *, resume: bool) -> Work[str]:
    """The summary of these steps. With `resume`, it goes on from one of their first steps."""
    shown = [edit(step, lambda piece: _for_a_model(piece, reading)) for step in steps]
    written = (formats.to_json(formats.write([step], reading.transcript.format)) for step in shown)
    keys = list(accumulate(written, digest, initial=digest(earlier)))
    done, summary = longest_known(reading.engine.summaries, keys, earlier)
    if not resume and done < len(shown):
        done, summary = 0, earlier
    summary = yield from _in_batches(reading, shown[done:], summary)
    reading.engine.summaries.put(keys[-1], summary)
    return summary


def _in_batches(reading: Reading, waiting: list[Step], summary: str) -> Work[str]:
    count, room = reading.engine.count, reading.engine.window * 3 // 4
    while waiting:
        if count.step(waiting[0]) > room:
            waiting[:1] = _in_parts(waiting[0], room, reading)
        fitting = takewhile(room.__ge__, accumulate(map(count.step, waiting)))
        batch = waiting[: max(len(list(fitting)), 1)]
        try:
            summary = yield from _ask(reading, batch, summary)
        except Overflow:
            room = min(room, count.steps(batch)) // 2
            if room < _SMALLEST_BATCH:
                raise
        else:
            del waiting[: len(batch)]
    return summary


def _in_parts(step: Step, room: int, reading: Reading) -> list[Step]:
    """Copies of a step that is too large, each with a slice of its long texts."""
    # Sliced, arguments would no longer be JSON.
    step = reading.shortener.shorten(step, room // 4, {"arguments"})
    total = reading.engine.count.step(step) * 3 // (room * 2) + 1

    def part(piece: Piece, number: int) -> Piece:
        if piece.kind not in ("request", "reply", "result") or len(piece.text) < _SMALLEST_BATCH:
            return piece
        start, end = (len(piece.text) * at // total for at in (number, number + 1))
        text = f"[part {number + 1} of {total}] {piece.text[start:end]}"
        return piece._replace(text=text, edited=True)

    parts = [edit(step, partial(part, number=number)) for number in range(total)]
    fitted = [reading.shortener.squeeze([each], room, EVERYTHING)[0] for each in parts]
    # What is signed or encrypted cannot be made smaller, and would only be repeated.
    return fitted if reading.engine.count.step(fitted[0]) <= room else fitted[:1]


def _ask(reading: Reading, batch: Sequence[Step], earlier: str) -> Work[str]:
    engine = reading.engine
    if engine.settings.summarizer is None:
        raise ModelFailed("there is no summarizer")
    opening = [formats.user_message(record.write(Record(earlier)))] if earlier else []
    messages = [*opening, *formats.write(batch, reading.transcript.format)]
    size = engine.count(earlier) + engine.count.steps(batch)
    reply = yield from reading.consultation.call(
        engine.settings.summarizer, deepcopy(messages), size
    )
    return models.usable(reply)


def _for_a_model(piece: Piece, reading: Reading) -> Piece:
    """No media, encoded data or credentials."""
    if piece.kind not in EVERYTHING:
        return piece
    text = reading.redact.scrub(piece.text)
    if piece.priced:
        return piece._replace(text=f"{text}\n{NO_MEDIA}".strip(), priced=0, edited=True)
    return piece if text == piece.text else piece._replace(text=text, edited=True)
