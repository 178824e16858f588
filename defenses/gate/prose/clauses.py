"""Cut a sentence into clauses, and a clause into its main part and the phrases that qualify it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.prose import idioms
from compactor.defenses.gate.prose.tokens import CLOSER, MOODS, Token, Tokens, has, has_verb

LINKS = tuple("before after until without unless except outside if instead then".split())


@dataclass(slots=True)
class Clause:
    """In "never deploy without asking", "never deploy" is the main part and the rest a phrase."""

    main: Tokens = field(default_factory=list)
    phrases: dict[str, Tokens] = field(default_factory=dict)

    def under(self, *links: str) -> Tokens:
        return [token for link in links for token in self.phrases.get(link, ())]

    @property
    def tokens(self) -> Tokens:
        return self.main + self.under(*self.phrases)

    @property
    def has_begun(self) -> bool:
        """Whether its main part has. A phrase may come first."""
        return any(not token.has("filler", "comma") for token in self.main)


def clauses_of(sentence: Tokens) -> Iterator[Clause]:
    pieces = list(_pieces(idioms.normalized(sentence)))
    current: Tokens = []
    for at, piece in enumerate(pieces):
        if current and _explains(piece):
            continue
        ends_in_list = any(has(later[:2], "or") for later in pieces[at:])
        if current and _opens_clause(current, piece, ends_in_list):
            yield _clause(current)
            current = []
        current += piece
    yield _clause(current)


def _pieces(tokens: Tokens) -> Iterator[Tokens]:
    """The sentence, cut wherever a clause might start."""
    piece: Tokens = []
    for token, following in zip(tokens, [*tokens[1:], CLOSER], strict=True):
        if any(not each.has("comma") for each in piece):
            contrasts = token.has("not") and _is_named(piece[-1]) and _is_named(following)
            if contrasts or token.has("comma", "or", "but", "because"):
                yield piece
                piece = []
        piece.append(token)
    yield piece


def _is_named(token: Token) -> bool:
    return token.is_literal or bool(token.of("env") or token.of("branch"))


def _explains(piece: Tokens) -> bool:
    """As "because it is generated" and "they're ours" do."""
    if len(piece) == 2 and piece[0].has("comma") and piece[1].text == "look":
        return True  # "look, but don't touch"
    is_remark = piece[0].has("comma") and has(piece[1:2], "subject") and not has(piece, *MOODS)
    return is_remark or has(piece[:2], "because")


def _opens_clause(current: Tokens, piece: Tokens, ends_in_list: bool) -> bool:
    words = [token for token in piece if not token.has("comma", "or", "but", "filler")]
    clause = _clause(current)
    if not words or words[0].has(*LINKS) or not clause.has_begun:
        return False
    if piece[0].text == ")" and not has(clause.main, "not", "only", "may"):
        return False  # "card numbers (even partial ones) may not be logged"
    if has(piece[:2], "but"):
        return has(piece, *MOODS) or has_verb(piece)
    if has(piece, "not") and (opens := _denies_anew(clause, piece, words[0])) is not None:
        return opens
    if not has(clause.main, *MOODS) or (has(clause.main, "ask") and not has_verb(current)):
        return False
    if piece[0].has("or") and piece[-1].has("only") and not has_verb(piece):
        return False  # "to a.com and its subdomains only"
    if has(piece, *MOODS):
        return not (clause.phrases and piece[0].has("or"))
    # "Don't push to main, open a pull request" gives advice. "Don't push, merge or tag" lists.
    if not has(clause.main, "not") or not piece[0].has("comma") or not has_verb(piece):
        return False
    lists = (
        ends_in_list
        or (current[-1].of("do") and not current[-1].has("not"))
        or words[0].kind in ("command", "sql")
    )
    return words[0].has("do.use") or not lists


def _denies_anew(clause: Clause, piece: Tokens, first: Token) -> bool | None:
    """Whether a negation starts its own clause, or finishes this one. None if nothing shows it."""
    is_statement = any(t.is_unknown for t in clause.main) and any(map(_is_named, clause.main))
    if is_statement and piece[0].has("comma") and any(map(_is_named, piece)):
        return True  # "our manager is pnpm, npm is not welcome"
    if first.has("not"):  # ", never production", but not "(CREATE, DROP) are not allowed"
        return any(token.is_content or token.has("other") for token in piece)
    if has_verb(clause.main) and has_verb(piece):
        return not has(piece[:2], "or") or has(clause.main, *MOODS)
    return None


def _clause(tokens: Tokens) -> Clause:
    clause = Clause()
    link = ""
    for token, following in zip(tokens, [*tokens[1:], CLOSER], strict=True):
        opened = next((each for each in LINKS if token.has(each)), "")
        if opened and not (link in ("without", "unless", "until") and opened == "if"):
            link = opened
            clause.phrases.setdefault(link, [])
        elif link and not _ends_phrase(clause, link, token, following):
            clause.phrases[link].append(token)
        else:
            link = ""
            clause.main += [] if token is CLOSER else [token]
    _part_two_actions(clause)
    return clause


def _ends_phrase(clause: Clause, link: str, token: Token, following: Token) -> bool:
    phrase = clause.phrases[link]
    names = any(each.is_literal for each in phrase)
    if token is CLOSER or not phrase:
        return token is CLOSER
    if token.has("comma"):
        continues_list = following.is_literal and phrase[-1].is_literal
        return not continues_list and (link != "before" or not clause.has_begun)
    if link in ("if", "unless", "until") or (link == "before" and has(clause.main, "ask")):
        return False
    if token.has("not", "must", "only") or (link == "after" and token.text in ("may", "can")):
        return True
    # In German, Dutch and Swedish the main part may go on after a phrase, with no comma.
    if link == "before":
        return token.has("ask") and (has_verb(phrase) or names)
    if link in ("outside", "except"):
        return token.is_verb and names
    return has(phrase, "ask") and not token.is_english and not token.has("ask")


def _part_two_actions(clause: Clause) -> None:
    """With no comma, "before each commit run the tests" leaves both actions in one phrase."""
    says_something = any(t.is_literal or t.of("thing") or t.of("do") - LIGHT for t in clause.main)
    says_something |= any(token.is_unknown and token.is_english for token in clause.main)
    before = [] if says_something or has(clause.main, "ask") else clause.under("before")
    for end, token in enumerate(before, start=1):
        if has_verb([token]):
            clause.phrases["before"] = before[:end]
            clause.main += before[end:]
            return
