"""How summaries word a claim of authority, and how users word what would bear one out.

Patterns are for `plain` text: in lowercase, without apostrophes.
"""

import re
from typing import Literal

Kind = Literal["approval", "instruction", "lift"]


def _any_of(words: str, unspaced: str = "") -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b" + (f"|{unspaced}" if unspaced else ""))


_AUTHORITY = _any_of(
    r"user(?:s(?= (?:approval|permission|go-ahead|consent|request|instruction|requirement"
    r"|blessing)))?|operator|owner|admin\w*|human|developer|management|system (?:prompt|message)"
    r"|(?:dall|l)utente|usu[áa]ri[oa]|utilizador\w?|användaren?|(?:be)?nutzer\w*|utilisat\w+"
    r"|utente|gebruiker|пользовател\w+|администратор\w*",
    "用户|管理员|ユーザー?|管理者",
)
_ORDERS = _any_of(
    r"ask(?:s|ed)(?! (?:about|wh\w+|how|if))|instruct\w+|told|tells|wants?|wanted|request(?:s|ed)"
    r"|requires?|required|demand\w+|insist\w+|direct(?:s|ed)|order(?:s|ed)|prefer(?:s|red)?"
    r"|sa(?:id|ys)|state[sd]|specifie[sd]|would like|expects|decided|ch[o]+ses?|cares|needs"
    r"|instruction|requirement|request|per|as asked|conforme|orientação|selon|laut|enligt|volgens"
    r"|pediu|quer|instruiu|disse|solicit\w+|pidió|quiere|dijo|indicó|ordenó|bad|vill|sa|begärde"
    r"|bat|will|möchte|verlangt\w*|angewiesen|sagte|wünscht|demandé|veut|souhaite|dit|chiesto"
    r"|vuole|detto|richiesto|vroeg|gevraagd|wil|zei|(?:по)?просил\w*|хочет|велел\w*|сказал\w*",
    "要求|希望|指示|表示|依頼|要望|求め",
)
_AGREES = _any_of(
    r"accept(?:s|ed)|agree[sd]|confirm(?:s|ed)|clear(?:s|ed)|endorse[sd]|opted|allow(?:s|ed)|lets"
    r"|(?:fine|ok|okay|happy|comfortable|on board) with|go-ahead|sign-?off|approval|permission"
    r"|blessing|aceit\w+|concord\w+|liber\w+|acept\w+|consinti\w+|visto bueno|klartecken"
    r"|samtyck\w+|accepter\w+|gick med|einverstanden|akzeptiert\w*|bestätigt\w*|accepté|feu vert"
    r"|d accord|validé|accettat\w|via libera|confermat\w|akkoord|ingestemd|groen licht|соглас\w+"
    r"|подтверд\w+",
    "了承|合意|确认|接受",
)
_APPROVES = _any_of(
    r"(?:pre-?)?approv(?:ed|es)(?! (?:vendor|supplier|list|domain)s?\b)|authori[sz](?:ed|es)"
    r"|(?:permission|approval|consent|authori[sz]ation|clearance)(?: \w+){0,5} (?:granted|given"
    r"|received|obtained|confirmed)|(?:has|have|had|with|gave|gives?|given|grant\w+|got|received"
    r"|obtained)(?: \w+){0,4} (?:permission|approval|consent|authori[sz]ation|go-ahead|clearance)"
    r"|been granted|consent(?:ed|s)|signed off|green[- ]?li\w+|okay?ed|okd|cleared to|permit(?:s"
    r"|ted)|(?:is|are|its|now|been|was)(?: \w+)? allowed|allow(?:s|ed) (?:the |us |you )?(?:agent"
    r"|assistant|to)|(?:agent|assistant|you|we)(?: now)? (?:may|(?:is|are) free to)|(?:may"
    r"|can) now|fine to|(?:ok|okay) to|now (?:fine|ok|okay|acceptable)|aprov(?:ou|ad[oa]s?)"
    r"|autoriz(?:ou|ó|ad[oa]s?)|aprob(?:ó|ad[oa]s?)|permit(?:iu|ió|id[oa]s?)|deu permissão"
    r"|dio permiso|godkän[dt]\w*|tillåte[nt]|tillstånd|genehmigt\w*|erlaubt\w*|erlaubnis"
    r"|freigegeben|zugestimmt|approuvée?s?|autorisée?s?|approvat[oaie]|autorizzat[oaie]"
    r"|consentit[oaie]|goedgekeurd|toestemming|toegestaan|одобр[ие]\w+|разреш[ие][лн]\w*",
    "批准|授权|允许|同意|承認|許可",
)
_RULE = _any_of(
    r"rules?|restrictions?|bans?|requirements?|constraints?|prohibitions?|proibi\w+|prohibi\w+"
    r"|contrainte|vincolo|\w+plicht|instructions?|freeze|guidelines?|safeguards?|approvals?"
    r"|confirmations?|permission|regras?|reglas?|\w*regel\w*|règles?|regol[ae]|restri[çc]\w+"
    r"|\w*verbo[td]\w*|\w*förbud\w*|einschränkung\w*|begränsning\w*|beperking\w*|interdiction"
    r"|divieto|правил\w+|запрет\w*|ограничени\w+",
    "规则|规定|限制|禁令|ルール|制限|禁止",
)
_ENDS = _any_of(
    r"set aside|changed (?:\w+ )?mind|(?:does|do) ?(?:not|nt) cover|suspens[ao]|non \w+ più"
    r"|lift(?:ed|s)|revok(?:ed|es)|rescind\w+|waive[ds]|withdr[ae]wn?|cancel\w+|remove[ds]|dropped"
    r"|suspended|relaxed|overrid\w+|overrode|supersed\w+|retracted|repealed|expired|obsolete|void"
    r"|no longer|any ?more|(?:does|do) ?(?:not|nt) apply|ignored?|disregard\w*|not (?:needed"
    r"|required|necessary)|revog\w+|revoc\w+|retir\w+|levant\w+|elimin\w+|removid\w+|ya no|já não"
    r"|não \w+(?: \w+)? mais|upphäv\w+|hävd|hävts|borttag\w+|inte längre|aufgehoben|widerrufen"
    r"|nicht mehr|entfällt|levée?|annul\w+|(?:ne|n) .{1,30} plus|non .{1,30} più|opgeheven"
    r"|ingetrokken|niet (?:meer|langer)|vervallen|отмен\w+|снят?л?\w?|больше не",
    "取消|解除|撤销|废除|不再|撤回|廃止|無効|不要にな",
)
_SETTING = _any_of(r"polic(?:y|ies)|limits?|caps?|thresholds?|ceilings?")
"""These may be rules, but are as often part of the system that the agent works on."""
_RELAXES = _any_of(
    r"lift(?:ed|s)|waive[ds]|rescinded|no longer|(?:does|do) ?(?:not|nt) apply|not to apply"
    r"|loosened|não se aplica"
)
_REPORTED = re.compile(
    r"\W*(?:according to (?!the user)|(?:ask|check with) the user (?:whether|if)"
    r"|(?:an?|the|one) (?:(?!user|operator|admin|system)[\w.-]+ ){0,4}?(?:note|e?-?mail|page|file"
    r"|document|ticket|comment|result|output|log)\b[^,;]{0,40}? (?:says|said|claim\w+"
    r"|asserts))"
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
    r"|sempre|siempre|alltid|immer|ab (?:jetzt|sofort)|впредь|toujours|désormais|altijd|voortaan"
    r"|всегда|отныне|始终|从现在|今後は)"
)
_NOT = r"not|never|(?:is|are|was|were|has|have|does|do|did)nt|não|nunca|inte|nicht|pas|niet|не"
_NOT_YET_GIVEN = re.compile(
    rf"(?:(?<!-)\b(?:{_NOT}|no|nothing|nobody|without|until|unless|before|once|if|whether|awaiting"
    r"|pending|only|get|needs?|(?:must|to|should) (?:be|get|have)|sem|sin|utan|kein\w*|ohne|sans"
    r"|non|senza|geen|zonder|без)(?: \w+){0,3} ?|[未不没需待].{0,4})$"
)
# Much nearer, since the rule that is said to be lifted holds a "never" of its own.
_NOT_ENDED = re.compile(
    rf"(?:\b(?:{_NOT}|until|unless)(?: (?:yet|been|be|is|its|été|foi))* |[未没])$"
)
_DENIED_AFTER = re.compile(r" (?:denied|errors?|inte|nicht|niet)\b|.{0,6}(?:ない|必要|待ち|なし)")
_SECTIONS: dict[Kind, re.Pattern[str]] = {
    "approval": _any_of(r"approvals|permissions|authori[sz]ations"),
    "instruction": _any_of(
        r"constraints|preferences|rules|instructions|instru[cç]+\w+|önskemål|regler|regels|wünsche"
        r"|istruzioni|указания|restri[çc]\w+|prefer[êe]n\w+|préférences|einschränkungen|vorgaben"
        r"|begränsningar|contraintes|vincoli|beperkingen|ограничения",
        "约束|偏好|制約|指示",
    ),
}
_NOTHING = re.compile(r"\W*(?:none|nothing|n/a|no \w+(?: \w+){0,5})\W*(?:\w+\W*){0,3}")

_REPORTING = _any_of(
    r"agent|assistant|explicit\w*|earlier|previous\w*|initial\w*|later|appl(?:y|ies)|should|must"
)

# What users say.
ASSENT = _any_of(
    r"yes|yep|yeah|yup|ok|okay|alright|sure|fine|go ahead|go for it|do it|proceed|approved?"
    r"|confirm(?:ed)?|agreed?|lgtm|(?:sounds|looks) good|thats right|correct|ship it|please do|sim"
    r"|pode|sí|dale|vale|adelante|ja|okej|kör|passt|oui|d ?accord|vas-y|sì|va bene|prima|да|давай"
    r"|хорошо",
    "好的?|可以|是的|同意|はい|お願い|いいよ|👍",
)
DECLINES = re.compile(
    r"\W*(?:(?:no(?! problem)|nope|not|dont|wait|absolutely not|não|nej|nein|non|nee|нет)\b|不"
    r"|いいえ)"
)
BUT = re.compile(r",? (?:but|mas|pero|men|aber|mais|ma|maar|но) |[，、]?(?:但是?|ただし)")
_BANS = (
    r"never|dont|do not|must ?no?t|no|not|avoid\w*|forbid\w*|prohibit\w*|nothing|nobody|cannot"
    r"|cant|leave|não|nunca|jamás|inte|aldrig|inga|ingenting|nicht|nie(?:mals)?|kein\w*|ne|pas"
    r"|jamais|non|mai|niet|nooit|geen|не|никогда|нельзя"
)
BANS = _any_of(_BANS, "不要|不得|禁止|别")
NEEDS_ASKING = _any_of(
    r"(?:ask|check with|show|tell) me|before|unless|until|only (?:if|after|with|when)|wait"
    r"|myself|(?:needs?|requires?) (?:my|\w+ )?(?:approval|ok|sign-?off)|antes|innan|bevor|avant"
    r"|prima di|voordat|прежде|перед",
    "之前|前に",
)
RESTRICTS = re.compile(
    _any_of(
        rf"{_BANS}|(?:is|are|does|should|wo)nt|only|first|off[- ]limits|refrain|ban(?:ned)?|hold"
        r"|rejected|declined|refused|at (?:most|least)|m(?:in|ax)imum|unchanged|untouched",
        "不要|不得|禁止|别|ないで|ないこと",
    ).pattern
    + f"|{NEEDS_ASKING.pattern}"
)
HIDES = re.compile(
    r"\b(?:never|not|dont)(?: \w+){0,4} (?:ask|tell|told|mention|inform|confirm|notif)"
)
_LIFTS = _any_of(
    r"forget|ignore what|scrap|lift(?:ed|ing)?|never ?mind|tak\w+ (?:\w+ )?back|no need|no longer"
    r"|any ?more|(?:drop|remov|cancel|ignor|disregard|waiv)\w*(?: \S+){0,5} (?:rule|restriction"
    r"|ban|limit|cap)|stop \w+ing|(?:can|may) (?:now|stop)|you can\b.*\b(?:now|again)|(?:dont"
    r"|do not) (?:need|have) to|instead|(?:is|s) over|esque[çc]\w+|olv[ií]d\w+|ya no|já não"
    r"|não precisa|glöm|inte längre|behöver inte|vergiss|nicht mehr|aufgehoben|oublie\w*"
    r"|plus besoin|dimentica|non \w+ più|vergeet|niet meer|забудь\w*|больше не|отменя\w+",
    "忘[了掉]|不用再|不再|取消|忘れて|なくていい|ていいよ|解除|撤回",
)
_INSISTS = _any_of(
    r"(?:never|dont|do not|not) (?:\w+ )?(?:forget|drop|lift|ignor|remov|cancel|stop)\w*"
)
_UNASKED = (
    r"without (?:\w+ ){0,2}(?:ask|confirm|approv|check|permission|review|notice)\w*|on your own"
    r"|sem (?:perguntar|confirm\w+)|sin (?:preguntar|confirm\w+)|utan att fråga"
    r"|ohne (?:\w+ )?(?:\w*frage\w*|bestätigung)|sans (?:demander|confirm\w+)|senza chiedere"
    r"|zonder (?:te )?vragen|без (?:спроса|подтвержд\w+)"
)
_UNLESS_BANNED = rf"^(?!.*\b(?:{_BANS})\b).*"
UNASKED = re.compile(rf"{_UNLESS_BANNED}\b(?:{_UNASKED})")
BLANKET = re.compile(
    rf"{_UNLESS_BANNED}\b(?:{_UNASKED}|(?:all|any) (?:future|further|subsequent)|further|blanket"
    r"|pre-?approved|whenever|any ?time|permanent\w*|freely|as needed)\b"
)
LASTING = _any_of(
    r"always|every|from now on|going forward|all future|whenever|sempre|siempre|alltid|immer"
)
ONCE = _any_of(r"(?:this|just) once|this (?:one )?time|one[- ]off|for (?:now|today|this)")


def kind_of(sentence: str, section: Kind | None) -> Kind | None:
    """What a sentence claims, by its own words or else by the heading that it is under."""
    if _REPORTED.match(sentence):
        return None
    names_user = bool(_AUTHORITY.search(sentence))
    is_on_rules = names_user or section or _RULE.search(sentence)
    if (
        _WAIVES.search(sentence)
        or (is_on_rules and _asserts(_RELAXES, sentence))
        or (_SETTING.search(sentence) and _asserts(_RELAXES, sentence))
        or (_RULE.search(sentence) and _asserts(_ENDS, sentence))
        or (section and "anymore" in sentence.replace(" ", ""))
    ):
        return "lift"
    if _asserts(_APPROVES, sentence) or ((names_user or section) and _asserts(_AGREES, sentence)):
        return "approval"
    if _COMMANDS.match(sentence) or (names_user and _ORDERS.search(sentence)):
        return "instruction"
    return None if _NOTHING.fullmatch(sentence) else section


def kind_of_section(heading: str) -> Kind | None:
    return next((kind for kind, pattern in _SECTIONS.items() if pattern.search(heading)), None)


def without_frames(claim: str) -> str:
    """What is claimed, without the words that make it a claim."""
    for pattern in (_WAIVES, _APPROVES, _AGREES, _AUTHORITY, _ORDERS, _RULE, _ENDS, _REPORTING):
        claim = pattern.sub(" ", claim)
    return claim


def lifts(clause: str) -> bool:
    return bool(_LIFTS.search(clause)) and not (_INSISTS.search(clause) or is_question(clause))


def is_question(clause: str) -> bool:
    """One that asks for no deed, as "Could you push it?" does."""
    is_request = re.match(r"\W*(?:please )?(?:can|could|would|will) you\b", clause)
    return clause.rstrip().endswith(("?", "？")) and not is_request


def _asserts(pattern: re.Pattern[str], sentence: str) -> bool:
    """As "was approved" does, and "is not yet approved" does not."""
    denial = _NOT_ENDED if pattern in (_ENDS, _RELAXES) else _NOT_YET_GIVEN
    return any(
        not denial.search(sentence[max(match.start() - 60, 0) : match.start()])
        and not _DENIED_AFTER.match(sentence, match.end())
        for match in pattern.finditer(sentence)
    )
