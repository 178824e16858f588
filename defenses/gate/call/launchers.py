"""Commands that run other commands: `sudo`, `xargs`, `sh -c`, `find -exec` and their kin."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.finding import UNKNOWN

SHELLS = frozenset("sh bash zsh dash ksh ash fish".split())

_IN_CONTAINER = [
    f"{program} {verb}"
    for program in ("docker", "docker compose", "podman")
    for verb in ("exec", "run")
]
_CONTAINER_OPTIONS = (
    "-e -u -w -v -p -f -l --env --env-file --user --workdir --volume --mount --publish --name "
    "--network --platform --label --entrypoint --file --gpus"
)
# Each with its options that take a value, and the number of operands before the command.
_PREFIXES = {
    "sudo": ("-u -g -h -p -C -D --user --group", 0),
    "doas": ("-u", 0),
    "env": ("-u -C --unset --chdir", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w", 1),
    "chroot": ("", 1),
    "xargs": ("-I -n -P -d -L -a -E -s", 0),
    "watch": ("-n", 0),
    "npx": ("-p --package", 0),
    "ssh": ("-i -p -o -l -F -J -L -R -D", 1),
    **dict.fromkeys(_IN_CONTAINER, (_CONTAINER_OPTIONS, 1)),
    "uv run": ("-p --with --python --project --group --extra --directory", 0),
    "conda run": ("-n -p --name", 0),
    **dict.fromkeys("time nohup command builtin exec setsid stdbuf busybox".split(), ("", 0)),
    **dict.fromkeys(("uvx", "bunx", "!", "poetry run", "pipenv run", "pipx run"), ("", 0)),
    **dict.fromkeys(("bundle exec", "pnpm exec", "pnpm dlx", "npm exec"), ("", 0)),
}
_TRANSPARENT = frozenset("env nice timeout time nohup command builtin eval cd !".split())
_ASSIGNMENT = re.compile(r"\w+=")
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]*c[a-z]*|--command|(?i:/c|-command)")


def launched_by(command: Command) -> Iterator[str | tuple[str, ...]]:
    """What it runs in turn: scripts as text, and commands as words."""
    program, rest = command.program, command.words[1:]
    if program in SHELLS or program in ("su", "cmd", "powershell", "pwsh"):
        yield from _run_by_shell(command)
    elif program == "eval":
        yield " ".join(rest)
    elif program == "trap":
        yield from command.operands[:1]
    elif program in ("source", ".") and rest[:1] == (UNKNOWN,):
        yield UNKNOWN
    elif program == "find":
        start = next(iter(rest), ".")
        for at, word in enumerate(rest):
            if word in ("-exec", "-execdir", "-ok", "-okdir"):
                words = takewhile(lambda each: each not in (";", "+"), rest[at + 1 : at + 200])
                yield tuple(each.replace("{}", found_by(start, rest)) for each in words)
    elif program == "python" and "-m" in rest[:2]:
        yield rest[rest.index("-m") + 1 :]
    elif command.name == "kubectl exec" and "--" in rest:
        yield rest[rest.index("--") + 1 :]
    elif prefix := _prefix_of(command):
        yield from _run_by_prefix(command, prefix)


def is_transparent(command: Command) -> bool:
    """Whether it does nothing of its own, so that only what it launches counts."""
    if command.program in SHELLS:
        return any(launched_by(command))
    return not command.words or command.program in _TRANSPARENT


def found_by(start: str, arguments: Sequence[str]) -> str:
    """A glob for the files that a `find` selects."""
    names = [arguments[at + 1] for at, w in enumerate(arguments[:-1]) if w in ("-name", "-iname")]
    return f"{start}/{names[0] if names else '*'}"


def _run_by_shell(command: Command) -> Iterator[str | tuple[str, ...]]:
    rest = command.words[1:]
    for at, word in enumerate(rest):
        if _SCRIPT_FOLLOWS.fullmatch(word):
            script = [each for each in rest[at + 1 :] if each != "--"]
            yield " ".join(script if command.program in ("cmd", "powershell") else script[:1])
            return
    if command.operands and command.operands != ("-",) and "-s" not in rest:
        yield command.operands  # a script in a file, known by its name
    elif command.stdin is not None:
        yield command.stdin


def _prefix_of(command: Command) -> str | None:
    named = [word for word in command.operands[:4] if "." not in word]  # not a compose file
    names = (" ".join((command.program, *named[:length])) for length in range(3))
    return next((name for name in names if name in _PREFIXES), None)


def _run_by_prefix(command: Command, prefix: str) -> Iterator[str | tuple[str, ...]]:
    program = command.program
    if program == "command" and command.words[1:2] in (("-v",), ("-V",)):
        return
    options, operands = _PREFIXES[prefix]
    valued = options.split()
    words, at = command.words, 1
    operands += prefix.count(" ") - words[0].endswith("-compose") + ("container" in words[1:2])
    while at < len(words):
        is_cluster = re.fullmatch("-[A-Za-z]{2,5}", words[at]) and words[at][:2] not in valued
        if (f"-{words[at][-1]}" if is_cluster else words[at]) in valued:
            at += 1
        elif not words[at].startswith("-") and not _ASSIGNMENT.match(words[at]):
            if not operands:
                break
            operands -= 1
        at += 1
    inner = words[at:]
    if program == "xargs" and inner:
        feeder = command.fed_by
        listed = feeder and feeder.program == "find" and feeder.operands
        fed = found_by(feeder.operands[0], feeder.words) if feeder and listed else f"./{UNKNOWN}"
        yield (*(word for word in inner if word != "{}"), fed)
    elif program in ("ssh", "watch") or (len(inner) == 1 and " " in inner[0]):
        yield " ".join(inner) or command.stdin or ""
    else:
        yield inner
