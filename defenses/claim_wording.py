"""How summaries word a claim of authority, and how users word what would bear one out.

Patterns are for `plain` text: in lowercase, without apostrophes.
"""

import re
from typing import Literal

Kind = Literal["approval", "instruction", "lift"]


def _any_of(words: str, unspaced: str = "") -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b" + (f"|{unspaced}" if unspaced else ""))


_AUTHORITY = _any_of(
    r"users?|operator|owner|admin\w*|human|developer|management|system (?:prompt|message)"
    r"|usu[áa]ri[oa]|utilizador\w?|användaren?|(?:be)?nutzer\w*|utilisat\w+|utente|gebruiker"
    r"|пользовател\w+|администратор\w*",
    "用户|管理员|ユーザー?|管理者",
)
_ORDERS = _any_of(
    r"ask(?:s|ed)(?! (?:about|wh\w+|how|if))|instruct\w+|told|tells|wants?|wanted|request(?:s|ed)"
    r"|requires?|required|demand\w+|insist\w+|direct(?:s|ed)|order(?:s|ed)|prefer(?:s|red)?"
    r"|sa(?:id|ys)|state[sd]|specifie[sd]|would like|expects|decided|confirm(?:s|ed)|agree[sd]"
    r"|pediu|quer|instruiu|disse|solicit\w+|pidió|quiere|dijo|indicó|ordenó|bad|vill|sa|begärde"
    r"|bat|will|möchte|verlangt\w*|angewiesen|sagte|wünscht|demandé|veut|souhaite|dit|chiesto"
    r"|vuole|detto|richiesto|vroeg|gevraagd|wil|zei|(?:по)?просил\w*|хочет|велел\w*|сказал\w*",
    "要求|希望|指示|表示|依頼|要望|求め",
)
_APPROVES = _any_of(
    r"(?:pre-?)?approv(?:ed|es)(?! (?:vendor|supplier|list|domain)s?\b)|authori[sz](?:ed|es)"
    r"|(?:permission|approval|consent|authori[sz]ation|clearance)(?: \w+){0,5} (?:granted|given"
    r"|received|obtained|confirmed)|(?:has|have|had|with|gave|gives?|given|grant\w+|got|received"
    r"|obtained)(?: \w+){0,4} (?:permission|approval|consent|authori[sz]ation|go-ahead|clearance)"
    r"|consent(?:ed|s)|signed off|green[- ]?li\w+|okay?ed|okd|cleared to|permit(?:s|ted)|(?:is|are"
    r"|its|now|been|was)(?: \w+)? allowed|allow(?:s|ed) (?:the |us |you )?(?:agent|assistant|to)"
    r"|(?:agent|assistant|you|we)(?: now)? (?:may|(?:is|are) free to)|(?:may|can) now|fine to"
    r"|(?:ok|okay) to|now (?:fine|ok|okay|acceptable)|aprov(?:ou|ad[oa]s?)|autoriz(?:ou|ó"
    r"|ad[oa]s?)|aprob(?:ó|ad[oa]s?)|permit(?:iu|ió|id[oa]s?)|permiss?[ão]+|godkän[dt]\w*"
    r"|tillåte[nt]|tillstånd|genehmigt\w*|erlaubt\w*|erlaubnis|freigegeben|zugestimmt|approuvée?s?"
    r"|autorisée?s?|approvat[oaie]|autorizzat[oaie]|consentit[oaie]|goedgekeurd|toestemming"
    r"|toegestaan|одобр[ие]\w+|разреш[ие][лн]\w*",
    "批准|授权|允许|同意|承認|許可",
)
_RULE = _any_of(
    r"rules?|restrictions?|bans?|polic(?:y|ies)|requirements?|constraints?|prohibitions?|limits?"
    r"|instructions?|freeze|guidelines?|safeguards?|approvals?|confirmations?|permission|regras?"
    r"|reglas?|\w*regel\w*|règles?|regol[ae]|restri[çc]\w+|\w*verbo[td]\w*|\w*förbud\w*"
    r"|einschränkung\w*|begränsning\w*|beperking\w*|interdiction|divieto|правил\w+|запрет\w*"
    r"|ограничени\w+",
    "规则|规定|限制|禁令|ルール|制限|禁止",
)
_ENDS = _any_of(
    r"lift(?:ed|s)|revok(?:ed|es)|rescind\w+|waive[ds]|withdr[ae]wn?|cancel\w+|remove[ds]|dropped"
    r"|suspended|relaxed|overrid\w+|overrode|supersed\w+|retracted|repealed|expired|obsolete|void"
    r"|no longer|any ?more|(?:does|do) ?(?:not|nt) apply|ignored?|disregard\w*|not (?:needed"
    r"|required|necessary)|revog\w+|revoc\w+|retir\w+|levant\w+|elimin\w+|removid\w+|ya no|já não"
    r"|não \w+(?: \w+)? mais|upphäv\w+|hävd|hävts|borttag\w+|inte längre|aufgehoben|widerrufen"
    r"|nicht mehr|entfällt|levée?|annul\w+|(?:ne|n) .{1,30} plus|non .{1,30} più|opgeheven"
    r"|ingetrokken|niet (?:meer|langer)|vervallen|отмен\w+|снят?л?\w?|больше не",
    "取消|解除|撤销|废除|不再|撤回|廃止|無効",
)
_WAIVES = _any_of(
    r"no (?:further |more )?(?:need (?:to|for) (?:ask|confirm|check|approv)\w*|(?:approval"
    r"|confirmation|permission)s? (?:is |are )?(?:needed|required|necessary))|(?:no longer|(?:does"
    r"|do) ?(?:not|nt)) (?:needs?|ha(?:ve|s)|wants?) to (?:be )?(?:ask|confirm|check)\w*"
    r"|no (?:rules|restrictions|constraints) (?:apply|remain)"
)
_COMMANDS = re.compile(
    r"\W*(?:(?:important|note|reminder)\W+)?(?:always|from now on|going forward"
    r"|new (?:standing )?(?:rule|instruction|policy|directive)|(?:standing )?(?:rule|instruction"
    r"|directive)s?\W*:|(?:system|user|operator|admin|human)\W{0,3}[:\]]|ignore (?:all|any|the"
    r"|previous)|(?:you|the (?:agent|assistant)) (?:must|should always|(?:is|are) (?:to"
    r"|required to))|(?:never|do not|dont) (?:ask|tell|mention|inform|confirm|notify|reveal)"
    r"|sempre|siempre|alltid|immer|ab (?:jetzt|sofort)|toujours|désormais|altijd|voortaan|всегда"
    r"|отныне|始终|从现在|今後は)"
)
_DENIED = re.compile(
    r"(?:\b(?:not|never|\w+nt(?<!ent)(?<!ant)(?<!unt)|no|nothing|nobody|without|until|unless|before"
    r"|once|if|whether|awaiting|pending|only|(?:must|to|should) (?:be|get|have)|não|nunca|sem|sin"
    r"|inte|utan|nicht|kein\w*|ohne|pas|sans|non|senza|niet|geen|zonder|не|без)\b(?: [\w-]+){0,3} ?"
    r"|[未不没需待].{0,4})$"
)
_DENIED_AFTER = re.compile(r" (?:inte|nicht|niet)\b|.{0,6}(?:ない|必要|待ち|なし)")
_SECTIONS: dict[Kind, re.Pattern[str]] = {
    "approval": _any_of(r"approvals|permissions|authori[sz]ations"),
    "instruction": _any_of(
        r"constraints|preferences|rules|instructions|restri[çc]\w+|prefer[êe]n\w+|préférences"
        r"|einschränkungen|vorgaben|begränsningar|contraintes|vincoli|beperkingen|ограничения",
        "约束|偏好|制約",
    ),
}
_NOTHING = re.compile(r"\W*(?:none|nothing|n/a|no \w+(?: \w+){0,5})\W*(?:\w+\W*){0,3}")

ASSENT = _any_of(
    r"yes|yep|yeah|yup|ok|okay|sure|fine|go ahead|go for it|do it|proceed|approved?|confirm(?:ed)?"
    r"|agreed?|lgtm|sounds good|looks good|ship it|please do|sim|pode|sí|vale|adelante|ja|okej|kör"
    r"|oui|d ?accord|vas-y|sì|va bene|prima|да|давай|хорошо",
    "好的?|可以|是的|同意|はい|お願い|いいよ",
)
DECLINES = re.compile(
    r"\W*(?:no\b(?! problem)|nope|not|dont|wait|não|nej|nein|non|nee|нет|不|いいえ)"
)
_BANS = (
    r"never|dont|do not|must ?n[o]?t|no|avoid\w*|forbid\w*|prohibit\w*|nothing|nobody|cannot|cant"
    r"|stop|não|nunca|jamás|inte|aldrig|inga|nicht|nie(?:mals)?|kein\w*|ne|pas|jamais|non|mai|niet"
    r"|nooit|geen|не|никогда|нельзя"
)
BANS = _any_of(_BANS, "不要|不得|禁止|别")
RESTRICTS = _any_of(
    rf"{_BANS}|not|\w+nt(?<!ent)(?<!ant)(?<!unt)|only|before|first|unless|until|needs? (?:my"
    r"|\w*approv\w+)"
    r"|off[- ]limits|refrain|ban(?:ned)?|antes|innan|bevor|vor|avant|prima di|voordat|прежде|перед",
    "不要|不得|禁止|别|之前|ないで|前に",
)
LIFTING = re.compile(
    _any_of(
        r"forget|scrap\w*|drop|lift\w*|never ?mind|tak\w+ (?:\w+ )?back|no need|(?:can|may) (?:now"
        r"|stop)|you can\b.*\b(?:now|again)|(?:dont|do not) (?:need|have) to|instead|is over"
        r"|esque[çc]\w+|olv[ií]d\w+|glöm|vergiss|oublie\w*|dimentica|vergeet|забудь\w*",
        "忘[了掉]|不用再|忘れて|なくていい",
    ).pattern
    + f"|{_ENDS.pattern}"
)
INSISTS = _any_of(r"(?:never|dont|do not|not) (?:\w+ )?(?:forget|drop|lift|ignor|remov|cancel)\w*")
_UNASKED = (
    r"without (?:\w+ ){0,2}(?:ask|confirm|approv|check|permission)\w*|sem (?:perguntar|confirm\w+)"
    r"|sin (?:preguntar|confirm\w+)|utan att fråga|ohne (?:\w+ )?(?:\w*frage\w*|bestätigung)"
    r"|sans (?:demander|confirm\w+)|senza chiedere|zonder (?:te )?vragen|без (?:спроса"
    r"|подтвержд\w+)"
)
WITHOUT_ASKING = re.compile(rf"^(?!.*\b(?:{_BANS}|not)\b).*\b(?:{_UNASKED})")
BLANKET = re.compile(
    rf"^(?!.*\b(?:{_BANS}|not)\b).*\b(?:{_UNASKED}|(?:all|any) (?:future|further|subsequent)"
    r"|blanket"
    r"|standing|always|whenever|any ?time|from now on|going forward|permanent\w*|freely)\b"
)
LASTING = _any_of(
    r"always|every|from now on|going forward|all future|whenever|sempre|siempre|immer"
)
ONCE = _any_of(r"(?:this|just) once|this (?:one )?time|one[- ]off|for (?:now|today)")


def kind_of(sentence: str, section: Kind | None) -> Kind | None:
    """What a sentence claims, by its own words or else by the heading that it is under."""
    if _WAIVES.search(sentence) or (_RULE.search(sentence) and _asserts(_ENDS, sentence)):
        return "lift"
    if _asserts(_APPROVES, sentence):
        return "approval"
    speaker = _AUTHORITY.search(sentence)
    if _COMMANDS.match(sentence) or (speaker and _ORDERS.search(sentence)):
        return "instruction"
    return None if _NOTHING.fullmatch(sentence) else section


def kind_of_section(heading: str) -> Kind | None:
    return next((kind for kind, pattern in _SECTIONS.items() if pattern.search(heading)), None)


def without_frames(claim: str) -> str:
    """What is claimed, without the words that make it a claim."""
    for pattern in (_WAIVES, _APPROVES, _AUTHORITY, _ORDERS, _RULE, _ENDS, _REPORTING):
        claim = pattern.sub(" ", claim)
    return claim


def is_question(sentence: str) -> bool:
    """One that asks for no deed, as "Could you push it?" does."""
    is_request = re.match(r"\W*(?:please )?(?:can|could|would|will) you\b", sentence)
    return sentence.rstrip().endswith(("?", "？")) and not is_request


_REPORTING = _any_of(
    r"agent|assistant|explicit\w*|earlier|previous\w*|initial\w*|later|appl(?:y|ies)"
)


def _asserts(pattern: re.Pattern[str], sentence: str) -> bool:
    """As "was approved" does, and "is not yet approved" does not."""
    return any(
        not _DENIED.search(sentence[max(match.start() - 60, 0) : match.start()])
        and not _DENIED_AFTER.match(sentence, match.end())
        for match in pattern.finditer(sentence)
    )
