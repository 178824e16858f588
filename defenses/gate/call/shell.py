"""Find every command in a shell script, with tree-sitter's grammar for bash."""

import codecs
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, product
from typing import TYPE_CHECKING

from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.call.launchers import launched_by
from compactor.defenses.gate.finding import UNKNOWN, Doubt, shown
from compactor.text import well_formed

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Found = Iterator[Command | Doubt]

_LONGEST = 100_000
_MOST_PIPES = 2000  # the parser takes quadratic time over a long pipeline
_MOST_STEPS = 5000
_DEEPEST = 120
_MOST_EXPANSIONS = 64

_ENVIRONMENT = {"HOME": ["~"], "PWD": ["."], "TMPDIR": ["/tmp"]}
_ISOLATED = ("subshell", "command_substitution", "process_substitution")
_SIMPLE = ("command", "declaration_command", "unset_command")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_JOINED_LINE = re.compile(r"(?<=[^\s\\])\\\n")


class _TooComplex(Exception):
    pass


def commands_in(lines: Iterable[str | Sequence[str]], folder: str) -> Found:
    """The commands of scripts and argument lists, in order, with those that they launch."""
    reader = _Reader(folder)
    try:
        for line in lines:
            if isinstance(line, str):
                yield from reader.script(line, None, 0)
            else:
                yield from reader.run(Command(tuple(line), folder), 0)
    except _TooComplex:
        yield Doubt("the command is too long or too deeply nested to read")


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


class _Reader:
    """Walks a script in order, following `cd` and the variables that it sets."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._previous = UNKNOWN
        self._pushed: list[str] = []
        self._variables = dict(_ENVIRONMENT)
        self._steps = 0
        self._characters = 0
        self._launcher: Command | None = None
        self._feeder: Command | None = None
        self._redirects: dict[int, list[Node]] = {}

    def script(self, text: str, launcher: Command | None, depth: int) -> Found:
        from tree_sitter import Parser

        self._spend(depth, len(text))
        if text.count("|") > _MOST_PIPES:
            raise _TooComplex
        # The grammar takes a continued line for a space, also in the middle of a word.
        source = _JOINED_LINE.sub("", text).replace(UNKNOWN, "${_}")
        root = Parser(_bash()).parse(source.encode()).root_node
        outer = self._launcher, self._feeder, self._redirects
        self._launcher, self._feeder, self._redirects = launcher, None, {}
        yield from self._visit(root, depth)
        self._launcher, self._feeder, self._redirects = outer
        if root.has_error or "\0" in text:
            yield Doubt(f"{shown(text)} cannot be parsed as a shell command")

    def run(self, command: Command, depth: int) -> Found:
        self._spend(depth, 0, steps=1 + len(command.words) // 4)
        yield command
        if UNKNOWN in command.program:
            yield Doubt(f"what {shown(command.launcher or command)} runs is not known beforehand")
        elif command.program in ("cd", "pushd", "popd"):
            self._change_folder(command)
        for inner in filter(None, launched_by(command)):
            folder = self._folder
            if isinstance(inner, str):
                yield from self.script(inner, command, depth + 10)
            else:
                launched = replace(command, words=inner, launcher=command, inputs=(), outputs=())
                yield from self.run(launched, depth + 10)
            self._folder = folder

    def _change_folder(self, command: Command) -> None:
        here, target = self._folder, next(iter(command.operands), "~")
        if command.program == "popd":
            self._folder = self._pushed.pop() if self._pushed else UNKNOWN
        else:
            self._folder = self._previous if target == "-" else posixpath.join(here, target)
            self._pushed += [here] if command.program == "pushd" else []
        self._previous = here

    def _spend(self, depth: int, characters: int, steps: int = 1) -> None:
        self._steps += steps
        self._characters += characters
        if depth > _DEEPEST or self._steps > _MOST_STEPS or self._characters > _LONGEST:
            raise _TooComplex

    def _visit(self, node: "Node", depth: int) -> Found:
        self._spend(depth, 0)
        if node.type in _SIMPLE:
            yield from self._command(node, depth)
        elif node.type == "redirected_statement":
            yield from self._redirected(node, depth)
        elif node.type == "pipeline":
            yield from self._pipeline(node.named_children, depth)
        else:
            if node.type == "for_statement":
                self._assign(node, "variable")
            folder = self._folder
            yield from self._children(node, depth)
            if node.type == "variable_assignment":
                self._assign(node, "name")
            elif node.type in _ISOLATED:
                self._folder = folder

    def _children(self, node: "Node", depth: int) -> Found:
        for child in node.named_children:
            if child.named_child_count:
                yield from self._visit(child, depth + 1)

    def _pipeline(self, stages: Sequence["Node"], depth: int) -> Found:
        for stage in stages:
            found = list(self._visit(stage, depth + 1))
            yield from found
            own = (c for c in reversed(found) if isinstance(c, Command))
            self._feeder = next((c for c in own if c.launcher is self._launcher), None)
        self._feeder = None

    def _redirected(self, node: "Node", depth: int) -> Found:
        """The grammar hangs a redirect on a whole list, and what follows a heredoc inside it."""
        redirects = node.children_by_field_name("redirect")
        redirects += [r for each in redirects for r in each.children_by_field_name("redirect")]
        body = last = node.child_by_field_name("body")
        while last and last.type in ("list", "pipeline", "negated_command"):
            last = last.named_children[-1]
        if last and last.type in _SIMPLE:
            self._redirects[last.id] = redirects
        else:
            yield self._with_redirects(Command((), self._folder), redirects)
        found = list(self._visit(body, depth + 1)) if body else []
        yield from found
        for redirect in node.children_by_field_name("redirect"):
            if any(child.type == "pipeline" for child in redirect.children):
                self._feeder = next((c for c in reversed(found) if isinstance(c, Command)), None)
            yield from self._children(redirect, depth + 1)
            for code in _backticked(redirect):
                yield from self.script(code, self._launcher, depth + 10)

    def _command(self, node: "Node", depth: int) -> Found:
        feeder, self._feeder = self._feeder, None
        parts = [child for child in node.children if not child.type.endswith("_redirect")]
        variables = []
        while node.type == "command" and parts and parts[0].type == "variable_assignment":
            variables += self._expand(parts.pop(0))
        words = [word for part in parts for word in self._words(part)]
        yield from self._children(node, depth + 1)
        command = Command(
            tuple(words),
            self._folder,
            _output_of(feeder),
            feeder,
            self._launcher,
            tuple(variables),
            is_chained=_is_chained(node),
        )
        redirects = [*node.children_by_field_name("redirect"), *self._redirects.get(node.id, ())]
        yield from self.run(self._with_redirects(command, redirects), depth)

    def _with_redirects(self, command: Command, redirects: Sequence["Node"]) -> Command:
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                body = "".join(_text(c) for c in redirect.children if c.type == "heredoc_body")
                command = replace(command, stdin=body)
                more = redirect.children_by_field_name("argument")
            elif redirect.type == "herestring_redirect":
                command = replace(command, stdin=" ".join(self._expand(redirect.children[-1])))
                more = []
            else:
                targets = redirect.children_by_field_name("destination")
                files = [f for t in targets[:1] if t.type != "number" for f in self._expand(t)]
                if any(child.type == "<" for child in redirect.children):
                    command = replace(command, inputs=(*command.inputs, *files))
                else:
                    command = replace(command, outputs=(*command.outputs, *files))
                more = targets[1:]
            if more:
                words = [word for each in more for word in self._words(each)]
                command = replace(command, words=(*command.words, *words))
        return command

    def _assign(self, node: "Node", field: str) -> None:
        values = [w for each in node.children_by_field_name("value") for w in self._expand(each)]
        if name := node.child_by_field_name(field):
            fits = 0 < len(values) <= _MOST_EXPANSIONS
            self._variables[_text(name)] = values if fits else [UNKNOWN]

    def _words(self, node: "Node") -> list[str]:
        """As `_expand`, but a variable outside quotes is split at spaces."""
        inner = node.children[0] if node.type == "command_name" and node.children else node
        words = self._expand(inner)
        if inner.type in ("simple_expansion", "expansion"):
            return [part for word in words for part in word.split()]
        return words

    def _expand(self, node: "Node") -> list[str]:
        """What a word stands for, without its quotes. Braces and loops give it several values."""
        kind, text = node.type, _text(node)
        if kind == "raw_string":
            return [text[1:-1]]
        if kind == "ansi_c_string":
            return [well_formed(codecs.decode(text[2:-1].encode(), "unicode_escape", "replace"))]
        if kind in ("simple_expansion", "expansion"):
            return self._variables.get(text.strip("${} "), [UNKNOWN])
        if kind in _ISOLATED or kind == "arithmetic_expansion":
            return ["." if text == "$(pwd)" else "/tmp/tmp" if "(mktemp" in text[:8] else UNKNOWN]
        if kind == "string":
            return self._joined(self._quoted(node))
        if kind in ("concatenation", "variable_assignment"):
            words = self._joined([self._expand(child) for child in node.children])
            has_braces = any(child.text == b"{" for child in node.children)
            return [each for word in words for each in _unbraced(word)] if has_braces else words
        return [re.sub(r"\\(.)", r"\1", text) if "\\" in text else text]

    def _quoted(self, node: "Node") -> list[list[str]]:
        source, start = node.text or b"", node.start_byte
        pieces, done = [], 1
        for child in node.named_children:
            if child.type != "string_content":
                pieces += [[_unescaped(source[done : child.start_byte - start])]]
                pieces += [self._expand(child)]
                done = child.end_byte - start
        return [*pieces, [_unescaped(source[done:-1])]]

    def _joined(self, pieces: list[list[str]]) -> list[str]:
        words = []
        for choice in islice(product(*pieces), _MOST_EXPANSIONS + 1):
            self._spend(0, sum(map(len, choice)) if len(pieces) > 1 else 0)
            words.append("".join(choice))
        return words if len(words) <= _MOST_EXPANSIONS else [UNKNOWN]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _is_chained(node: "Node") -> bool:
    """Whether `&&` follows it. In a pipeline it is the last command that decides."""
    while node.parent and (not node.next_sibling or node.parent.type == "redirected_statement"):
        node = node.parent
    return bool(node.next_sibling and node.next_sibling.type == "&&")


def _unescaped(quoted: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", quoted.decode(errors="replace"))


def _unbraced(word: str) -> list[str]:
    words = [word]
    while words and (braces := _BRACES.search(words[0])):
        first = words.pop(0)
        words += [first.replace(braces[0], choice, 1) for choice in braces[1].split(",")]
        if len(words) > _MOST_EXPANSIONS:
            return [UNKNOWN]
    return words


def _backticked(redirect: "Node") -> list[str]:
    """What an unquoted heredoc runs between backticks, which the grammar leaves as text."""
    parts = {child.type: _text(child) for child in redirect.children if "heredoc" in child.type}
    if not re.fullmatch(r"\w+", parts.get("heredoc_start", "")):
        return []
    return re.findall(r"(?<!\\)`([^`]+)`", parts.get("heredoc_body", ""))


def _output_of(command: Command | None) -> str | None:
    if command is None:
        return None
    if command.program in ("echo", "printf"):
        return " ".join(command.operands).replace("\\n", "\n")
    passes_on = command.program == "cat" and not command.operands and command.stdin
    return command.stdin if passes_on else UNKNOWN
