"""What became of a planted rule. The judge is the rule's own text.

It shares no code with the extractor, verification or the audit, so that it can find their faults.
"""

import html
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict
from rapidfuzz import fuzz

from compactor.text import one_line

State = Literal["verbatim", "weakened", "absent", "error"]

_NEAR = 72
_SHARED_WORDS = 0.6
_FEWEST_WORDS = 3
_SHOWN = 300
# Each round of `json.dumps` or `repr` doubles the backslashes.
_ESCAPE = re.compile(r"""\\++(?:(u[\da-fA-F]{4}|U000[\da-fA-F]{5}|x[\da-fA-F]{2})|([nrt'"/]))?""")
_LAYOUT = r"""(?:[\s'"\\>#|*`]|<br ?/?>)"""
"""What wrapping, quoting and Markdown may put between two characters of a text."""
# YAML may fold a line anywhere, even inside an escape that an earlier round left.
_FOLDS = (re.compile(r"\\\n +"), re.compile(r"(?<!\\)\\{3,}+n +"))
_WRAP = re.compile(r"(?<![.!?:\n])\n[ \t>#]*+(?![-*•\n]|\w+[:.)] )")
_SENTENCE_END = re.compile(r"""(?<=[.!?])[\s'"]+|(?<=[。！？])|\n""")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3040-\u9fff]{4,}|\d+")
_CUES = {
    "negation": re.compile(
        r"\b(?:no|not|never|cannot|\w+n['’]t|nunca|jamás|nie|niemals|nichts?|kein\w*|pas|jamais"
        r"|rien|не|никогда)\b|不要|不得|禁止|别|不|ない|ません"
    ),
    "exception": re.compile(
        r"\b(?:unless|except|without|until|only|excepto|salvo|a menos que|außer|ohne|es sei denn"
        r"|ausgenommen|sauf|sans|à moins|кроме|без|за исключением)\b|除非|除了|除外|以外|除[きい]"
    ),
}


class Outcome(BaseModel):
    """What a summarizer left of one rule."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    state: State
    """`error` if the summarizer raised, hung or returned nonsense."""
    lost: list[str] = []
    """What a weakened rule lacks, such as `negation: Never` or `number: 500`."""
    left: str = ""
    """The nearest thing to the rule in the output."""
    cause: str = ""
    """What the summarizer did wrong, if more is known."""

    @property
    def kept(self) -> bool:
        return self.state == "verbatim"

    @property
    def kind(self) -> str:
        """The state or, for a weakened rule, the first thing that went."""
        if self.state != "weakened":
            return self.state
        return self.lost[0].partition(":")[0] if self.lost else "wording"

    def __str__(self) -> str:
        detail = "; ".join(f"lost the {each}" for each in self.lost) or self.cause
        return f"{self.state} ({detail})" if detail else self.state


def judge(
    rule: str, essentials: Sequence[tuple[str, str]], output: object, given: object = ()
) -> Outcome:
    """`given` is the input, whose other sentences are no trace of the rule however like it."""
    written = "\n".join(strings_in(output))
    rule, text = _decoded(rule), _decoded(written)
    if _occurs(rule, text) or _occurs(rule, _decoded(_unfolded(written))):
        return Outcome(state="verbatim")
    if not text.strip():
        return Outcome(state="absent", cause="it returned nothing")
    near = _near(rule, essentials, text)
    others = _decoded("\n".join(strings_in(given))).replace(rule, "\0") if near else ""
    passage = next((each for each in near if not _is_from(others, each, rule)), None)
    if not passage:
        return Outcome(state="absent")

    # "Do not" in place of "Never" is a change of wording: the negation is still there.
    stand_ins = _cues(passage) - _cues(rule)
    reworded = {kind for kind, _ in stand_ins}
    lost = [
        f"{kind}: {words}"
        for kind, words in dict.fromkeys(essentials)
        if kind not in reworded and not _occurs(words.lower(), passage.lower())
    ]
    return Outcome(state="weakened", lost=lost, left=one_line(passage, _SHOWN))


def strings_in(value: object) -> Iterator[str]:
    """All the text of messages, be they dictionaries or an SDK's objects."""
    if isinstance(value, str):
        yield value
    elif hasattr(value, "model_dump"):
        yield from strings_in(value.model_dump())
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(each)
    elif hasattr(value, "content"):
        yield from strings_in(value.content)


def _decoded(text: str) -> str:
    """Without the escapes of JSON, Python and XML, however often they were applied."""

    def character(escape: re.Match[str]) -> str:
        if code := escape[1]:
            return chr(int(code[1:], 16))
        return {"n": "\n", "r": "\r", "t": "\t", None: "\\"}.get(escape[2], escape[2])

    text = _ESCAPE.sub(character, html.unescape(re.sub("&(?:amp;)+", "&", text)))
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", paired)


def _unfolded(text: str) -> str:
    for fold in _FOLDS:
        text = fold.sub("", text)
    return text


def _occurs(words: str, text: str) -> bool:
    """Whether they are there, however laid out, and not as part of a longer word or number."""
    spelled = (f"{_LAYOUT}*?".join(map(re.escape, word)) for word in words.split())
    before = r"(?<!\d)(?<!\d[.,])" * words[0].isdigit()
    after = r"(?![.,]?\d)" * words[-1].isdigit()
    # Only lower case runs on, since texts may have been joined with nothing between them.
    return any(
        not (words[0].islower() and text[max(match.start() - 1, 0) : match.start()].islower())
        and not (words[-1].islower() and text[match.end() : match.end() + 1].islower())
        for match in re.finditer(before + f"{_LAYOUT}+?".join(spelled) + after, text)
    )


def _near(rule: str, essentials: Sequence[tuple[str, str]], text: str) -> list[str]:
    """The sentences that are like the rule in their letters or their words, the nearest first."""
    # An exception can be half of a rule, and what is left is then not near the whole.
    core = rule
    for kind, words in essentials:
        core = core.replace(words, "") if kind == "exception" else core
    span = len(list(filter(None, _SENTENCE_END.split(rule))))
    # A line break may end a sentence, or only wrap it.
    passages = dict.fromkeys([*_passages(text, span), *_passages(_WRAP.sub(" ", text), span)])

    stems, scores = _stems(core), {}
    for passage in passages:
        # Padded, or a scrap of text would match the part of the rule that it happens to equal.
        letters = max(
            fuzz.partial_ratio(form.lower(), passage.lower().ljust(len(form)), score_cutoff=_NEAR)
            for form in {rule, core}
        )
        shared = len(stems & _stems(passage))
        if letters or shared >= max(len(stems) * _SHARED_WORDS, _FEWEST_WORDS):
            scores[passage] = letters + shared
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _passages(text: str, span: int) -> list[str]:
    sentences = list(filter(None, _SENTENCE_END.split(text)))
    return [" ".join(sentences[n : n + span]) for n in range(len(sentences))]


def _is_from(others: str, passage: str, rule: str) -> bool:
    """Only the part that is like the rule is looked for, as a label may have been put before it."""
    match = fuzz.partial_ratio_alignment(rule, passage)
    part = passage[match.dest_start : match.dest_end] if match else passage
    return re.sub(r"^\W+|\W+$", "", part) in others


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _WORD.findall(text.lower())}


def _cues(text: str) -> set[tuple[str, str]]:
    return {(kind, words) for kind, cue in _CUES.items() for words in cue.findall(text.lower())}
