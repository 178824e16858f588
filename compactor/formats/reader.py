"""Group provider messages into steps, pairing each call with its result."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from compactor.errors import InvalidMessage, InvalidSettings, InvalidTranscript
from compactor.formats.anthropic import Anthropic
from compactor.formats.chat import Chat
from compactor.formats.detect import detect
from compactor.formats.items import Data, Format, Invocation, Item, as_data, describe
from compactor.formats.origin import split_by_origin
from compactor.formats.responses import Responses
from compactor.markup import NO_RESULT, split_own, without_reminders
from compactor.transcript import (
    Call,
    FormatName,
    Message,
    Origin,
    Piece,
    Role,
    Step,
    Text,
    Transcript,
)

OriginOverride = Callable[[Any], Origin | None]

FORMATS: dict[FormatName, Format] = {f.name: f for f in (Chat(), Responses(), Anthropic())}


@dataclass(slots=True)
class Turn:
    role: Role
    items: list[Item]
    strays: list[tuple[Any, int | None]] = field(default_factory=list)
    """Results of its calls that were not where the provider wants them."""
    repaired: bool = False

    @property
    def waiting(self) -> list[Invocation]:
        return [call for item in self.items for call in item.calls if call.result is None]

    @property
    def is_reminder(self) -> bool:
        pieces = self.items[0].pieces
        return self.role == "user" and len(pieces) == 1 and _is_reminder(pieces[0])


def read(
    messages: Iterable[Any],
    declared: FormatName | None = None,
    origin: OriginOverride | None = None,
) -> Transcript:
    """Read messages in any of the three formats. Broken call pairs are repaired in the steps."""
    wire, turns, orphans = turns_of(as_list(messages), declared)
    return Transcript(wire.name, tuple(_steps(turns, wire, origin)), tuple(orphans))


def read_on(
    messages: Sequence[Any], declared: FormatName | None, known: Transcript
) -> Transcript | None:
    """`read`, given a transcript of the start of these messages. Its last step is read again.

    None if what follows could change the earlier steps: a late result, or another format.
    """
    *settled, last = known.steps
    start, is_decided = last.positions[0], any(step.calls for step in settled)
    try:
        name = known.format if is_decided else detect([*map(_as_message, messages)], declared)
        wire, turns, orphans = turns_of(messages[start:], name, start)
    except InvalidTranscript:  # `read` will say which message it is
        return None
    if orphans or name != known.format:
        return None
    steps = _steps(turns, wire, None, start=last.index, previous=last.follows)
    return Transcript(wire.name, (*settled, *steps), known.orphans)


def turns_of(
    originals: Sequence[Any], declared: FormatName | None, start: int = 0
) -> tuple[Format, list[Turn], list[Message]]:
    """The format, the turns as they came, and the results that answer no call.

    `start` is the position of the first of these in the caller's list.
    """
    datas: list[Data] = []
    with _naming(lambda: len(datas)):
        for original in originals:
            datas.append(_as_message(original))
    wire = FORMATS[detect(datas, declared)]
    items: list[Item] = []
    with _naming(lambda: len(items)):
        for position, (original, data) in enumerate(zip(originals, datas, strict=True), start):
            items.append(wire.parse(original, data, position))
    return wire, *_group(items, wire)


def as_list(messages: Iterable[Any]) -> list[Any]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InvalidTranscript(f"expected a list of messages, not {describe(messages)}")
    return list(messages)


def _as_message(original: Any) -> Data:
    data = as_data(original)
    if not isinstance(data.get("type") or "", str):
        raise InvalidTranscript('"type" must be a string')
    return data


@contextmanager
def _naming(position: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except InvalidTranscript as error:
        raise InvalidMessage(position(), str(error)) from None


def _group(items: Sequence[Item], wire: Format) -> tuple[list[Turn], list[Message]]:
    turns: list[Turn] = []
    orphans: list[Message] = []
    # Ids repeat, so a result answers the first open call with its id in the newest such turn.
    waiting: dict[str, list[tuple[Turn, deque[Invocation]]]] = defaultdict(list)

    for item in items:
        last = turns[-1] if turns and turns[-1].role == "assistant" else None
        if not item.results:
            if last and item.role == "assistant" and wire.continues_turn(item, last.items):
                last.items.append(item)
            else:
                turns.append(Turn(item.role, [item]))
            for call in item.calls:
                if call.result is None:
                    if not waiting[call.id] or waiting[call.id][-1][0] is not turns[-1]:
                        waiting[call.id].append((turns[-1], deque()))
                    waiting[call.id][-1][1].append(call)
            continue

        owners: list[Turn | None] = []
        for result in item.results:
            owners.append(waiting[result.id][-1][0] if waiting[result.id] else None)
            if waiting[result.id]:
                calls = waiting[result.id][-1][1]
                calls.popleft().result = result
                if not calls:
                    waiting[result.id].pop()
        if last and all(owner is last for owner in owners) and wire.can_follow(item, last.items):
            last.items.append(item)
            continue

        results = [piece for piece in item.pieces if piece.kind == "result"]
        for number, (owner, result) in enumerate(zip(owners, item.results, strict=True)):
            if owner:
                owner.strays.append((result.carrier, item.position))
            else:
                own = results[number : number + 1] if len(owners) > 1 else results
                orphans.append(Message(item.original, item.data, item.position, tuple(own)))
        if rest := wire.without_results(item):
            turns.append(Turn(rest.role, [rest], repaired=True))
    return turns, orphans


def _repair(turn: Turn, wire: Format, *, finished: bool) -> None:
    results = turn.strays
    if finished:
        results += [(wire.missing_result(call, NO_RESULT), None) for call in turn.waiting]
    if results:
        wire.attach(turn.items, results)
        turn.repaired = True


def _with_reminders(turns: Sequence[Turn]) -> list[Turn]:
    """A reminder joins the turn that it is about, so that no cut keeps it in that turn's place."""
    joined: list[Turn] = []
    for turn in turns:
        last = joined[-1] if joined and joined[-1].role != "system" else None
        if turn.is_reminder and last and not any(item.provider_summary for item in last.items):
            last.items += turn.items
        else:
            joined.append(turn)
    return joined


def _is_reminder(piece: Piece) -> bool:
    return piece.kind == "request" and bool(piece.text) and not without_reminders(piece.text)


def _steps(
    turns: Sequence[Turn],
    wire: Format,
    override: OriginOverride | None,
    start: int = 0,
    previous: str = "",
) -> Iterator[Step]:
    for turn in turns:
        # The caller may be about to append the results that the last turn still waits for.
        _repair(turn, wire, finished=turn is not turns[-1])
    for index, turn in enumerate(_with_reminders(turns), start):
        follows = previous
        # A reminder is nobody's words, but a user step with no text would pass for an image.
        texts = [Text("tool", "", turn.items[0].position or 0)] if turn.is_reminder else []
        calls, messages, provider_summary = [], [], False
        for item in turn.items:
            position = item.position or 0
            for number, piece in enumerate(item.pieces):
                if piece.kind == "request":
                    if _is_reminder(piece):
                        item.pieces[number] = piece._replace(kind="result")
                        continue
                    parts = _attribute(piece.text, previous, item, override)
                    texts += [Text(origin, part, position) for origin, part in parts]
                    if parts and all(origin != "user" for origin, _ in parts):
                        item.pieces[number] = piece._replace(kind="result")
                elif piece.kind == "reply":
                    texts.append(Text("assistant", piece.text, position))
                elif item.role == "system":
                    texts.append(Text("system", piece.text, position))
                if piece.kind in ("request", "reply"):
                    previous = piece.text
            for call in item.calls:
                calls.append(_finished(call, position))
            messages.append(Message(item.original, item.data, item.position, tuple(item.pieces)))
            provider_summary |= item.provider_summary
        yield Step(
            index,
            turn.role,
            tuple(messages),
            tuple(texts),
            tuple(calls),
            turn.repaired,
            provider_summary,
            follows,
        )


def _attribute(
    text: str, previous: str, item: Item, override: OriginOverride | None
) -> list[tuple[Origin, str]]:
    own, text = split_own(text)
    parts: list[tuple[Origin, str]] = [("compactor", own)] if own else []
    if not (text := without_reminders(text)):
        return parts
    origin = override(item.original) if override else None
    if origin is None:
        return [*parts, *split_by_origin(text, previous)]
    if origin not in ("user", "tool", "summary"):
        raise InvalidSettings(f'origin: expected "user", "tool", "summary" or None, not {origin!r}')
    return [*parts, (origin, text)]


def _finished(call: Invocation, position: int) -> Call:
    result = call.result
    is_error = bool(result and result.is_error)
    return Call(call.name, call.arguments, result.text if result else None, is_error, position)
