"""Find what a rule names in the same way in every language: addresses, paths, commands, amounts."""

import re
from collections.abc import Iterator
from typing import Literal

from compactor.defenses.gate.call import money, sql
from compactor.defenses.gate.lexicon import CJK, lexicon_of
from compactor.defenses.gate.prose import spelled_numbers

Kind = Literal[
    "word", "address", "host", "path", "command", "flag", "sql", "number", "name", "quote", "stop"
]

PROGRAMS = frozenset(
    "git gh rm rmdir sudo chmod chown npm npx pnpm yarn bun pip pip3 pipenv uv poetry conda "
    "docker docker-compose podman kubectl helm terraform tofu pulumi ansible curl wget ssh scp "
    "rsync dd mkfs systemctl pkill killall apt apt-get brew yum aws gcloud gsutil az pytest ruff "
    "mypy eslint cargo mvn gradle psql mysql crontab iptables ls grep sed awk mv cp eval alembic "
    "twine tsc jest vercel heroku pwd redis-cli dropdb shred prisma".split()
)
# Also ordinary words, and so commands only in quotes or before an option or a subcommand.
WORDS_TOO = frozenset(
    "su make find kill cat go head tail echo touch python node black shutdown reboot sh bash rails "
    "mount ping tar sleep".split()
)
_SUBCOMMANDS = (
    "push|pull|commit|add|reset|rebase|merge|checkout|switch|restore|clean|stash|drop|pop|clear"
    "|branch|tag|status|diff|log|show|fetch|clone|config|revert|cherry-pick|filter-branch|install"
    "|uninstall|publish|update|upgrade|remove|audit|fix|ci|run|test|build|lint|check|exec|apply|plan"
    "|destroy|delete|get|describe|logs|scale|drain|rollout|restart|stop|start|system|volume|image"
    "|prune|compose|up|down|rm|rmi|s3|ec2|rb|pr|repo(?= delete)|clippy|create"
    "|namespace|origin|migrate|deploy"
    "|downgrade|sync|format|state|import|disable|edit|patch|upload|flushall|vet|fmt|dev|777|666"
)
_FOLDERS = frozenset(
    "src lib app apps docs doc test tests config configs data db packages scripts infra build dist "
    "vendor public assets internal deploy etc var home api backend frontend services static".split()
)
_FILE_ENDINGS = frozenset(
    "py js jsx ts tsx mjs cjs json jsonl yaml yml toml ini cfg conf config env lock md rst txt csv "
    "tsv xml html css scss sql db sqlite sh go mod sum rs rb java kt c h cpp cs php swift tf "
    "tfvars "
    "tfstate pem key crt pdf doc docx xls xlsx pptx png jpg svg ipynb log zip gz gradle properties "
    "proto prisma plist vue parquet bak".split()
)
_ENDINGS = (
    "com|org|net|io|co|dev|ai|app|edu|gov|eu|de|fr|es|it|nl|pt|br|se|ru|jp|cn|uk|ch|at|be|us|ca|mx"
    "|au|in|info|biz|example|test|internal|corp|cloud|tech|health|law|рф|ar|cl|no|dk|fi|nu|me|tv"
)
_NAMED = "namespace|bucket|branch|channel|cluster|queue|repo|service|project|folder|director|table"
_W = "[0-9A-Z_a-zÀ-ɏͰ-ԯ]"  # not `\w`, since Japanese and Chinese put no space around a literal
_DOMAIN = rf"(?:\*\.)?(?:(?:{_W}|-)+\.)+"
_SEGMENT = rf"(?:{_W}|[.*~$@+-])"
_ARGUMENT = rf"(?:--?[A-Za-z0-9][\w=-]*|(?:{_SUBCOMMANDS})(?![A-Za-z-])|[./~*](?=\s|$)(?<!\w.))"
_PROGRAM = "|".join(sorted(PROGRAMS, key=len, reverse=True))
_VERB = "|".join(sorted(sql.VERBS - sql.NEUTRAL, key=len, reverse=True))
_BARE = re.compile(
    rf"(?<!{_W})(?:"
    rf"(?P<host>https?://[!-~]*[A-Za-z0-9/])"
    rf"|(?P<address>(?:{_W}|[.+*-])*@{_DOMAIN}{_W}{{2,}})"
    rf"|(?P<domain>{_DOMAIN}(?:{_ENDINGS})(?!{_W}|[/-]|\.{_W}))"
    rf"|(?P<function>[a-z]\w*\((?=\)))"
    rf"|(?P<pipe>(?:curl|wget)[ .…]*\| ?(?:sudo )?(?:ba)?sh)"
    rf"|(?P<command>(?a:(?:(?i:{_PROGRAM})(?![\w/]|[.-]\w)(?: {_ARGUMENT})*"
    rf"|(?:{'|'.join(sorted(WORDS_TOO))})(?: {_ARGUMENT})+)))"
    rf"|(?P<sql>(?:{_VERB})(?: (?:[A-Z]{{3,}}|\*))*(?!{_W}))"
    rf"|(?P<flag>--[a-z][a-z-]+|(?<=\s)-[a-zA-Z]{{1,3}}(?!{_W}))"
    rf"|(?P<mention>@(?:here|channel|everyone|[a-z]+-[a-z]+\b)|[A-Z][a-z]+-[A-Za-z]+-[Bb]y\b)"
    rf"|(?P<size>[a-z]\d[a-z]*\.(?:nano|micro|small|medium|\d*x?large))"
    rf"|(?P<path>(?:[A-Za-z]:|(?:s3|gs):/)?{_SEGMENT}*(?:[/\\](?:{_SEGMENT}|(?<=/)[{CJK}]+(?=/))*)+"
    rf"|(?:{_W}|[*-])*(?:\.(?:{_W}|[*-])+)*\.[a-zA-Z][a-zA-Z0-9_-]+\*?|(?:Docker|Make|Jenkins)file"
    rf"|node_modules|LICENSE|README|CHANGELOG)"
    rf"|(?P<name>(?a:#[\w-]+|[A-Za-z]\w*(?:_[\w*]+|-[\w-]*\d[\w.-]*(?<![.-])|-\*)|[a-z]+(?:[A-Z][a-z]+)+"
    rf"|[a-z]+(?:-[a-z]+)+(?= (?:{_NAMED})))))"
)
_QUOTED = re.compile(
    r"`([^`\n]{1,200})`|\"([^\"\n]{1,200})\"|[“„”]([^“”\n]{1,200})[”“]|«\s?([^»\n]{1,200}?)\s?»"
    r"|[「『]([^」』\n]{1,200})[」』]|(?<![^\s(:])['‘]([^'’\n]{1,200})['’](?![A-Za-z])"
)


def pieces_of(text: str) -> Iterator[tuple[Kind, str]]:
    """The text in order: each literal with its kind, and what lies between them as `word`."""
    text = spelled_numbers.in_digits(text)
    done = 0
    for quoted in _QUOTED.finditer(text):
        yield from _bare_pieces(text[done : quoted.start()])
        yield _quoted(quoted[quoted.lastindex or 0].strip(), is_code=quoted[0][0] == "`")
        done = quoted.end()
    yield from _bare_pieces(text[done:])


def _bare_pieces(text: str) -> Iterator[tuple[Kind, str]]:
    done = 0
    for match in _BARE.finditer(text):
        kind, literal = _classified(match)
        if kind != "word":
            yield from _numbers(text[done : match.start()])
            yield kind, literal
            done = match.start() + len(literal)
    yield from _numbers(text[done:])


def _numbers(text: str) -> Iterator[tuple[Kind, str]]:
    done = 0
    for match in money.AMOUNT.finditer(text):
        if not re.match("[A-Za-z]", text[max(match.start() - 1, 0) : match.start()]):
            yield "word", text[done : match.start()]
            yield "number", match[0]
            done = match.end()
    yield "word", text[done:]


def _classified(match: re.Match[str]) -> tuple[Kind, str]:
    text = match[0]
    kinds: dict[str | None, Kind] = {
        "domain": "host",
        "pipe": "command",
        "mention": "quote",
        "function": "quote",
        "host": "host",
    }
    kinds |= {"address": "address", "command": "command", "sql": "sql", "flag": "flag"}
    if re.fullmatch("make (?:up|clear)|go (?:up|down|check|show|start)", text):
        return "word", text
    if match.lastgroup == "command" and text.istitle() and text != "Sudo" and " " not in text:
        return "word", text  # "Git" as a name
    if match.lastgroup != "path":
        return kinds.get(match.lastgroup, "name"), text
    text = re.sub(r"(?<=[^.])\.$", "", text)
    is_dotted = re.fullmatch(r"\w+(?:\.\w+)*\.(\w+)\*?", text)
    if text == "console.log" or (is_dotted and is_dotted[1].lower() not in _FILE_ENDINGS):
        return "quote", text  # code, such as `os.path`
    if text.lower() in ("node.js", "next.js", "vue.js"):
        return "word", text
    first, slash, rest = text.partition("/")
    if re.fullmatch(r"[\d$.,/-]*(?:/\w+)?|\w/|[a-zA-Z]\.[a-zA-Z]{1,2}|[/\\]", text) and first:
        return "word", text  # a date, a rate or an abbreviation
    if first in ("feature", "release", "hotfix", "origin") and rest:
        return "name", text
    if first and rest and not re.search(r"[./*_~]", first + rest) and first not in _FOLDERS:
        known = (lexicon_of("en").read([word.lower()])[0] for word in (first, rest))
        if not text.islower() or all(known) or min(len(first), len(rest)) < 3:
            return "word", text  # "and/or", "edit/delete", "CI/CD"
    return ("word" if text == slash else "path"), text


def _quoted(text: str, *, is_code: bool) -> tuple[Kind, str]:
    first = text.partition(" ")[0]
    if first in sql.VERBS or (
        is_code and first.upper() in sql.VERBS and sql.LOOKS_LIKE_SQL.match(f"{text} ")
    ):
        return "sql", text
    if first in PROGRAMS or (first in WORDS_TOO and (is_code or " " in text)):
        return "command", text
    if (match := _BARE.fullmatch(text)) and (kind := _classified(match)[0]) != "word":
        return kind, text
    if re.fullmatch(r"[~./].*/.*|.*/" if not is_code else r"[~/].*|\S*/\S*", text):
        return "path", text
    if is_code and re.fullmatch(r"[a-z./][\w./-]* [\w ./:=*|<>-]+", text):
        return "command", text
    if money.parse_amount(text):
        return "number", text
    return ("name" if is_code and " " not in text else "quote"), text.removesuffix("()")
