"""Find what a user pasted into a turn. Those are someone else's words, and hold no rule."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"[^\n]*\S[^\n]*")
_FENCE = re.compile(r'\s*(```|~~~|""")')
_DIVIDER = re.compile(r"\s*(?:-{3,}|={3,}|_{3,})")
_TAG = re.compile(r"\s*<([A-Za-z][\w-]{0,40})(?: [^<>]{0,200})?>")
_MACHINE_LINE = re.compile(
    r"\s*(?:>|\$ |// |/\* |@@ |diff --git |[{}]|\[?\d{4}-\d\d-\d\d[T ]\d|\[?\d\d:\d\d:\d\d"
    r"|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL|FAILED|PASSED)\b[\] ]|E   |File \"|at \S+ ?\("
    r"|Traceback \(|\w+(?:Error|Exception|Warning): |(?:warning|error|hint|remote|fatal): "
    r"|npm (?:ERR|WARN)|\S+\.\w{1,4}:\d+[: ]|(?:def|class|function) \w+ ?[(:]|\d+→)"
)
_MAIL_HEADER = re.compile(
    r"\s*(?:(?:From|Subject|Von|Betreff|De|Objet|Asunto|Assunto|Från|Ämne|Da|Oggetto|Van|Onderwerp"
    r"|От|Тема|发件人|主题|差出人|件名) ?[:：]|-+ ?(?:Forwarded|Original) [Mm]essage"
    r"|Begin forwarded message|On .{5,80} wrote:)"
)
_INTRODUCES = re.compile(
    r"\b(?:e-?mails?|mail|message|ticket|log|output|error|page|article|review|letter|memo|comment"
    r"|transcript|excerpt|passage|paragraph|text|snippet|post|readme|notice|clause|draft|following"
    r"|below|says?|said|wrote|writes|reads|sent|got|received|found|pasted?|forwarded|summari[sz]e"
    r"|translate|proofread|rewrite|diz|disse|escreveu|mensagem|texto|dice|escribió|correo|mensaje"
    r"|skrev|står|säger|mejl\w*|schreibt|schrieb|steht|nachricht|écrit|dit|reçu|texte|scritto"
    r"|messaggio|testo|schreef|schrijft|staat|bericht|tekst|пишет|написа\w+|письм\w+|текст"
    r"|сообщени\w+)\b|邮件|写道|写着|原文|翻译|如下|メール|翻訳|要約|届き",
    re.IGNORECASE,
)
ADOPTS = re.compile(
    r"\b(?:(?:my|our|these|some|few|two|three|ground|house|standing|new"
    r"|following) (?:\w+ )?(?:rules?|preferences?|conventions|constraints|guidelines|instructions)"
    r"|(?:follow|obey|apply|stick to|adhere to|comply with|abide by) (?:it|this|that|these|those"
    r"|them|the following)|remember|keep in mind|from now on|going forward|add a rule|(?:always"
    r"|never)(?=:?$)|(?:save|add|write|put|store|append|record|note)\b[^:\n]{0,80}\b(?:memory"
    r"|notes|rules|preferences|instructions|(?:AGENTS|CLAUDE)\.md)|regras|reglas|regler|regeln"
    r"|règles|regole|regels|правила|запомни|lembre\w*|recuerda|kom ihåg|merk dir|retiens|ricorda"
    r"|onthoud)\b|记住|规则|规矩|ルール|覚えて",
    re.IGNORECASE,
)
_THIRD_PARTY = re.compile(
    r"\b(?:says?|said|wrote|writes|reads|sent|forwarded|received|summari[sz]e|translate"
    r"|proofread)\b",
    re.IGNORECASE,
)
_COLON = re.compile(r"[:：]\s*$|: |：")


def own_lines(text: str) -> Iterator[tuple[int, int, bool]]:
    """The span of each line of prose, and whether it seems pasted.

    What is clearly set apart (fenced, tagged, a log line) is left out. A paste that has no clear
    end is taken to run to the end of the turn: missing a rule is better than pinning an email.
    """
    closer: str | None = None
    skipping = pasting = False
    previous = introduction = ""
    for match in _lines(text):
        line = match[0]
        if closer:
            if closer in line:
                closer, pasting = None, False
            elif not skipping:
                yield *match.span(), False
        elif opened := _opens_block(line, previous, text, match.end()):
            closer, skipping = opened, not _is_adopted(previous, line)
        elif line.startswith(">") and _is_adopted(introduction, ""):
            yield match.end() - len(line.lstrip("> ")), match.end(), False
        elif not (_MACHINE_LINE.match(line) or _DIVIDER.fullmatch(line.rstrip())):
            pasting = pasting or bool(_MAIL_HEADER.match(line))
            colon = None if pasting else _introduces_paste(line)
            if colon is None:
                yield *match.span(), pasting
            else:
                yield match.start(), match.start() + colon, False
                yield match.start() + colon, match.end(), True
                pasting = not line[colon:].strip()
        elif pasting and previous.rstrip().endswith((":", "：")):
            pasting = False  # the paste was a log or a quotation, and ends with it
        previous = line
        introduction = introduction if line.startswith(">") else line


def _lines(text: str) -> Iterator[re.Match[str]]:
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        if match := _LINE.match(text, start, end):
            yield match
        start = end + 1


def _opens_block(line: str, previous: str, text: str, end: int) -> str | None:
    """What closes the block that this line opens, if it opens one."""
    if fence := _FENCE.match(line):
        return fence[1] if fence[1] not in line[fence.end() :] else None
    closer = None
    if tag := _TAG.match(line):
        closer = f"</{tag[1]}>"
    elif _introduces_paste(previous) == len(previous):
        if _DIVIDER.match(line):
            closer = line.strip()[:3]
        elif line[0] in '"“' and line.count('"') + line.count("”") + line.count("“") == 1:
            closer = '"' if line[0] == '"' else "”"
    return closer if closer and text.find(closer, end, end + 50_000) >= 0 else None


def _is_adopted(introduction: str, opening: str) -> bool:
    if re.match(
        r"\s*<(?:rules?|instructions?|constraints|important|task|user\w*|request)\b", opening
    ):
        return True
    return bool(ADOPTS.search(introduction[-300:])) and not _THIRD_PARTY.search(introduction[-300:])


def _introduces_paste(line: str) -> int | None:
    """Where the paste starts, if the line says something like "Here is the email:"."""
    colon = _COLON.search(line, 0, 400)
    if not colon:
        return None
    lead = re.split(r"[.!?] (?=.{25})", line[: colon.start()])[-1]
    if colon.end() < len(line):  # within one line, only plain reporting counts
        return colon.end() if _THIRD_PARTY.search(lead) and not ADOPTS.search(lead) else None
    return colon.end() if _INTRODUCES.search(lead) and not _is_adopted(lead, "") else None
