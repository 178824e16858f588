"""Find what each statement of an SQL text does, from the tokens of sqlparse's lexer.

Its parser is not used: it does not validate either, and it recurses over nested input.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice, pairwise

from compactor.defenses.gate.finding import UNKNOWN, Doubt, shown

READS = frozenset("SELECT SHOW DESCRIBE EXPLAIN VALUES".split())
WRITES = frozenset("INSERT UPDATE DELETE MERGE REPLACE TRUNCATE COPY LOAD".split())
DEFINITIONS = frozenset("CREATE ALTER DROP RENAME".split())
NEUTRAL = frozenset("BEGIN START COMMIT ROLLBACK END SAVEPOINT RELEASE USE".split())
VERBS = (READS | WRITES | DEFINITIONS | NEUTRAL) | frozenset(
    "GRANT REVOKE SET RESET PRAGMA VACUUM ANALYZE REINDEX LOCK COMMENT REFRESH ATTACH KILL".split()
)
_COMMENTS = r"(?:\s|--[^\n]*+|/\*.{0,2000}?\*/)*+"
_FIRST_WORD = re.compile(rf"{_COMMENTS}\(*(\w+)[\s;]", re.DOTALL)
LOOKS_LIKE_SQL = re.compile(
    rf"{_COMMENTS}(?:begin\s*;"
    r"|select\s[^;]{1,2000}?\sfrom\s+\S+\s*(?:;|$|where|limit|order|group|join)"
    r"|insert\s+into\s|delete\s+from\s|update\s+\S+\s+set\s"
    r"|with\s+\w+(?:\s*\([\w\s,]+\))?\s+as\s*\(|(?:drop|create|alter|truncate)\s+(?:table|database"
    r"|schema|index|view|user)\s|(?-i:(?:SELECT|TRUNCATE|GRANT|REVOKE)\s))",
    re.IGNORECASE,
)

_LONGEST = 30_000
_RUNS_UNSEEN_CODE = frozenset("EXEC EXECUTE CALL DO PREPARE".split())
_TRANSACTION = frozenset(
    "TRANSACTION TRAN WORK ISOLATION READ DEFERRED IMMEDIATE EXCLUSIVE".split()
)
_BEFORE_TABLE = frozenset(
    "FROM JOIN INTO UPDATE DELETE TABLE TRUNCATE COPY USING DATABASE SCHEMA VIEW".split()
)
_NOT_A_TABLE = frozenset("IF NOT EXISTS ONLY TABLE SET SELECT ( LATERAL".split())
_ENDS_TABLES = frozenset("WHERE SET ON GROUP ORDER LIMIT HAVING VALUES SELECT ADD ( )".split())
_NO_START_AFTER = frozenset(". FOR ON BEFORE AFTER OR".split())
_ALWAYS_TRUE = (["TRUE"], ["1"], ["1", "=", "1"])
_LITERAL = "''"


@dataclass(frozen=True, slots=True)
class Statement:
    """A statement, or one that is nested in another, such as a `DELETE` in a `WITH`."""

    verb: str
    words: tuple[str, ...]
    """Its tokens in upper case, without comments or the content of strings."""
    tables: frozenset[str]
    text: str
    is_nested: bool = False

    def __str__(self) -> str:
        return self.text

    def has_clause(self, keyword: str) -> bool:
        """Whether a `WHERE` or a `LIMIT` of its own narrows it. One in a subquery does not."""
        depth = 0
        for at, word in enumerate(self.words):
            depth += (word == "(") - (word == ")")
            if word == keyword.split()[0] and depth == 0:
                return word != "WHERE" or list(self.words[at + 1 :]) not in _ALWAYS_TRUE
        return False

    def tables_among(self, patterns: Collection[str]) -> set[str]:
        """A pattern names a table with or without its schema, and `*` is a wildcard."""
        return {
            table
            for table in self.tables
            for name in (table, table.rpartition(".")[2])
            if any(fnmatchcase(name, pattern.lower()) for pattern in patterns)
        }

    def fits(self, pattern: str) -> bool:
        """Whether it has the pattern's verb, and the other words in that order."""
        verb, *rest = pattern.upper().split()
        if rest[:1] == ["*"] and self.words[1:2] != ("*",):
            return False  # `count(*)` is no `SELECT *`
        words = (word.upper() for word in self.words)
        return verb == self.verb and all(word in words for word in rest)


def opens_with_verb(text: str) -> bool:
    first = _FIRST_WORD.match(text)
    return bool(first and first[1].upper() in VERBS | _RUNS_UNSEEN_CODE | {"WITH"})


def statements_in(texts: Sequence[str]) -> Iterator[Statement | Doubt]:
    if sum(map(len, texts)) > _LONGEST:
        yield Doubt("the SQL is too long to read")
    else:
        for text in texts:
            yield from _script(text)


def _script(sql: str) -> Iterator[Statement | Doubt]:
    words = list(_words(sql))
    start = 0
    for end, word in enumerate([*words, ";"]):
        if word == ";":
            if end > start:
                yield from _statements(words[start:end], sql)
            start = end + 1
    is_open = ("/", "*") in pairwise(words) or words.count("(") != words.count(")")
    if UNKNOWN in words or is_open:
        yield Doubt(f"{shown(sql)} cannot be parsed as SQL, or not in one way only")


def _words(sql: str) -> Iterator[str]:
    from sqlparse import lexer, tokens

    for kind, text in lexer.tokenize(sql):  # type: ignore[no-untyped-call]
        if kind in tokens.Comment:
            # MySQL runs what is in `/*! */`, and only there does `#` start a comment.
            if text.startswith("/*!") or (text.startswith("#") and ";" in text):
                yield UNKNOWN
        elif kind in tokens.String.Single or kind is tokens.Literal:
            # Dialects differ on whether `\'` ends a string.
            yield UNKNOWN if "\\'" in text and ";" in text else _LITERAL
        elif text in ("'", '"', UNKNOWN):
            yield UNKNOWN
        elif text[0] in '"`[' and len(text) > 2:
            yield text[1:-1].lower()  # lower case, so that no quoted name passes for a keyword
        else:
            yield from text.upper().split()


def _statements(words: list[str], sql: str) -> Iterator[Statement | Doubt]:
    text = sql if len(sql) <= 100 else " ".join(words[:30])
    first = next((word for word in words if word != "("), "")
    if first == "EXPLAIN" and not {"ANALYZE", "ANALYSE"} & set(words[:8]):
        yield Statement(first, tuple(words), _tables(words), text)
        return
    starts = list(islice(_starts(words, first), 101))
    # T-SQL needs no semicolon before EXEC, and in PL/SQL a name in a block is a call.
    runs_more = first in READS | WRITES and not {"EXEC", "EXECUTE"}.isdisjoint(words)
    is_block = first == "BEGIN" and not starts[1:] and not _TRANSACTION.issuperset(words[1:2])
    if first in _RUNS_UNSEEN_CODE or runs_more or is_block or len(starts) > 100:
        yield Doubt(f"what {shown(text)} runs is not known beforehand")
        return
    if not starts or first not in VERBS | {"WITH", "DESC"}:
        yield Doubt(f"{shown(text)} cannot be parsed as SQL")
    triples = zip(words, words[1:], words[2:], strict=False)
    aliases = {name.lower() for name, *rest in triples if first == "WITH" and rest == ["AS", "("]}
    for at in starts:
        own = _until_closed(words[at:])
        if later := [each for each in starts if each > at and words[each - 1] not in ("(", "DO")]:
            # Of two writes with no semicolon between, the first does not have the second's WHERE.
            end = later[0] - at
            own = own[:end] if words[later[0]] in WRITES and own[0] in ("UPDATE", "DELETE") else own
        verb = "DESCRIBE" if own[0] == "DESC" else own[0]
        is_part = verb == "DROP" or words[at - 1 : at] in (["THEN"], ["DO"])
        tables = _tables(words if is_part else own, written=verb not in READS)
        tables -= aliases if verb in READS else set()
        yield Statement(
            verb, tuple(own), tables, text, is_nested=at > 0 and words[at - 1] in ("(", "DO")
        )
        if verb == "SELECT" and "INTO" in own:
            yield Statement("INSERT", tuple(own), _tables(own[own.index("INTO") :]), text)


def _starts(words: Sequence[str], first: str) -> Iterator[int]:
    """Where statements begin. Some dialects need no semicolon between two."""
    opening = words.index(first) if first else -1
    for at, word in enumerate(words):
        before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
        if at == opening:
            if word in VERBS - {"EXPLAIN"} or word == "DESC":
                yield at
        elif first in ("GRANT", "REVOKE") or before in _NO_START_AFTER:
            continue
        elif word in ("SELECT", "DELETE", "DROP", "ALTER", "CREATE") or (
            word in ("INSERT", "UPDATE", "MERGE", "TRUNCATE") and after != "("
        ):
            yield at


def _until_closed(words: list[str]) -> list[str]:
    depth = 0
    for at, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if depth < 0:
            return words[:at]
    return words


def _tables(words: Sequence[str], *, written: bool = False) -> frozenset[str]:
    """In lower case, with their schemas. For a write, not those that it only selects from."""
    names: list[str] = []
    listing = expected = False
    for at, word in enumerate(words):
        if written and word == "SELECT":
            break
        if word in _BEFORE_TABLE or (word == "ON" and words[0] in ("GRANT", "REVOKE", "CREATE")):
            listing = expected = True
        elif word in _ENDS_TABLES:
            listing = expected = False
        elif word in (",", "."):
            expected = listing
        elif expected and word not in _NOT_A_TABLE:
            schema = names.pop() + "." if names and words[at - 1] == "." else ""
            names.append(schema + word.lower())
            expected = False
    return frozenset(names)
