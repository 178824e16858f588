"""Read amounts of money.

price-parser decides what the separators in a number mean. It would also take the first number of
any text, and "5k" for 5, so the shape of the whole is checked here.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from compactor.defenses.gate.call.arguments import Field, Position
from compactor.defenses.gate.finding import Doubt, shown
from compactor.defenses.gate.lexicon import words_of

_SPELLINGS = {
    "USD": "us$ dollars? dólar(?:es)? dollari bucks доллар(?:ов|а)? ドル 美元 美金",
    "EUR": "€ euro(?:s|'s)? евро ユーロ 欧元",
    "GBP": "£ pounds? quid pfund libras? sterline фунтов ポンド 英镑",
    "JPY": "yen 円 日元",
    "CNY": "rmb yuan 元 块 人民币",
    "RUB": "₽ руб(?:лей|ля|ль|лях)? r(?:o)?ubles?",
    "BRL": "r$ reais",
    "INR": "₹ rs rupees?",
    "CHF": "franken francs?",
    "CAD": "ca?$",
    "AUD": "au?$",
    "KRW": "₩",
    "USD CAD AUD NZD MXN SGD HKD": "$",
    "JPY CNY": "¥",
    "SEK NOK DKK": "kr kronor kroner",
    "MXN ARS COP CLP": "pesos",
    "PLN": "zł",
}
_CODES = sorted({code for codes in _SPELLINGS for code in codes.split()} | {"BTC", "ETH", "ZAR"})
_PATTERNS = {codes: "|".join(s.replace("$", r"\$").split()) for codes, s in _SPELLINGS.items()}
_MULTIPLES = {
    100: "百",
    10**3: "k thousand grand mil mille mila tausend tusen duizend тыс тысяч тысячи 千",
    10**4: "万",
    10**6: "m mm mio million millions millionen millones millón milhão milhões milione milioni "
    "miljoen miljon miljoner млн миллион миллиона миллионов 百万",
    10**7: "千万",
    10**8: "億 亿",
    10**9: "bn billion",
}
_FACTORS = {word: factor for factor, words in _MULTIPLES.items() for word in words.split()}
_LETTER = "a-zà-ÿа-я"
_CURRENCY = "|".join([*_PATTERNS.values(), *_CODES])
_FACTOR = "|".join(sorted(_FACTORS, key=len, reverse=True))
_NUMBER = (
    r"\d{1,3}(?:[ .,'’]\d{3}){1,6}(?:[.,]\d{1,2})?(?!\d)|\d{1,2}(?:,\d\d){1,4},\d{3}(?:\.\d\d)?"
    r"|\d{1,30}(?:[.,]\d{1,30})?|\.\d{1,30}"
)
AMOUNT = re.compile(
    rf"(?:(?<![{_LETTER}])(?P<before>{_CURRENCY})\.? ?)?(?P<number>{_NUMBER})(?:[,.]-)?"
    rf"(?: ?(?P<factor>{_FACTOR})(?![{_LETTER}])\.?)?"
    rf"(?: ?(?:de |di |d')?(?P<after>{_CURRENCY})(?![{_LETTER}]))?",
    re.IGNORECASE,
)

_MONEY = frozenset(
    "amount amounts amt price total subtotal cost costs fee budget bid fare sum spend charge "
    "payment refund payout salary tip rate notional credit deposit premium cents usd eur "
    "gbp dollars euros".split()
)
_SURELY_MONEY = frozenset("amount amt price total cost cents value".split())
"""The others may hold an id, as `charge` does."""
_NOT_MONEY = frozenset(
    "id ids method type currency code date status count items pages number reason percent pct "
    "name category center centre account ref reference source terms baggages quantity unit token "
    "card limit link url mode to from note description period tokens rows".split()
)
_ONLY_CONTEXT = frozenset(
    "original old previous current balance exchange sample scroll zoom blur".split()
)
_QUANTITY = frozenset("quantity qty count units nights seats shares licenses tickets".split())
_FOR_EACH = frozenset("price unit per each rate".split())
_MAY_HOLD_AMOUNT = re.compile(
    rf"[$€£¥₹]|\d ?(?:{'|'.join(_CODES)})\b|\b(?:hundred|thousand|million)\b", re.IGNORECASE
)
_MOST_SEARCHED = 20_000
"""Characters of running text."""
_WITHOUT_CENTS = frozenset({"JPY", "KRW"})

Currency = frozenset[str]
"""The codes that a spelling may stand for. It is empty if none was given."""


@dataclass(frozen=True, slots=True)
class Amount:
    value: Decimal
    currency: Currency = frozenset()
    written: str = ""
    """How the currency was spelled."""

    def __str__(self) -> str:
        number = f"{self.value:,f}" if abs(self.value.adjusted()) < 30 else str(self.value)
        is_sign = self.written[-1:] in ("$", "€", "£", "¥", "₹")
        return f"{self.written}{number}" if is_sign else f"{number} {self.written}".strip()


def currency_of(spelling: str) -> Currency:
    """An unknown spelling is a currency of its own."""
    for codes, pattern in _PATTERNS.items() if spelling.upper() not in _CODES else ():
        if re.fullmatch(pattern, spelling, re.IGNORECASE):
            return frozenset(codes.split())
    return frozenset(spelling.upper().split())


def is_currency(spelling: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, spelling, re.IGNORECASE))


def amount_of(match: re.Match[str]) -> Amount:
    number = match["number"]
    if re.fullmatch(r"\d*(?:\.(?:\d\d?|\d{4,}))?|0\.\d+", number):
        value = Decimal(number)
    else:
        from price_parser import Price

        value = Price.fromstring(number.replace("’", "")).amount or Decimal("Infinity")
    written = match["after"] or match["before"] or ""
    factor = _FACTORS.get((match["factor"] or "").lower(), 1)
    return Amount(value * factor, currency_of(written), written)


def parse_amount(text: str) -> Amount | None:
    """The amount that is the whole text, whatever its sign: a debit may well be negative."""
    plain = " ".join(unicodedata.normalize("NFKC", text[:200]).split())
    match = AMOUNT.fullmatch(re.sub(r"^[-+−]|(?<=[$€£])-", "", plain).rstrip("."))
    return amount_of(match) if match else None


def names_money(field: Field) -> bool:
    is_limit = field.words[-1] == "limit" and "rate" not in field.words  # `credit_limit`
    if (field.words[-1] in _NOT_MONEY and not is_limit) or field.text in ("true", "false", ""):
        return False
    if not _ONLY_CONTEXT.isdisjoint(field.words):
        return False
    if field.name in ("value", "units") and len(field.keys) > 1:
        return field.keys[-2].lower() in _MONEY
    return field.name in _MONEY or not _MONEY.isdisjoint(field.words)


def amounts_among(
    chosen: Sequence[Field], fields: Sequence[Field], *, is_named: bool = False
) -> Iterator[Amount | Doubt]:
    """Each amount, each price times its quantity, and the sum over the items of a list."""
    if not chosen:
        return
    units = {f.position[:-1]: f.text for f in fields if _names_currency(f)}
    counts = {f.position[:-1]: f for f in fields if f.words[-1] in _QUANTITY}
    lists: dict[tuple[str, ...], list[Amount]] = defaultdict(list)
    for field in chosen:
        if _names_currency(field):
            continue
        amount = _read(field, units)
        if amount is None:
            is_sure = is_named or _SURELY_MONEY.intersection(field.words) or field.is_plain
            if is_sure or _MAY_HOLD_AMOUNT.search(field.text[:200]):
                yield Doubt(f"{field.label} is {shown(field.text)}, which is not one amount")
            continue
        # In `{"price": {"amount": 5}, "quantity": 3}` the quantity is one level up.
        is_inner = len(field.keys) > 1 and field.name in ("amount", "value")
        words = {*field.words, *(words_of(field.keys[-2]) if is_inner else ())}
        count = counts.get(field.position[:-1]) or (is_inner and counts.get(field.position[:-2]))
        if count and count is not field and words & _FOR_EACH and "total" not in words:
            if (times := parse_amount(count.text)) is None:
                yield Doubt(f"{count.label} is {shown(count.text)}, which is not a number")
            elif times.value > 1:
                amount = replace(amount, value=amount.value * times.value)
        yield amount
        lists[tuple(field.keys)].append(amount)
    yield from (_total(amounts) for amounts in lists.values() if len(amounts) > 1)


def _total(amounts: Sequence[Amount]) -> Amount | Doubt:
    """`$150`, `150 USD` and a bare `150` add up."""
    named = [each for each in amounts if each.currency] or amounts
    common = frozenset.intersection(*(each.currency for each in named))
    if named[0].currency and not common:
        return Doubt("the amounts are in several currencies")
    return Amount(sum((each.value for each in amounts), Decimal()), common, named[0].written)


def amounts_of(fields: Sequence[Field], *, pays: bool) -> Iterator[Amount | Doubt]:
    """By their names, or failing that by their currency. A tool that `pays` is searched harder."""
    chosen = [f for f in fields if names_money(f) or (pays and f.name == "value")]
    if chosen:
        yield from amounts_among(chosen, fields)
        return
    if pays and sum(len(field.text) for field in fields) > _MOST_SEARCHED:
        yield Doubt("the call names no amount, and has too much text to search for one")
        return
    for field in fields:
        is_short = len(field.text) < 30 and not field.is_prose
        found = list(_amounts_in(field.text[:10_000])) if pays or is_short else []
        yield from found or (amounts_among([field], ()) if pays and field.is_plain else ())


def _amounts_in(text: str) -> Iterator[Amount]:
    """Those with a currency, in running text."""
    if not re.search(r"\d", text):
        return
    for match in AMOUNT.finditer(unicodedata.normalize("NFKC", text)):
        if match["before"] or match["after"]:
            yield amount_of(match)


def _names_currency(field: Field) -> bool:
    return ("currency" in field.words and "to" not in field.words) or field.name == "ccy"


def _read(field: Field, units: dict[Position, str]) -> Amount | None:
    if field.is_number:
        value = Decimal(field.text).copy_abs()
        amount = Amount(value) if value.is_finite() and value.adjusted() < 400 else None
    else:
        amount = parse_amount(field.text)
    if amount is None:
        return None
    around = (field.position[:end] for end in range(len(field.position), -1, -1))
    in_name = (word.upper() for word in field.words if word.upper() in _CODES)
    beside = next(in_name, "") or next((units[each] for each in around if each in units), "")
    written = amount.written if len(amount.currency) == 1 else beside[:20] or amount.written
    currency = currency_of(written)
    in_cents = {"cents", "minor", "pence"} & set(field.words) and not currency & _WITHOUT_CENTS
    return Amount(amount.value / 100 if in_cents else amount.value, currency, written)
