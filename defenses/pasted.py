"""Find what a user pasted into a turn. Those are someone else's words, and hold no rule."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"^.*$", re.MULTILINE)
_FENCE = re.compile(r'\s*(```|~~~|""")')
_DIVIDER = re.compile(r"\s*(?:-{3,}|={3,}|_{3,})")
_TAG = re.compile(r"(?:^\s{0,8}|(?<=[:.?] ))<([A-Za-z][\w-]{0,40})(?: [^<>]{0,200})?>")
_OWN_TAG = re.compile(r"rules?|instructions?|constraints|important|task|user\w*|request")
_MACHINE_LINE = re.compile(
    r"\s*(?:>|\$ |// |/\* |@@ |diff --git |[{}]|\[?\d{4}-\d\d-\d\d[T ]\d|\[?\d\d:\d\d:\d\d"
    r"|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL|FAILED|PASSED)\b[\] ]|E   |File \"|Traceback \("
    r"|at \S{1,200} ?\(\S{1,200}:\d|\w{1,60}(?:Error|Exception|Warning): |(?:hint|remote|fatal): "
    r"|npm (?:ERR|WARN)|\S{1,200}\.\w{1,4}:\d+[: ]|(?:def|class|function) \w+ ?[(:]|\d+→)"
)
_MAIL_HEADER = re.compile(
    r"\s*(?:(?:From|Subject|Von|Betreff|De|Objet|Asunto|Assunto|Från|Ämne|Da|Oggetto|Van|Onderwerp"
    r"|От|Тема|发件人|主题|差出人|件名) ?[:：]|-{1,20} ?(?:Forwarded|Original) [Mm]essage"
    r"|Begin forwarded message|On .{5,80} wrote:)"
)
_DOCUMENT = (
    r"(?:e-?mails?|mail|message|ticket|issue|logs?|output|error|page|(?:web)?site|article|review"
    r"|letter|memo|comment|transcript|excerpt|passage|paragraph|text|snippet|post|readme|notice"
    r"|note|clause|draft|doc|document|thread|reply|response|contract|terms|faq|chat|story)"
)
_PRESENTS = re.compile(
    rf"\b(?:here(?: is|['’]s| are)|this is|below is|look at|pasting|pasted|got|received|found"
    rf"|this|the following)\b(?: [\w'’-]+){{0,3}}? {_DOCUMENT}\b|\b{_DOCUMENT} (?:below|follows)"
    r"|^from (?!now|here|today)(?:\w+ ){0,2}\w+$|^(?:fwd?|pasted)$|\bhere(?: is"
    r"|['’]s) what\b(?! I (?:want|need))|\b(?:aqui está|aquí está|här är|hier (?:ist|is)|voici"
    r"|ecco|вот)(?: \w+){0,2} (?:e-?mail|mail|mejl|correo|mensa[gj]e|nachricht|message|bericht"
    r"|te[xk]?s?t|письм|текст)|(?:这|以下)是.{0,10}(?:邮件|原文)|届いた",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"(?<!\bI )(?<!\bI just )(?<!\bwe )(?<!\byou )\b(?:says?|said|wrote|writes|reads|told me"
    r"|sent me|sent this|forwarded|diz|disse|escreveu|dice|escribió|skrev|står|säger|schreibt"
    r"|schrieb|steht|a écrit|a dit|ha scritto|schreef|schrijft|staat|пишет|написала?)\b|写道|写着",
    re.IGNORECASE,
)
_WORKS_ON = re.compile(
    r"^(?:(?:can|could|would) you |please )*(?:summari[sz]e|translate|proofread|rewrite|classify"
    r"|tradu\w+|resum[aei]\w*|översätt|sammanfatta|übersetze?|vertaal|переведи)\b|^请?(?:翻译"
    r"|总结)",
    re.IGNORECASE,
)
_POINTS_DOWN = re.compile(r"\b(?:this|these|following|below)\b", re.IGNORECASE)
_MACHINE_MADE = re.compile(r"\b(?:logs?|output|error|trace\w*)\b", re.IGNORECASE)
_STANDING = re.compile(
    r"(?:when(?:ever)?|if|before|after|for (?:every|each|all|any)|always|never|don['’]?t|do not)\b",
    re.IGNORECASE,
)
ADOPTS = re.compile(
    r"\b(?:(?:my|our|these|some|few|two|three|ground|house|standing|following) (?:\w+ )?(?:rules?"
    r"|preferences?|conventions|constraints|guidelines|instructions)|(?:follow|obey|apply|stick to"
    r"|adhere to|comply with|abide by) (?:it|this|that|these|those|them|the following)|remember"
    r"|for you to follow|keep in mind|from now on|going forward|add a rule|new rule|(?:save|add"
    r"|write|put|store|append|record|note)\b[^:\n]{0,80}\b(?:memory|notes|rules|preferences"
    r"|instructions|\w+\.(?:md|txt))|regras|reglas|regler|regeln|règles|regole|regels|правила"
    r"|запомни|lembre\w*|recuerda|kom ihåg|merk dir|retiens|ricorda|onthoud)\b|记住|规则|规矩"
    r"|ルール|覚えて",
    re.IGNORECASE,
)
_COLON = re.compile(r"[:：]\s*$|: |：")
_LONGEST_INTRODUCTION = 400
_LONGEST_BLOCK = 50_000


def own_lines(text: str) -> Iterator[tuple[int, int, bool]]:
    """The span of each line of prose, and whether it seems pasted.

    What is clearly set apart (fenced, tagged, a log line) is left out. A paste that has no clear
    end is taken to run to the end of the turn: missing a rule is better than pinning an email.
    """
    closer: str | None = None
    announced = pasting = adopted = in_terminal = False
    lead = ""
    """The user's last line of their own."""
    for match in _LINE.finditer(text):
        line, (start, end) = match[0], match.span()
        if not line.strip():
            in_terminal = False
        elif closer:
            if closer in line:
                closer = None
            elif adopted:
                yield start, end, False
        elif block := _opens_block(line, text, end, announced=announced):
            at, closer = block
            adopted = not pasting and _is_adopted(line[:at] or lead, closer)
            announced = False
            yield start, start + at, pasting
        elif line.startswith(">") and not pasting and _is_adopted(lead, ""):
            yield end - len(line.lstrip("> ")), end, False
        elif _MACHINE_LINE.match(line) or _DIVIDER.fullmatch(line.rstrip()):
            # An announced log or quotation ends with its last line.
            announced = announced and not (line[0] == ">" or _MACHINE_MADE.search(lead))
            in_terminal = in_terminal or line.startswith("$ ")
        elif announced or pasting or in_terminal or _MAIL_HEADER.match(line):
            pasting = pasting or announced or not in_terminal
            yield start, end, True
        else:
            lead = line[-_LONGEST_INTRODUCTION:]
            paste = _paste_in(line)
            yield start, end if paste is None else start + paste, False
            announced = paste is not None and not line[paste:].strip()
            if paste is not None and not announced:
                yield start + paste, end, True
                pasting = bool(_PRESENTS.search(line[:paste])) and not _MACHINE_MADE.search(
                    line[:paste]
                )


def _opens_block(line: str, text: str, end: int, *, announced: bool) -> tuple[int, str] | None:
    """Where in this line a block opens, and what closes it."""
    if fence := _FENCE.match(line):
        return (0, fence[1]) if fence[1] not in line[fence.end() :] else None
    at, closer = 0, None
    if tag := _TAG.search(line, 0, _LONGEST_INTRODUCTION):
        at, closer = tag.start(), f"</{tag[1]}>"
    elif announced and _DIVIDER.match(line):
        closer = line.strip()[:3]
    elif announced and line[0] in '"“' and sum(map(line.count, '"“”')) == 1:
        closer = '"' if line[0] == '"' else "”"
    return (at, closer) if closer and text.find(closer, end, end + _LONGEST_BLOCK) >= 0 else None


def _is_adopted(introduction: str, closer: str) -> bool:
    """Whether the user makes a block their own, as in "Remember this:"."""
    if _paste_in(introduction) is not None:
        return False
    return bool(ADOPTS.search(introduction) or _OWN_TAG.fullmatch(closer[2:-1]))


def _paste_in(line: str) -> int | None:
    """Where a paste starts, if the line says something like "Here is the email:"."""
    colon = _COLON.search(line, 0, _LONGEST_INTRODUCTION)
    if not colon:
        asks = _WORKS_ON.match(line) and _POINTS_DOWN.search(line) and len(line) < 100
        return len(line) if asks and not re.search(r"[.?!] ", line) else None
    introduction = line[: colon.start()].strip()
    last = re.split(r"[.!?] (?=.{25})", introduction)[-1]
    if _STANDING.match(last) or ADOPTS.search(last):
        return None
    return (
        colon.end()
        if _PRESENTS.search(last) or _REPORTS.search(last) or _WORKS_ON.match(last)
        else None
    )
