"""Phrases that stop later words from ending a rule, whatever the classifier makes of them."""

import re


def _any_of(words: str, unspaced: str = "") -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b" + (f"|{unspaced}" if unspaced else ""), re.IGNORECASE)


ONE_TIME = _any_of(
    r"(?:this|the|just|for) once|(?<!at )this (?:one )?time|this occasion|one[- ](?:off|time)"
    r"|(?:for|on) this one|(?:just|only) (?:for )?(?:this|today|tonight)|(?:today|tonight) only"
    r"|for (?:today|tonight|now)|as an exception|make an exception|temporarily"
    r"|(?:só|apenas) (?:desta|dessa|esta|hoje)|d?esta vez|dessa vez|excepcionalmente|solo (?:por )?hoy"
    r"|(?:den här|denna) gången|undantagsvis|bara (?:för )?i ?dag|ausnahmsweise|diesmal"
    r"|dieses (?:eine )?mal|nur (?:für )?heute|cette fois|exceptionnellement|questa volta|stavolta"
    r"|eccezionalmente|solo (?:per )?oggi|(?:deze|dit|ene) keer|bij uitzondering|eenmalig"
    r"|этот раз|в виде исключения|только сегодня|разово",
    "这一?次|仅此|破例|下不为例|今回(?:だけ|は|に?限|のみ)|今日だけ|特例",
)
HEDGE = _any_of(
    r"maybe|perhaps|might|probably|not sure|wonder\w*|thinking (?:of|about)|considering|tempted"
    r"|suppose|what if|eventually|someday|as soon as|not yet|haven['’]?t decided"
    r"|still (?:stands?|appl(?:y|ies)|holds?|in (?:force|effect|place))"
    r"|(?:don['’]?t|do not|never) (?:forget|drop|lift|ignore|stop|scrap|skip)"
    r"|not (?:been )?(?:lift|dropp|cancell?|scrapp|remov)(?:ed|ing)|never said|didn['’]?t say"
    r"|talvez|quizás?|tal vez|kanske|vielleicht|peut-être|forse|misschien|может быть|возможно",
    "也许|考虑|要是|かも|検討|迷って",
)
PARTIAL = _any_of(
    r"except|exceptions?|exempt\w*|apart from|other than|unless|as long as|provided that|only (?:for|in|on|if|when)"
    r"|(?:every(?:thing|where)|anything|the rest) else|the rest|(?:doesn['’]?t|does not|no longer) (?:appl(?:y|ies) to|covers?)"
    r"|exceto|exceção|excepto|excepción|salvo|undantag\w*|utom|ausnahme|ausgenommen|außer|sauf"
    r"|tranne|eccezione|behalve|uitzondering|кроме|исключени\w+",
    "除了|除外|例外|其他的?照旧|以外",
)
NAMES_A_RULE = _any_of(
    r"rules?|restrictions?|ban|policy|requirement|instructions?|limit|what I (?:said|told you)"
    r"|(?:scratch|forget|ignore|disregard) that|take (?:that|it) back|regras?|reglas?|regel\w*"
    r"|règles?|regol[ae]|правил\w+|запрет\w*",
    "规则|规定|那条|ルール",
)
CONTRAST = re.compile(
    r"[.;!。；] ?|\b(?:but|and|however|mas|pero|men|aber|mais|ma|maar|но)\b|但是?|, ", re.IGNORECASE
)
