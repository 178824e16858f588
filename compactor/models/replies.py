"""Tell a usable reply from one that would replace good history with nothing."""

import re

from compactor.errors import ModelFailed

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
_REFUSAL = re.compile(
    r"(?:I['’]m sorry|I am sorry|sorry|I apologi[sz]e)?[,. ]*(?:but )?I(?: can(?:no|['’])t"
    r"|['’]m unable| am unable|['’]m not able| won['’]t) (?:to )?(?:help|assist|summari[sz]e"
    r"|comply|provide|do that)",
    re.IGNORECASE,
)
_DANGLING = re.compile(
    r"(?:[,:;(\[{，、]|\s(?:the|an?|and|or|but|to|of|with|that|because|was|were|is|are|then))$"
)
_SENTENCE_END = re.compile(r"\w[.!?] +[A-Z]|[。！？]")


def usable(reply: object) -> str:
    """The reply's text. Raises `ModelFailed` if it is empty, an error, a refusal or cut off."""
    if reply is not None and not isinstance(reply, str):
        raise ModelFailed(f"it returned a {type(reply).__name__}, not text")
    text = (reply or "").strip()
    if not text:
        raise ModelFailed("its reply was empty")
    if _ERROR.match(text):
        raise ModelFailed("its reply was an error message")
    if _REFUSAL.match(text):
        raise ModelFailed("it refused")
    if _is_cut_off(text):
        raise ModelFailed("its reply was cut off")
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
    return is_prose and last[-1].isalpha()
