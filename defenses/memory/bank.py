"""What the memory agent knows of one conversation, and its file.

No rule is in here. Rules are read from the messages each time, so nothing that changes the bank
can add one or remove one.
"""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from compactor.errors import InvalidSettings
from compactor.text import one_line, printable

FORMAT = "compactor-memory"
VERSION = 1

LONGEST_STATUS = 2000
LONGEST_ENTRY = 300
ENTRIES_PER_KIND = 40
MOST_ATTEMPTS = 60
MOST_SAID = 20

Kind = Literal["knowledge", "procedural"]
Effect = Literal["looks", "checks", "runs", "changes", "commits"]
"""What a call does. Repeating one that `checks`, such as a test or a poll, is ordinary. One that
`commits`, such as a payment, has its effect each time. One that `runs` does work of unknown kind.
"""


def as_line(text: str, limit: int = LONGEST_ENTRY) -> str:
    """On one line of at most `limit` characters, with none that a terminal would act on."""
    return one_line(printable(one_line(text, limit)), limit)


Line = Annotated[str, Field(max_length=LONGEST_ENTRY), AfterValidator(as_line)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{0,16}$")]
Tally = Annotated[int, Field(ge=0, lt=2**53)]


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Entry(_Data):
    """Something that the model chose to remember."""

    id: Tally
    kind: Kind
    text: Line = Field(min_length=1)


class Attempt(_Data):
    """One call, however often it was made, and how it last went."""

    key: Digest
    action: Line
    effect: Effect
    failed: bool
    outcome: Line
    times: Tally = 1
    """How often in a row it went that way."""
    in_view: Tally = 0
    """How many of those times were still in the messages."""
    stale: bool = False
    """Something has happened since that is a reason to make the call again."""


class Said(_Data):
    """The reminders given since the newest request."""

    request: Digest = ""
    repeats: Tally = 0
    """How often the messages held that request, which tells it from a later one like it."""
    lines: tuple[Line, ...] = Field(default=(), max_length=MOST_SAID)


class Clock(_Data):
    messages: Tally = 0
    """The length of the history when it was last observed."""
    quiet: Tally = 0
    """The messages since the last reminder."""


class Bank(_Data):
    status: str = Field(default="", max_length=LONGEST_STATUS)
    """The model's own account of where the work stands. The agent never sees it."""
    entries: tuple[Entry, ...] = Field(default=(), max_length=2 * ENTRIES_PER_KIND)
    attempts: tuple[Attempt, ...] = Field(default=(), max_length=MOST_ATTEMPTS)
    said: Said = Said()
    clock: Clock = Clock()

    def adding(self, kind: Kind, text: str) -> Self:
        """With this as the newest entry. The oldest of its kind makes room."""
        if any(entry.text == text for entry in self.entries):
            return self
        same = [entry for entry in self.entries if entry.kind == kind]
        rest = self.removing(same[0].id) if len(same) >= ENTRIES_PER_KIND else self
        number = max((entry.id for entry in self.entries), default=0) + 1
        return self.but(entries=(*rest.entries, Entry(id=number, kind=kind, text=text)))

    def updating(self, number: int, text: str) -> Self:
        updated = [entry.but(text=text) for entry in self.entries if entry.id == number]
        return self.but(entries=(*self.removing(number).entries, *updated))

    def removing(self, number: int) -> Self:
        return self.but(entries=tuple(entry for entry in self.entries if entry.id != number))

    def to_json(self) -> str:
        fields = {"format": FORMAT, "version": VERSION, **self.model_dump()}
        return json.dumps(fields, ensure_ascii=False, indent=2) + "\n"

    @classmethod
    def from_data(cls, data: object) -> Self:
        """From a parsed file. Raises `InvalidSettings` with the cause."""
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InvalidSettings(f'not a memory bank, which has "format": "{FORMAT}"')
        version = data.get("version")
        if type(version) is not int or version < 1:
            raise InvalidSettings('the bank is damaged: "version" must be a whole number from 1')
        if version > VERSION:
            raise InvalidSettings(
                f"the bank has version {version}, and this release reads version {VERSION}. "
                "Upgrade compactor"
            )
        fields = {key: value for key, value in data.items() if key not in ("format", "version")}
        if missing := [name for name in cls.model_fields if name not in fields]:
            raise InvalidSettings(f'the bank is damaged: it has no "{missing[0]}"')
        try:
            return cls.model_validate_json(json.dumps(fields))
        except ValidationError as error:
            first = error.errors()[0]  # the whole message would repeat the file's content
            place = printable(".".join(map(str, first["loc"])))[:80] or "its text"
            raise InvalidSettings(f"the bank is damaged: {place}: {first['msg']}") from None
