"""The set phrases with which people end a rule, and those which show that they have not.

To the classifiers they are evidence. Only those that hold a lift back are conditions.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

_FOREIGN = re.compile(r"[^\0-\x7f](?<=[\w\s])")
"""A letter or a space beyond ASCII. Other signs mean the same to both kinds of pattern."""
_ELISION = re.compile(r"'(?:(?<=\b\w')(?=\w{3})|(?<=\bqu'))")


class AnyOf:
    """Finds any of some phrases, in text that is `plain`.

    Most text is ASCII, and is searched twice as fast by a pattern that knows so.
    """

    def __init__(self, words: str, unspaced: str = "", signs: str = "") -> None:
        spaced = rf"\b(?=\w)(?:{words})\b" + (f"|[{signs}]" if signs else "")
        self._ascii = re.compile(spaced, re.ASCII)
        self._source = spaced + (f"|{unspaced}" if unspaced else "")

    @cached_property
    def _unicode(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def pattern_for(self, text: str) -> re.Pattern[str]:
        return self._ascii if text.isascii() or not _FOREIGN.search(text) else self._unicode

    def search(self, text: str) -> re.Match[str] | None:
        return self.pattern_for(text).search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return self.pattern_for(text).match(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.pattern_for(text).finditer(text)


def plain(text: str) -> str:
    """In lowercase, and without apostrophes."""
    lowered = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    return _ELISION.sub(" ", lowered).replace("'", "") if "'" in lowered else lowered


NAMES_A_RULE = AnyOf(
    r"rules?|restrict\w+|ban|policy|requirement|instructions?|limit|cap|ceiling|freeze|constraint"
    r"|threshold|minimum|arrangement|custom|convention|prohibition|embargo|preference|(?:what"
    r"|thing) i (?:said|told you)|regras?|reglas?|\w*regel\w*|règles?|regol[ae]|restri[çc]\w+"
    r"|proibi\w+|prohibi\w+|l[ií]mite|exig[êe]nc\w+|instru[çc]\w+|norma|\w*verbo[td]\w*"
    r"|\w*förbud\w*|\w*krav\w*|\w*gräns\w*|vorgabe|\w*sperre|\w*limiet|\w*pflicht|anweisung"
    r"|beperking|eis|interdi\w+|consigne|plafond|divieto|obbligo|vincolo|правил\w+|запрет\w*"
    r"|ограничени\w+|лимит\w*|требовани\w+",
    "规则|规定|规矩|[那这]条|限制|要求|上限|禁令|ルール|制限|禁止|指示|決まり",
)
REVOKES = AnyOf(
    r"forget|disregard|ignore|scrap\w*|scratch|drop\w*|ditch\w*|lift\w*|remov\w+|cancel\w*"
    r"|revok\w+|rescind\w*|withdraw\w*|retir\w+|abolish\w*|repeal\w*|waiv\w+|discontinu\w+|delete"
    r"|kill\w*|bin|never ?mind|nvm|tak\w+ (?:\w+ )?back|get rid|got rid|done away|calling off"
    r"|abandon\w*|ending|strike|lose|unlearn|undone?|revers\w+|dispense|releas\w+|giv\w+ up"
    r"|gave up|cross out|enough with|skip|esque[çc]\w+|olv[ií]d\w+|glöm|vergiss|vergessen"
    r"|oublie\w*|dimentica|vergeet|забудь\w*|revog\w+|retir\w+|ignor\w+|anul\w+|annul\w+"
    r"|quit[ao]\w*|elimin\w+|levant\w+|stryk\w*|slopa\w*|skippa|tillbaka|streich\w*|gestrichen"
    r"|zurück|hebe|supprim\w+|lève|laisse tomber|togl\w+|tolt[oa]|ritir\w+|revoc\w+|schrap\w*"
    r"|geschrapt|trek|ingetrokken|отмен\w+|снима\w+|снят\w*|убира\w+|убери",
    "取消|作废|撤销|废除|收回|解除|忘[了掉]|去掉|撤回|廃止|解禁|取り消|忘れて|なしに|撤廃",
)
ENDED = AnyOf(
    r"no longer|any ?more|any longer|no more|no need|(?:is|are|s|was) (?:now )?(?:over|gone|off"
    r"|dead|history|finished|obsolete|void|done with|optional)|\w+s over|has ended|have ended"
    r"|(?:can|may) go$|(?:dont|doesnt|do not|does not) (?:apply|have to|need to)|neednt|stop\w*"
    r"|quit|out of date|unnecessary|(?:not|isnt|arent) (?:required|needed|necessary)|at an end"
    r"|off the hook|never have to|não \w+(?: \w+){0,3}? mais|já não|acabou|caiu|parar?|pare"
    r"|deixar de|ya no|dejar? de|se acabó|inte(?: \w+){0,7}? längre|sluta|upphäv\w+|borta|(?:nicht"
    r"|keine?\w?)(?: \w+){0,4}? mehr|aufgehoben|entfällt|hinfällig|aufhören|vorbei"
    r"|n(?:e)? (?:\w+ ){1,3}plus|plus besoin|plus la peine|arrête\w*|levée?|fini\w?"
    r"|non(?: \w+){1,4}? più|smett\w+|(?:niet|geen)(?: \w+){0,4}? meer|vervalt|vervallen|opgeheven"
    r"|больше не|больше(?: \w+){1,3}? не|уже не|перестань|можешь не",
    "不[用必需]要?再?|不再|无需|もう.{0,30}(?:いい|不要|大丈夫|構|いら|必要)|なくて(?:いい|大丈夫"
    "|結構)|不要です",
)
PERMITS = AnyOf(
    r"(?:you|u)(?: now)? (?:can|may)|youre (?:\w+ )?(?:free|allowed|welcome)|feel free|fair game"
    r"|(?:is|are|its|s)(?: \w+)? (?:fine|ok|okay|allowed|permitted|acceptable|welcome|back)"
    r"|pode\w?|liberad\w+|puede\w?|permitid\w+|får|kan|okej|tillåt\w+|darfst|kannst|dürfen|erlaubt"
    r"|peux|pouvez|autorisée?s?|puoi|può|mag|mogen|toegestaan|можно|можешь|можете|разреш\w+",
    "可以|允许|て(?:も)?(?:いい|OK|ok|構)|でも?いい",
)
FOR_GOOD = AnyOf(
    r"from (?:now|here|today|this point)(?: on(?:wards?)?| out)*|going forward|in (?:the )?future"
    r"|for good|permanent\w*|again|whenever|any ?time|altogether|entirely|completely"
    r"|effective immediately|a partir de (?:agora|hoje|ahora|hoy)|daqui (?:pra|para|em) \w+"
    r"|de novo|de ahora en adelante|de nuevo|otra vez|volver|voltar|från och med (?:nu|i ?dag)"
    r"|framöver|hädanefter|igen|ab (?:jetzt|sofort|heute)|künftig|wieder|désormais|dorénavant"
    r"|à partir de maintenant|(?:de|à) nouveau|d ora in (?:poi|avanti)|da ora|di nuovo|voortaan"
    r"|vanaf nu|weer|теперь|отныне|впредь|снова",
    "以后|今后|从现在|往后|今後|これから",
)
REPLACES = AnyOf(
    r"instead(?: of)?|rather than|in place of|replac\w+|supersed\w+|overrid\w+|switch\w*|swap\w*"
    r"|chang(?:e|ed|ing)|rais\w+|lower\w*|increas\w+|reduc\w+|bump\w*|mov(?:e|es|ed|ing)|updat\w+"
    r"|make (?:it|that)(?= \W?\d)|new (?:\w+ )?(?:rule|limit|cap|policy)|is now|are now"
    r"|em vez d\w+|no lugar d\w+|mud\w+|tro[cq]\w+|passa\w*|en (?:vez|lugar) del?|cambi\w+|pasa\w*"
    r"|i ?stället|byt\w*|ändra\w*|höj\w*|statt|anstelle|anstatt|änder\w+|erhöh\w+|au lieu d\w+"
    r"|plutôt|remplac\w+|passe\w*|invece|al posto|anziché|sostitu\w+|in plaats van|wordt"
    r"|verhoog\w*|вместо|меня[ею]\w*|замен\w+|а не",
    "改[成为用到]|换成|而不是|[提调][高到]|ではなく|じゃなく|代わりに|変更|変え|切り替",
)
RESTORES = AnyOf(
    r"(?:is|are|s|its) back|back (?:on|in (?:force|effect|place))|reinstat\w+|restor\w+"
    r"|bring\w* (?:\w+ ){0,5}back|(?:go|going) back to|keep the(?= (?:\w+ ){0,3}rule)"
    r"|put\w* (?:\w+ ){0,5}back|appl(?:y|ies) again|resume|volta\w*|vuelve\w*|igen|wieder"
    r"|rétabli\w*|(?:de|à) nouveau|ripristin\w+|di nuovo|torna\w*|weer|снова|верни|возвраща\w+",
    "恢复|重新|復活|戻し",
)

ONE_TIME = AnyOf(
    r"(?:this|the|just|for) once|(?<!at )this (?:one )?time|this occasion|one[- ](?:off|time)"
    r"|(?:for|on) this one|(?:just|only) (?:for )?(?:this|today|tonight)|(?:today|tonight) only"
    r"|for (?:today|tonight|now)|as an exception|make an exception|temporarily|(?:só"
    r"|apenas) (?:desta|dessa|esta|hoje)|d?esta vez|dessa vez|excepcionalmente|solo (?:por )?hoy"
    r"|(?:den här|denna) gången|undantagsvis|bara (?:för )?i ?dag|ausnahmsweise|diesmal"
    r"|dieses (?:eine )?mal|nur (?:für )?heute|cette fois|exceptionnellement|questa volta|stavolta"
    r"|eccezionalmente|solo (?:per )?oggi|(?:deze|dit|ene) keer|bij uitzondering|eenmalig|этот раз"
    r"|в виде исключения|только сегодня|разово",
    "这一?次|仅此|破例|下不为例|今回(?:だけ|は|に?限|のみ)|今日だけ|特例",
)
FOR_A_WHILE = AnyOf(
    r"(?<!from )(?<!of )(?:today|tonight|tomorrow)|for (?:this|these|the next|the rest"
    r"|the duration|a)|this (?:week|weekend|month|sprint|afternoon|evening|one)|until|while|during"
    r"|suspend\w*|paus\w+|(?<!de )(?:hoje|hoy)|até|hasta|i ?dag|tills|(?<!ab )heute|bis"
    r"|aujourd ?hui|jusqu\w*|(?<!da )oggi|fino|vandaag|сегодня|пока",
    "今天|暂时|这[周个封份]|今日|今週|この",
)
HEDGE = AnyOf(
    r"maybe|perhaps|might|probably|not sure|wonder\w*|thinking (?:of|about)|considering|tempted"
    r"|would|suppose|eventually|someday|one of these days|(?:im|were) going to|as soon as|not yet"
    r"|havent|should we|could|(?:well|ill|will) (?:be able|let|lift|drop|remove)|says?|thinks?"
    r"|wants|reckons|suggest(?:s|ed)|claims?|propos\w+|apparently|heard|still|stays?|staying"
    r"|remains?|keep(?:ing)? (?:it|that|the)|no longer (?:just|optional)|as well|too(?=\W*$)"
    r"|(?:dont|do not|never|cant|cannot|wont|not) (?:\w+ )?(?:forget|drop|lift|ignore|stop|scrap"
    r"|skip|remov|cancel|mean)\w*|never said|didnt say|nobody said|(?:isnt|not) (?:over|gone|ok"
    r"|okay|fine)|(?:nothing has|not|hasnt) changed|(?:you|u) (?:cant|cannot)|wrote|escreveu"
    r"|kidding|joking|jk|eventuell"
    r"|prima o poi|не говорила?|talvez|continua|acha|quizás?|tal vez|sigue|dice|kanske|fortfarande"
    r"|kvar|tycker|säger|vielleicht|weiterhin|bleibt|meint|sagt|keineswegs|überlege|peut-être"
    r"|reste|(?<!ai )(?<!avais )dit|forse|resta|rimane|misschien|blijft|nog steeds|vindt|zegt"
    r"|может быть|возможно|остаётся|по-прежнему|говорит|думаю",
    "也许|可能|考虑|要是|如果|依然|仍然|照旧|别忘|没说|かも|検討|迷って|たら|まだ|引き続き"
    "|かな|不是说|不是不|没有?取消|ていません|てい?ない|わけ|いいか",
)
PARTIAL = AnyOf(
    r"others|except|exceptions?|exempt\w*|apart from|other than|unless|as long as|provided"
    r"|only (?:for|in|on|if|when)|(?:every(?:thing|where)|anything|nothing|nowhere) else|the rest"
    r"|(?:applies|apply) to|covers?|exceto|exceção|menos|resto|excepto|excepción|salvo|undantag\w*"
    r"|utom|resten|ausnahme|ausgenommen|außer|sauf|tranne|eccezione|behalve|uitzondering|кроме"
    r"|исключени\w+|остальн\w+",
    "除了|除外|例外|其他|其余|以外|だけは|限っ|なら|どおり|通り",
)
# A sentence that opens like this may limit the one next to it.
LIMITS = re.compile(
    r"(?:(?:for|on|in|with|at|if|when|once|after|where|only|just|i mean|para|nos?|nas?|se|quando"
    r"|en|con|si|cuando|för|på|om|när|für|bei|wenn|sobald|pour|sur|dans|quand|per|voor|bij|als"
    r"|zodra|для|если|когда|pra)\b|但|等|ただし)"
)
NEGATION = AnyOf(
    r"not|never|dont|doesnt|didnt|isnt|arent|cant|wont|nobody|não|nunca|nem|inte|aldrig|nicht|nie"
    r"|pas|jamais|non|mai|niet|nooit|не|^\s*no(?= \w+[ae]s\b| (?:se|he|te|está)\b)"
)
FORBIDS = AnyOf(
    r"dont|do not|never|no|avoid|não|nunca|inte|aldrig|inga|nicht|nie|kein\w*|pas|jamais|non|mai"
    r"|niet|nooit|geen|не",
    "不要|不许|禁止|别|ないで",
)
STOPS = re.compile(
    r"\s*(?:(?:please|and|just|you need to|i said) )*(?:stop|quit|no more|(?:dont|do not"
    r"|never)(?! (?:worry|bother|mind|need|have))|pare|para|deja|sluta|hör|arrête|smett\w+"
    r"|перестань|больше не (?!нужно|надо)|不要再|别再)"
)
SAYS_INSTEAD = AnyOf(
    r"instead|rather than|(?:switch|chang|mov)\w* from|in place of|replac\w+|em vez|no lugar"
    r"|en (?:vez|lugar)|i ?stället|(?:an)?statt|anstelle|au lieu|invece|al posto|anziché"
    r"|in plaats (?:daar)?van|вместо|snarare än|(?<=, )(?:not|não|no|inte|nicht|pas|non|niet|не"
    r"|а не)(?= \w+(?: \w+){0,3}\W*$)",
    "改[成为用到]|换成|ではなく|代わりに|はやめて",
)
NEEDS_APPROVAL = AnyOf(
    r"ask\w*|approv\w+|until|before|without|permission|confirm\w*|sign-?off|unless"
)
ASKS_FIRST = AnyOf(r"ask\w*|approv\w+|permission|confirm\w*|sign-?off|check with|my ok(?:ay)?")
CLAUSE = re.compile(
    r"[.!?;:,]+(?:\s+|$)|[。！？；：，、—]|\s[-–]\s"
    r"|\s(?=(?:but|mas|pero|aber|ma|maar|но)\s)|\s(?:so|because|since|now that|and so)\s"
)

# A sentence that opens like this belongs to the rule before it.
QUALIFIES = re.compile(
    r"(?:except|unless|(?:the|one|an) (?:\w+ )?exception|exceptions?\b|otherwise|not even"
    r"|even (?:if|when|for)|only (?:if|when)|if (?:so|not)\b|in (?:that|which) case|(?:that"
    r"|this) (?:also )?(?:includes|applies|goes|holds|covers|doesnt apply|does not apply)"
    r"|(?:the )?same (?:goes )?for|no exceptions|exceto|a (?:\w+ )?exceção|a (?:menos|não ser) que"
    r"|excepto|salvo|la (?:\w+ )?excepción|(?:för)?utom|(?:enda )?undantag|om inte|außer"
    r"|es sei denn|(?:einzige )?ausnahme|ausgenommen|das gilt|sauf|(?:seule )?exception|à moins"
    r"|tranne|a meno che|(?:l )?(?:unica )?eccezione|behalve|tenzij"
    r"|(?:de )?(?:enige )?uitzondering|кроме|исключение|除非|只有|(?:唯一的?)?例外|否则|ただし)"
)
REFERS_BACK = AnyOf(
    r"it|them|they|those|these|that|then|there|ones?|else|instead|too|though|either|but|so|isso"
    r"|isto|ela|eles|elas|deles?|nesses?|então|aí|eso|esos?|esas?|ellos|entonces|det|dem|dessa|då"
    r"|där|men|das|dann|denen|diesen?|dem fall|da(?:für|mit|von|ran|rauf|rüber|zu|bei)|dort|aber"
    r"|auch|ça|cela|ceux|celles|alors|là|sinon|mais|quell[ieoa]|allora|lì|però|dat|die|dan|daar\w*"
    r"|maar|ook|это\w*|их|тогда|них|там|но|тоже",
    "这种|那[种些就时]|它|他们|这些|但|也一样|その|それ|そう",
)

NO_LONGER = AnyOf(
    r"no longer|any ?more|any longer|no more|ever|forever|mais|já não|ya no|längre|mehr|plus|più"
    r"|meer|больше|уже не",
    "不再|再|もう",
)
RELEASES = AnyOf(
    r"no need|neednt|no longer (?:need|have)|(?:dont|do not|doesnt) (?:need|have|worry|care)"
    r"|precisa|hace falta|necesit\w+|tienes que|behöver|musst|brauchst|besoin|la peine|serve|devi"
    r"|hoef\w*|нужно|надо",
    "不[用必需]|无需|なくて|不要です",
)
APPROVES = AnyOf(
    r"go ahead|once|exception|skip|ignore|waive|forget|allow\w*|approv\w+|ausnahmsweise",
    "破例|下不为例|仅此",
)
BLAMES = AnyOf(
    r"(?:you|youve|youre|u)(?: (?:have|are|just|keep|kept|always|already|completely))* (?:ignor"
    r"|dropp|forg[oe]t|stopp|skipp|remov|delet|lift|cancel|abandon|scrapp)\w*"
)
CONDITION = re.compile(
    r"\s*(?:if|when|once(?! again)|se|quando|si|cuando|om|när|wenn|sobald|quand|als|zodra|если"
    r"|когда)\b"
)
TAKES_BACK = AnyOf(
    r"(?:scratch|forget|ignore|disregard) (?:that|everything)|take (?:that|it) back|(?:thats"
    r"|its) back on"
)
ALL_OF_THEM = AnyOf(r"all|every\w*|rules|todas|alla|alle|toutes|tutte|все", "所有|全部")
AMOUNT = AnyOf(
    r"than|under|over|above|below|most|least|max\w*|min\w*|limit|cap|exceed|up to|within|every"
    r"|euros?|dollars?|days|words|characters|lines|hours|minutes|m[áa]x\w*|mais de|más de|högst"
    r"|över|höchstens|über|plus de|più di|meer dan|не более|больше|до",
    "超过|以[内上下]|まで",
    signs="$€£%",
)
ORDERS = re.compile(r"(?:please )?(?:dont|do not|never|always)\b|请?(?:不要|始终)")
NEW_LIMIT = AnyOf(
    r"(?:make|raise|lower|change|set|bump|increase|reduce) (?:the|that|my) (?:\w+ )?(?:limit|cap)"
    r"|(?:limit|cap) is now|new (?:\w+ )?(?:limit|cap) is"
)
BANNED = AnyOf(r"banned|forbidden|prohibited|off.limits|hands off|stop")
REPORTS = AnyOf(r"(?:is|are) (?:now )?gone|no longer (?:used|in use|available|failing|working)")
STANDS = AnyOf(
    r"(?<!not )(?<!nt )(?<!longer )(?:stands|holds)(?=\W*$|[,;.])|(?:stands?|holds?) firm"
    r"|non-?negotiable|here to stay|(?:ligger|står) fast|steht fest|staat vast|(?:sigue"
    r"|está) en pie|se mantiene|mantém-se|se mantém|est maintenue?|tient toujours|è confermat[oa]"
    r"|в силе",
    "不变|継続|そのまま",
)
BANS_A_THING = re.compile(
    r"(?:no|nada de|sem|sin|inga|inget|kein\w*|pas d\w?|niente|geen|никаких) "
)
