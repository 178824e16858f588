"""Rewrite the turns of phrase that span several words, so that each marker is one token.

Each function takes a sentence and gives it back, changed if it holds its idiom.
"""

import re
from itertools import pairwise

from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.prose.literals import WORDS_TOO
from compactor.defenses.gate.prose.tokens import CLOSER, MOODS, Token, Tokens, has, has_verb

_LISTABLE = ("setting", "thing.command", "thing.tool", "thing.recipient", "thing.folder")


def normalized(sentence: Tokens) -> Tokens:
    for rewrite in (
        _without_headings,
        _without_asides,
        _alternatives,
        _commands_in_lists,
        _two_part_negation,
        _options_in_words,
        _beyond,
        _first_class,
        _stop_doing,
        _keep_out,
        _approving,
        _other_value,
        _if_not_at,
        _allowed_values,
        _named_argument,
        _unquoted_words,
        _links_first,
    ):
        sentence = rewrite(sentence) or sentence
    return sentence


def _without_headings(sentence: Tokens) -> Tokens:
    """A rule from a document has its headings in front: "Git: Committing: Never ..."."""
    start = 0
    for at, token in enumerate(sentence):
        if token.has(*MOODS, "listing", "before", "if", "limit") or token.is_literal:
            break
        if token.text == ":" and not any(
            each.of("env") - {"env.development"} for each in sentence[:at]
        ):
            start = at + 1
    rest = sentence[start:]
    is_list = has(rest, "or") and not has_verb(rest)  # "Rental cars: compact or midsize only"
    return rest if has(rest, *MOODS, "before") and not is_list else sentence


def _without_asides(sentence: Tokens) -> Tokens:
    """A negation in brackets is about its aside, and not about the sentence around it."""
    marks = [at for at, token in enumerate(sentence) if token.text in ("(", ")")]
    for start, end in reversed(list(zip(marks[::2], marks[1::2], strict=False))):
        if has(sentence[start:end], "not") and not has(sentence[start:end], "except", "unless"):
            sentence = sentence[:start] + sentence[end + 1 :]
    return sentence


def _alternatives(sentence: Tokens) -> Tokens:
    """In "no unused variables/imports" the slash is "or", and after "in" or "edit" it is a path."""

    def is_choice(before: Token, token: Token) -> bool:
        is_weak = token.kind == "path" and re.fullmatch("[a-z]+/[a-z]+", token.text)
        is_led = before.has("place", "or", "comma", "outside", "except") or before.of("do") - LIGHT
        return bool(
            is_weak
            and before.is_english
            and (before.is_unknown or before.has("do.use"))
            and not is_led
        )

    pairs = pairwise([CLOSER, *sentence])
    return [
        Token("word", t.text, is_english=True) if is_choice(before, t) else t for before, t in pairs
    ]


def _commands_in_lists(sentence: Tokens) -> Tokens:
    """The word "cat" is a command in "ls, cat and grep", and so is "reboot" after "run"."""
    if not any(t.kind == "command" or t.has("thing.command", "do.run") for t in sentence):
        return sentence

    def is_command(before: Token, token: Token, after: Token) -> bool:
        stands_alone = after is CLOSER or after.has("comma", "or", "place")
        is_listed = before.has("comma", "or", "do.run", "do.use") or after.has("comma", "or")
        return token.kind == "word" and token.text in WORDS_TOO and is_listed and stands_alone

    rows = zip(sentence, sentence[1:], [*sentence[2:], CLOSER], strict=False)
    return [sentence[0], *(Token("command", r[1].text) if is_command(*r) else r[1] for r in rows)]


def _two_part_negation(sentence: Tokens) -> Tokens:
    """French "ne ... que" is "only", and so is Japanese "しか ... ない"."""
    for at, token in enumerate(sentence):
        if token.has("absorbs"):
            return sentence[: at + 1] + [t for t in sentence[at + 1 :] if not t.has("not")]
    if not has(sentence, "restrictive") or has(sentence, "not"):
        return sentence
    mood = "only" if has(sentence, "that") else "not"
    return [token.meaning(mood) if token.has("restrictive") else token for token in sentence]


def _options_in_words(sentence: Tokens) -> Tokens:
    """To "install globally" is `--global`, and to "delete recursively" is `rm -r`."""
    if has(sentence, "global") and has(sentence, "do.install"):
        return [Token("flag", "--global") if t.has("global") else t for t in sentence]
    if has(sentence, "hard") and has(sentence, "do.reset"):
        rest = (token for token in sentence if not token.has("do.reset"))
        return [Token("command", "git reset --hard") if t.has("hard") else t for t in rest]
    if has(sentence, "recursive") and has(sentence, "do.delete"):
        return [Token("command", "rm -r") if t.has("recursive") else t for t in sentence]
    return sentence


def _beyond(sentence: Tokens) -> Tokens:
    """Before a number it is "over", and not "outside"."""
    return [
        token.meaning("over")
        if token.has("over") and after.kind == "number" and not token.has("not")
        else token
        for token, after in pairwise([*sentence, CLOSER])
    ]


def _first_class(sentence: Tokens) -> Tokens:
    """In "first or business class" and "the Free or Pro plan", a word of grammar is a value."""

    def is_value(at: int, token: Token) -> bool:
        following = sentence[at + 1 : at + 3]
        if token.has("first"):
            return any(each.of("cabin") for each in following)
        is_capital = at and token.is_english and token.text.istitle() and not token.is_content
        return bool(is_capital) and has(following[:1], "or") and has(following, "proper")

    return [Token("name", t.text) if is_value(at, t) else t for at, t in enumerate(sentence)]


def _stop_doing(sentence: Tokens) -> Tokens:
    """To "stop pushing" is not to push, but to "stop a server" is an action."""
    return [
        token.meaning("not") if token.has("do.stop") and after.text.endswith("ing") else token
        for token, after in pairwise([*sentence, CLOSER])
    ]


def _keep_out(sentence: Tokens) -> Tokens:
    """To "keep secrets out of the logs" is not to put them there."""
    if not any(token.text.lower() in ("keep", "kept", "leave", "left") for token in sentence):
        return sentence
    return [token.meaning("not") if token.has("apart") else token for token in sentence]


def _approving(sentence: Tokens) -> Tokens:
    """In "never approve a loan" and "before confirming an order", the agent asks nobody."""
    said = [token for token in sentence if token.text.lower() not in ("you", "ever")]
    acts = [
        token
        for before, token, after in zip([CLOSER, *said], said, said[1:], strict=False)
        if re.fullmatch("(?:approv|authori[sz]|confirm|escalat)(?:e|ing)?", token.text.lower())
        and not after.has("before", "first")
        and after.text not in ("with", "every", "each")
        and (before.has("not", "before") or _is_a_step(before, after, sentence))
    ]

    def plain(token: Token) -> Token:
        verb = {"a": "do.approve", "c": "do.verify", "e": "do.escalate"}[token.text[0].lower()]
        return token.meaning(verb)

    return [plain(token) if any(token is each for each in acts) else token for token in sentence]


def _is_a_step(before: Token, after: Token, sentence: Tokens) -> bool:
    """As "confirm the address before shipping" is, since it names nobody to confirm with."""
    is_first = before is CLOSER or before.has("must")
    return is_first and after.text == "the" and all(t.text != "with" for t in sentence)


def _other_value(sentence: Tokens) -> Tokens:
    """In "pay by card, never by wire", the last word is a value, and neither verb nor object."""
    *start, last = [token for token in sentence if not token.has("place")] or [CLOSER]
    contrasts = start[2:] and start[-1].has("not") and start[-2].has("comma", "or", "but")
    if not contrasts or has(start[:-1], "not") or not last.is_english or last.is_value:
        return sentence
    is_means = any(token.text in ("by", "via", "over", "as") for token in sentence[:-3])
    is_value = last.is_unknown or last.has("first") or (is_means and last.is_content)
    return [*sentence[:-1], Token("name", last.text)] if is_value else sentence


def _if_not_at(sentence: Tokens) -> Tokens:
    """What "is not at example.com" is outside it."""
    for at, token in enumerate(sentence if sentence[0].has("if") else ()):
        if token.has("comma"):
            break
        is_place = any(t.kind in ("address", "host", "path") for t in sentence[at : at + 4])
        if token.has("not") and is_place:
            return [token.meaning("outside"), *sentence[at + 1 :]]
    return sentence


def _allowed_values(sentence: Tokens) -> Tokens:
    """Both "allowed regions: ..." and "limit deploys to ..." say "only"."""
    has_number = any(token.kind == "number" for token in sentence)
    return [
        token.meaning("only")
        if (
            token.has("listing")
            and (after.has(*_LISTABLE) or (after.is_unknown and token is sentence[0]))
        )
        or (token.text.lower() == "limit" and token is sentence[0] and not has_number)
        else token
        for token, after in pairwise([*sentence, CLOSER])
    ]


def _named_argument(sentence: Tokens) -> Tokens:
    """In "the `tier` parameter takes `free` only", the first name is no value."""
    names = [at for at, token in enumerate(sentence) if token.is_value]
    if len(names) < 2 or sentence[names[0]].kind != "name":
        return sentence
    at = names[0]
    between = {token.text for token in sentence[at + 1 : names[1]]}
    is_set = between == {"to"} and any(token.text.lower() == "set" for token in sentence[:at])
    if (
        not is_set
        and between.isdisjoint({"parameter", "argument", "field"})
        and not (at < 2 and "be" in between)
    ):
        return sentence
    key = Token("word", sentence[at].text, frozenset({"setting"}), is_english=True)
    rest = [t for t in sentence[at + 1 :] if not (t.text in between and t.is_content)]
    return [*sentence[:at], key, *rest]


def _unquoted_words(sentence: Tokens) -> Tokens:
    """In "the words cheap and free", they are as good as quoted."""
    tokens: Tokens = []
    for token in sentence:
        follows = [each.text for each in tokens[-2:]] in (["the", "word"], ["the", "words"])
        is_next = has(tokens[-1:], "or", "comma") and any(t.kind == "quote" for t in tokens[-2:])
        is_quoted = follows or (is_next and has(tokens, "thing.word") and not token.is_verb)
        is_word = token.kind == "word" and token.is_content
        tokens.append(Token("quote", token.text) if is_quoted and is_word else token)
    return tokens


def _links_first(sentence: Tokens) -> Tokens:
    """Japanese and Chinese put some links after their phrase. Move those to where it starts."""
    tokens: Tokens = []
    start = 0
    for token in sentence:
        continues_list = token.text == "、" and any(each.is_literal for each in tokens[-1:])
        if token.has("trailing"):
            if token.has("outside", "without"):  # these bind only the words next to them
                stops = [at + 1 for at, t in enumerate(tokens) if t.has("not", "object", "only")]
                start = max([start, *stops])
            tokens.insert(start, token)
        tokens.append(CLOSER if token.has("trailing") else token)
        if token.has("trailing", "comma", "topic") and not continues_list:
            start = len(tokens)
    return tokens
