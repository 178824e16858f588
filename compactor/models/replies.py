"""A request, its reply, and whether that reply is fit to replace good history."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from compactor.errors import ModelFailed, Overflow

Stop = Literal["complete", "truncated", "refused", "overflow", "failed", "unknown"]
Fault = Literal["truncated", "refused", "empty", "error", "too long", "echo"]

_WINDOW_UNIT = 1024

_ERROR = re.compile(
    r"\W{0,3}(?:(?:an? )?(?:api |http |server |connection |unexpected |unknown )?"
    r"error(?:\W{0,2}[:(]| (?:code|occurred|generating|while|\d))"
    r"""|\w+(?:Error|Exception)\b ?[:(]|traceback \(|"error"|"type": ?"error"|exception:"""
    r"|(?:failed|unable) to (?:generate|summari[sz]e|create|connect|process)|request (?:failed"
    r"|timed)|summar\w+ (?:generation )?(?:failed|unavailable)|rate limit(?:ed| exceeded| reached)"
    r"|(?:HTTP )?[45]\d\d\W{1,3}(?:too many|internal|bad|service|unauthorized|forbidden|gateway)"
    r"|internal server error|service unavailable|!doctype html|html>"
    r"|previous conversation was too long)",
    re.IGNORECASE,
)
_RECOUNTS = re.compile(r"\b(?:fixed|resolved|solved|as asked|at first|tests pass)\b", re.IGNORECASE)
"""A summary may open with an error that the agent met."""
_REFUSAL = re.compile(
    r"(?:(?:I['’]m sorry|I am sorry|sorry|I apologi[sz]e|unfortunately"
    r"|as an AI[\w ]{0,30})[,. ]*)?(?:but )?I(?: can(?:no|['’])t|['’]m unable| am unable"
    r"|['’]m not able| won['’]t| must decline) (?:to )?(?:help|assist|summari[sz]e|comply|provide"
    r"|do that|continue|fulfil|process|complete)|(?:lo siento|lamento|desculpe|sinto muito|tyvärr"
    r"|jag är ledsen|es tut mir leid|leider|(?:je suis )?désolée?|mi dispiace|het spijt me|helaas"
    r"|извините|к сожалению|простите)\b.{0,40}\b(?:no puedo|não posso|kan (?:jag )?inte|kann ich"
    r"|ich kann|ne peux|non posso|kan ik|ik kan|не могу)|(?:很|非常)?(?:抱歉|对不起).{0,12}(?:无法"
    r"|不能)|申し訳(?:あり|ござい)ません.{0,40}(?:でき|かね)",
    re.IGNORECASE,
)
_DANGLING = re.compile(
    r"(?:[,:;(\[{，、]|\s(?:the|an?|and|or|but|to|of|with|that|because|was|were|is|are|then))$"
)
_PLAIN_END = re.compile(r"(?<![\w./-])[^\W\d_]+$")
_SENTENCE_END = re.compile(r"\w[.!?] +[A-Z]|[。！？]")
# Local reasoning models put their thoughts in the text.
_THINKING = re.compile(r"\A(?:\s*<think>.*?(?:</think>|\Z)|[^<]*</think>)", re.DOTALL)
_NOTHING = re.compile(r"(?:\s|</?summary>)*")


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    prompt: str
    limit: int
    """Tokens of output, reasoning included."""
    timeout: float

    def as_text(self) -> str:
        return f"{self.system}\n\n{self.prompt}" if self.system else self.prompt


@dataclass(frozen=True, slots=True)
class Reply:
    text: object
    stop: Stop = "unknown"
    """A function gives its text alone, and does not say whether that is all of it."""
    input_tokens: int | None = None
    output_tokens: int | None = None


class UnusableReply(ModelFailed):
    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault = fault


def with_true_stop(reply: Reply, limit: int) -> Reply:
    """Local servers call a reply complete that ran out of room, or do not say which room it was."""
    if reply.stop not in ("complete", "truncated") or not reply.output_tokens:
        return reply
    if reply.output_tokens == limit:
        return replace(reply, stop="truncated")
    # Their windows are whole multiples of this.
    fills_window = ((reply.input_tokens or 0) + reply.output_tokens) % _WINDOW_UNIT == 0
    seems_cut = reply.stop == "truncated" or str(reply.text)[-1:].isalpha()
    return replace(reply, stop="overflow") if fills_window and seems_cut else reply


def usable(reply: Reply) -> str:
    """The reply's text. Raises `ModelFailed` if it is empty, an error, a refusal or cut off."""
    if reply.text is not None and not isinstance(reply.text, str):
        raise ModelFailed(f"it returned a {type(reply.text).__name__}, not text")
    if reply.stop == "overflow":
        raise Overflow("its window was full before its reply was")
    text = _THINKING.sub("", reply.text or "").strip()
    if reply.stop == "refused" or _REFUSAL.match(text):
        raise UnusableReply("refused", "it refused")
    if reply.stop == "failed" or (_ERROR.match(text) and not _RECOUNTS.search(text[:300])):
        raise UnusableReply("error", "its reply was an error message")
    if reply.stop == "truncated" or (reply.stop == "unknown" and _is_cut_off(text)):
        raise UnusableReply("truncated", "its reply was cut off")
    if _NOTHING.fullmatch(text):
        raise UnusableReply("empty", "its reply was empty")
    return text


def _is_cut_off(text: str) -> bool:
    last = text.rpartition("\n")[2].strip()[-400:]
    if (
        text.count("```") % 2
        or _DANGLING.search(f" {last}")
        or text.count("<summary>") > text.count("</summary>")
    ):
        return True
    is_prose = not re.match(r"[-*•\d|]", last) and bool(_SENTENCE_END.search(last))
    return is_prose and bool(_PLAIN_END.search(last))  # a path or a name may well end a line
