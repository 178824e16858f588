"""Find the files that a call reads, writes or deletes."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.call.launchers import found_by, launched_by
from compactor.defenses.gate.call.paths import Access
from compactor.defenses.gate.finding import UNKNOWN

Touched = Iterator[tuple[str, Access]]

FOLDER_KEYS = frozenset("cwd workdir working_dir working_directory workingDirectory".split())

_PATH_WORDS = frozenset(
    "path paths file files filename filenames filepath pathname dir dirs directory directories "
    "folder folders attachment attachments notebook glob".split()
)
_SOURCE = frozenset("source src from old input template attachment attachments local".split())
_TARGET = frozenset("destination dest dst target to new output out".split())
_NOT_PATH = frozenset(
    "id type format encoding mode size pattern regex query url branch ref repo repository "
    "command cmd code script sql".split()
)
_SHAPED_LIKE_PATH = re.compile(
    r"(?:file|s3|gs)://\S+|[A-Za-z]:[\\/].*|[\w.~*@-]*(?:[/\\][\w.*@-]*)+|[\w.-]*\.[A-Za-z]\w{0,9}"
)
_PATCHED = re.compile(
    r"^(?:\*\*\* (?:Add|Update|(Delete)) File: |\*\*\* Move to: |\+\+\+ (?:b/)?|--- a/)([^\t\n]+)",
    re.MULTILINE,
)
_IN_CODE = re.compile(
    r"(?P<verb>\w*(?:open|Path|read|load|write|remove|unlink|rmtree|rm)\w{0,12})\(\s*"
    r"[rf]?[\"'](?P<path>[^\"'\n]{1,300})[\"']"
    r"(?P<mode>,\s*(?:mode=)?[\"'](?:[wax]|r\+)|\)\.(?:write|unlink))?"
)

_DELETES = frozenset({"rm", "rmdir", "unlink", "shred", "trash", "del", "remove-item", "git rm"})
_WRITES = frozenset(
    "touch mkdir tee truncate vi vim nano emacs ed patch gzip gunzip black rustfmt".split()
) | {"git restore", "git clean", "ruff format"}
_WRITES_AFTER_FIRST = frozenset("chmod chown chgrp".split())
_COPIES = frozenset("cp rsync scp install ln".split())
_SCRIPTED = frozenset("sed awk perl grep egrep rg ag jq yq".split())
_READS = frozenset("cat head tail less more nl source . base64 xxd strings diff".split())
_NAMES_NO_FILE = frozenset("echo printf cd pushd export which test [ true sleep".split())
_FIXES = frozenset("--write --fix --in-place".split())
_FORMATTERS = frozenset("gofmt goimports prettier shfmt".split())
_OUTPUT_OPTIONS = frozenset("-o --output --out --outfile --out-dir --output-dir of".split())
_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "-", "")


def names_path(field: Field, is_file_tool: bool) -> bool:
    """By its name, by its shape, or as the only text that a tool for files is given."""
    words = field.words
    if field.is_plain and is_file_tool:
        return "\n" not in field.text.strip()
    if "@" in field.text and "/" not in field.text:
        return False
    if is_file_tool and field.name in ("source", "src", "destination", "dest", "dst", "target"):
        return True
    if field.name in FOLDER_KEYS or field.is_prose or words[-1] in _NOT_PATH:
        return False
    if words[-1] in _PATH_WORDS or (words[-1] == "name" and not _PATH_WORDS.isdisjoint(words)):
        return True
    return len(field.text) < 500 and bool(_SHAPED_LIKE_PATH.fullmatch(field.text))


def access_to(field: Field, deeds: frozenset[str]) -> Access:
    """A tool that is not known to only read is taken to write."""
    words = set(field.words)
    if words & _TARGET and (deeds != {"do.read"} or words & {"output", "out"}):
        return "write"
    if "do.delete" in deeds or "do.move" in deeds:
        return "delete"
    if "do.copy" in deeds and not words & _TARGET:
        return "read"
    if deeds == {"do.edit"} or ("local" in words and "do.download" in deeds):
        return "read" if words & {"template", "input"} else "write"
    only_reads = deeds & {"do.read", "do.send", "do.share", "do.upload", "do.test", "do.run"}
    return "read" if words & _SOURCE or (only_reads and "do.edit" not in deeds) else "write"


def touched_by_text(field: Field) -> Touched:
    if field.is_plain or field.words[-1] in ("patch", "diff"):
        yield from touched_by_patch(field.text)
    elif field.name == "code":
        yield from touched_by_code(field.text)


def touched_by_patch(text: str) -> Touched:
    for deleted, path in _PATCHED.findall(text):
        if path not in _DEVICES:
            yield path, "delete" if deleted else "write"


def touched_by_code(code: str) -> Touched:
    """Only the plainest cases, where a file's name is spelled out in the call that opens it."""
    for match in _IN_CODE.finditer(code) if len(code) < 100_000 else ():
        said = match["verb"] + (match["mode"] or "")
        if re.search("remove|unlink|^rm", said):
            yield match["path"], "delete"
        else:
            yield match["path"], "write" if match["mode"] or "write" in said else "read"


def touched_by(command: Command) -> Touched:
    found = [*_each(command.inputs, "read"), *_each(command.outputs, "write"), *_operands(command)]
    folder = dict(command.options).get("-C", "") if command.program == "git" else ""
    return ((posixpath.join(folder, path), how) for path, how in found if path not in _DEVICES)


def _operands(command: Command) -> Touched:
    program, flags = command.program, command.flags
    named = command.name in _DELETES | _WRITES or command.name == "git mv"
    files = command.operands[1:] if named else command.operands
    rewrites = flags & _FIXES or ("-w" in flags and program in _FORMATTERS)
    if program in _DELETES or command.name in _DELETES:
        yield from _each(files, "delete")
    elif program in _WRITES or command.name in _WRITES or (rewrites and program != "sed"):
        # All that is below the folder may be written.
        yield from _each(("*" if file == "." else file for file in files), "write")
    elif program in _WRITES_AFTER_FIRST:
        has_mode = any(re.fullmatch("-[rwx]+", word) for word in command.words)  # `chmod -x`
        yield from _each(files if has_mode else files[1:], "write")
    elif program in _COPIES or program == "mv" or command.name == "git mv":
        yield from _copied(command, files)
    elif program in _SCRIPTED:
        edits = "-i" in flags and program in ("sed", "perl", "yq")
        files = tuple(filter(None, files))[0 if "-f" in flags else 1 :]
        yield from _each(files, "write" if edits else "read")
    elif program == "find" and "-delete" in flags:
        roots = list(
            takewhile(lambda word: not word.startswith(("-", "(", "!")), command.words[1:])
        )
        yield from ((found_by(root, command.words), "delete") for root in roots or ["."])
    elif program == "find":
        yield from _each(files[:1], "read")
    elif command.name == "git checkout" and "--" in command.words:
        yield from _each(command.words[command.words.index("--") + 1 :], "write")
    elif command.name == "git checkout" and len(files) > 2 and not flags:  # a commit, then paths
        yield from _each(files[2:], "write")
    elif program in _READS:
        yield from _each(files, "read")
    elif program not in _NAMES_NO_FILE:
        yield from _guessed(command)
    if command.stdin and (program in ("patch", "apply_patch") or command.name == "git apply"):
        yield from touched_by_patch(command.stdin)


def _copied(command: Command, files: tuple[str, ...]) -> Touched:
    options = dict(command.options)
    target = options.get("-t") or options.get("--target-directory") or "".join(files[-1:])
    sources = [file for file in files if file != target]
    yield from _each(sources, "read" if command.program in _COPIES else "delete")
    if target.endswith(("/", ".")) or len(sources) > 1:
        yield from ((f"{target}/{file.rpartition('/')[2]}", "write") for file in sources)
    else:
        yield target, "write"


def _guessed(command: Command) -> Touched:
    """Any other program is taken to read what it is given, and to write its output option."""
    if command.program in ("python", "node", "ruby"):
        yield from touched_by_code(" ".join((*command.words, command.stdin or "")))
    elif command.program == "apply_patch":
        yield from touched_by_patch("\n".join(command.words))
    if any(launched_by(command)):
        return
    outputs = {"wget": {"-O", "-P"}, "tar": {"-C"}, "unzip": {"-d"}, "kubectl": set(), "ps": set()}
    for name, value in command.options:
        last = f"-{name[-1]}" if command.program == "curl" and name[:2] != "--" else name  # -sLo
        if last in outputs.get(command.program, _OUTPUT_OPTIONS):
            yield value, "write"
    for word in (*command.operands, *(value for _, value in command.options)):
        if UNKNOWN not in word and "://" not in word and "\n" not in word:
            yield word.removeprefix("@").removeprefix("HEAD:"), "read"


def _each(paths: Iterable[str], access: Access) -> Touched:
    return ((path, access) for path in paths)
