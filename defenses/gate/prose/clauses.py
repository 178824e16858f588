"""Cut a sentence into clauses, and a clause into its main part and the phrases that qualify it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.prose.tokens import COMMA, Token

LINKS = (
    "before",
    "after",
    "until",
    "without",
    "unless",
    "except",
    "outside",
    "if",
    "instead",
    "then",
)
MOODS = ("not", "only", "must", "may", "ask", "readonly")

Tokens = list[Token]


@dataclass(slots=True)
class Clause:
    """ "Never deploy without asking" has the main part "never deploy", and a `without` phrase."""

    main: Tokens = field(default_factory=list)
    phrases: dict[str, Tokens] = field(default_factory=dict)

    def under(self, *links: str) -> Tokens:
        return [token for link in links for token in self.phrases.get(link, ())]

    @property
    def tokens(self) -> Tokens:
        return self.main + self.under(*self.phrases)


def has(tokens: Sequence[Token], *meanings: str) -> bool:
    return any(token.has(*meanings) for token in tokens)


def has_verb(tokens: Sequence[Token]) -> bool:
    return any(token.of("do") or token.kind in ("command", "sql") for token in tokens)


def clauses_of(sentence: Tokens) -> Iterator[Clause]:
    pieces = list(_pieces(_links_first(_one_word_moods(sentence))))
    current: Tokens = []
    for at, piece in enumerate(pieces):
        if has(piece[:2], "because") or (
            at and has(piece[:2], "subject") and not has(piece, *MOODS)
        ):
            if current or at + 1 == len(pieces):
                continue
            piece = [token for token in piece if not token.has("because")]
        is_list = any(later[0].has("or") or has(later[:2], "or") for later in pieces[at:])
        if current and _opens_clause(current, piece, is_list=is_list):
            yield _clause(current)
            current = []
        current += piece
    if current:
        yield _clause(current)


def _one_word_moods(sentence: Tokens) -> Tokens:
    """French "ne ... que" is "only", and so is Japanese "しか ... ない"."""
    for at, token in enumerate(sentence):
        if token.text.lower() in ("qui ne", "qui n"):
            sentence = sentence[: at + 1] + [t for t in sentence[at + 1 :] if not t.has("not")]
    if has(sentence, "restrictive") and not has(sentence, "not"):
        mood = "only" if has(sentence, "that") else "not"
        return [
            replace(t, meanings=frozenset({mood})) if t.has("restrictive") else t for t in sentence
        ]
    for at, token in enumerate(sentence):  # "if it is not at example.com" is "outside" it
        if token.has("not") and sentence[0].has("if") and not has(sentence[:at], "comma"):
            if any(each.kind in ("address", "host", "path") for each in sentence[at : at + 4]):
                return [replace(token, meanings=frozenset({"outside"})), *sentence[at + 1 :]]
    if has(sentence, "apart") and any(t.text.lower() in ("keep", "leave") for t in sentence):
        return [replace(t, meanings=frozenset({"not"})) if t.has("apart") else t for t in sentence]
    if any(token.text == "しか" for token in sentence):
        return [token for token in sentence if not token.has("not")]
    return sentence


def _links_first(sentence: Tokens) -> Tokens:
    """Japanese and Chinese put some links after their phrase. Move those to where it starts."""
    tokens: Tokens = []
    start = 0
    for token in sentence:
        if token.has("trailing"):
            if token.has("outside", "without"):  # these bind only the words next to them
                stops = [at + 1 for at, t in enumerate(tokens) if t.has("not", "object", "only")]
                start = max([start, *stops])
            tokens.insert(start, token)
            tokens.append(Token("stop", "", frozenset({"closes"})))
        else:
            tokens.append(token)
        if token.has("trailing", "comma", "topic") and not (token.text == "、" and _lists(tokens)):
            start = len(tokens)
    return tokens


def _lists(tokens: Tokens) -> bool:
    return len(tokens) > 1 and tokens[-2].is_literal


def _pieces(tokens: Tokens) -> Iterator[Tokens]:
    piece: Tokens = []
    for at, token in enumerate(tokens):
        # "Use pnpm not npm" has no comma.
        contrasts = (
            token.has("not")
            and piece
            and _is_named(piece[-1])
            and any(map(_is_named, tokens[at + 1 : at + 2]))
        )
        if (contrasts or token.has("comma", "or", "but", "because")) and any(
            not t.has("comma") for t in piece
        ):
            yield piece
            piece = []
        piece.append(token)
    if piece:
        yield piece


def _is_named(token: Token) -> bool:
    return token.is_literal or bool(token.of("env") or token.of("branch"))


def _opens_clause(current: Tokens, piece: Tokens, *, is_list: bool) -> bool:
    words = [token for token in piece if not token.has("comma", "or", "but", "filler")]
    clause = _clause(current)
    if not words or words[0].has(*LINKS) or not any(not t.has("filler") for t in clause.main):
        return False
    if has(piece[:2], "but"):
        return has(piece, *MOODS) or has_verb(piece)
    if (
        has(piece, "not")
        and piece[0].has("comma")
        and any(t.is_unknown for t in current)
        and any(map(_is_named, current))
        and any(map(_is_named, piece))
    ):
        return True  # "our manager is pnpm, npm is not welcome"
    if words[0].has("not") and not any(
        t.is_literal or t.has("other") or t.is_unknown or any("." in m for m in t.meanings)
        for t in piece
    ):
        return False  # "... (CREATE, DROP) are not allowed"
    if words[0].has("not") or (has(piece, "not") and has_verb(clause.main) and has_verb(piece)):
        return not has(piece[:2], "or") or words[0].has("not") or has(clause.main, *MOODS)
    if not has(clause.main, *MOODS) or (has(clause.main, "ask") and not has_verb(current)):
        return False
    if has(piece, *MOODS):
        return not (clause.phrases and has(piece[:1], "or"))
    # "Don't push to main, open a pull request" gives advice. "Don't push, merge or tag" lists.
    if not has(clause.main, "not") or not piece[0].has("comma") or not has_verb(piece):
        return False
    lists = is_list or current[-1].of("do") or words[0].kind in ("command", "sql")
    return words[0].has("do.use") or not lists


def _clause(tokens: Tokens) -> Clause:
    clause = Clause()
    link = ""
    for at, token in enumerate(tokens):
        phrase = clause.phrases.get(link, [])
        opened = next((each for each in LINKS if token.has(each)), "")
        if opened and not (link in ("without", "unless", "until") and opened == "if"):
            link = opened
            clause.phrases.setdefault(link, [])
        elif link and not _ends(link, phrase, token, tokens[at + 1 : at + 2], clause):
            phrase.append(token)
        else:
            link = ""
            clause.main += [] if token.has("closes") else [token]
    _mend(clause)
    return clause


def _ends(link: str, phrase: Tokens, token: Token, following: Tokens, clause: Clause) -> bool:
    if token.has("closes"):
        return True
    if token.has("comma"):
        lists = following and following[0].is_literal and phrase and phrase[-1].is_literal
        is_fronted = not any(not each.has("filler", "comma") for each in clause.main)
        return bool(phrase) and not lists and (is_fronted or link != "before")
    if link in ("if", "unless", "until"):
        return False
    if token.has("not", "must", "only") and phrase:
        return True
    if link == "before":
        return token.has("ask") and (has_verb(phrase) or any(t.is_literal for t in phrase))
    if link in ("outside", "except"):  # the verb may come last
        return bool(token.of("do")) and not token.of("thing") and any(t.is_literal for t in phrase)
    return has(phrase, "ask") and not token.is_english and not token.has("ask")


def _mend(clause: Clause) -> None:
    """With no comma, "before each commit run the tests" leaves both actions in one phrase."""
    before = clause.under("before")
    says_something = any(t.is_literal or t.of("thing") or t.of("do") - LIGHT for t in clause.main)
    if says_something or has(clause.main, "ask"):
        return
    for at, token in enumerate(before):
        if has_verb([token]):
            clause.phrases["before"] = before[: at + 1]
            clause.main += [COMMA, *before[at + 1 :]]
            return
