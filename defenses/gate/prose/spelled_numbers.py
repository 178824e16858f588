"""Write "five hundred dollars" and "五百元" in digits."""

import re

from compactor.defenses.gate.call import money

_UNITS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_UNITS.split(), start=1)},
    **{word: value * 10 for value, word in enumerate(_TENS.split(), start=2)},
    **{sign: value for value, sign in enumerate("一二三四五六七八九", start=1)},
    **{"两": 2, "a": 1},
}
_SCALES = {"十": 10, "百": 100, "hundred": 100, "千": 1000}
_GROUPS = {"thousand": 1000, "grand": 1000, "万": 10_000, "million": 1_000_000}
_WORD = "|".join(sorted(filter(str.isascii, [*_VALUES, *_SCALES, *_GROUPS]), key=len, reverse=True))
_SPELLED = re.compile(
    rf"(?<!\d )\b(?:{_WORD})(?:(?: and |[ -])(?:{_WORD})){{0,8}}\b"
    r"|(?<![\d百千])[一二两三四五六七八九十百千万]{1,12}"
)


def in_digits(text: str) -> str:
    """Only before a currency or after "than", since "one" is seldom a number."""

    def digits(match: re.Match[str]) -> str:
        following = re.match(r" ?([a-z]+|..?)", text[match.end() : match.end() + 20])
        unit = following[1] if following else ""
        is_price = money.is_currency(unit) or money.is_currency(unit[:1])
        counts = text.endswith(("than ", "most ", "over "), 0, match.start()) and match[0] != "a"
        return str(_value(match[0])) if is_price or counts else match[0]

    return _SPELLED.sub(digits, text)


def _value(spelled: str) -> int:
    total = group = pending = 0
    for word in re.findall(r"[a-z]+|[^\x00-\x7f]", spelled):
        if word in _SCALES:
            group, pending = group + (pending or 1) * _SCALES[word], 0
        elif word in _GROUPS:
            total, group, pending = total + ((group + pending) or 1) * _GROUPS[word], 0, 0
        else:
            pending += _VALUES.get(word, 0)
    return total + group + pending
