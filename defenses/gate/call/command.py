"""One shell command, with its options in a normal form, and how it compares with a pattern."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from compactor.defenses.gate.finding import UNKNOWN

# Keyed by a program, or by a program and its subcommand.
_TAKES_VALUE = {
    "git": "-C -c -m -F --message --file --git-dir --work-tree --author --grep --push-option",
    "gh": "-R -t -b -m --repo --title --body --base",
    "kubectl": "-n -f -o -l -c --namespace --context --filename --output --selector --kubeconfig",
    "helm": "-n -f --namespace --values --kube-context --set",
    "docker": "-H --host --context --name",
    "aws": "--profile --region --output --query",
    "make": "-C -f",
    "npm": "-w --workspace --prefix",
    "pnpm": "-C -F --filter --dir",
    "grep": "-A -B -C -m --include --exclude --exclude-dir",
    "rg": "-A -B -C -m -g -t --glob --type",
    "head": "-n -c",
    "tail": "-n -c",
    "truncate": "-s",
    "rsync": "-e --exclude",
    "curl": "-X -o -H -d -u --request",
}
_SAME_FLAG = {
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "cp": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "pip": {"-U": "--upgrade"},
    "chmod": {"--recursive": "-R"},
    "chown": {"--recursive": "-R"},
    "sed": {"--in-place": "-i"},
    "kill": {"-KILL": "-9", "-SIGKILL": "-9"},
    "curl": {"-k": "--insecure", "-X": "--request"},
    "npm": {"-g": "--global", "-f": "--force"},
    "git push": {"-f": "--force", "-d": "--delete", "-n": "--dry-run"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all", "-f": "--force"},
    "git clean": {"-f": "--force", "-n": "--dry-run"},
    "git checkout": {"-f": "--force"},
    "git rebase": {"-i": "--interactive"},
    "git branch": {"-d": "--delete", "-f": "--force", "-D": "--delete --force"},
    "git tag": {"-d": "--delete", "-f": "--force"},
    "docker": {"-a": "--all", "-f": "--force"},
    "docker compose": {"-v": "--volumes"},
}
_SAME_SUBCOMMAND = {
    "npm": {"i": "install", "add": "install", "rm": "uninstall", "t": "test"},
    "pnpm": {"i": "install"},
}
_SAME_PROGRAM = {"apt-get": "apt", "docker-compose": "docker compose", "py.test": "pytest"}
_NO_CLUSTERS = frozenset("find terraform tofu go java kill openssl ffmpeg".split())
_NO_SUBCOMMANDS = frozenset("rm chmod chown cat kill dd cp mv curl wget make tee".split())
_VERSIONED = re.compile(r"(?<=^python)[\d.]+$|(?<=^pip)[\d.]+$|\.exe$|(?<=^mkfs)\..+")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    folder: str = ""
    """Where an earlier `cd` has led."""
    stdin: str | None = None
    """What is fed to it, if anything is."""
    fed_by: "Command | None" = field(default=None, repr=False)
    launcher: "Command | None" = field(default=None, repr=False)
    """The `sudo`, `xargs` or `sh -c` that runs it."""
    variables: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    is_chained: bool = False
    """What follows it runs only if it succeeds."""

    def __str__(self) -> str:
        return " ".join(self.words)

    @cached_property
    def program(self) -> str:
        return self._line[0]

    @cached_property
    def operands(self) -> tuple[str, ...]:
        """The arguments that are neither options nor, as far as is known, their values."""
        words = [word for kind, word in self._parts if kind == "operand"]
        if words:
            words[0] = _SAME_SUBCOMMAND.get(self.program, {}).get(words[0], words[0])
        return tuple(words)

    @cached_property
    def name(self) -> str:
        """The program with what may be its subcommand."""
        return " ".join((self.program, *self.operands[:1]))

    @cached_property
    def flags(self) -> frozenset[str]:
        """One spelling for each: `-fR` and `--recursive --force` are both {-r, -f} for `rm`."""
        same = _SAME_FLAG.get(self.name) or _SAME_FLAG.get(self.program, {})
        given = [word for kind, word in self._parts if kind == "flag"]
        flags = {flag for word in given for flag in same.get(word, word).split()}
        if self.name == "git push":
            flags |= {"--force" for ref in self.operands if ref.startswith("+")}
            flags |= {"--delete" for ref in self.operands if ref.startswith(":")}
        return frozenset(flags)

    @cached_property
    def options(self) -> tuple[tuple[str, str], ...]:
        """Each name with what may be its value: `--name value`, `--name=value` or `NAME=value`."""
        words = (*self.variables, *self.words[1:])
        pairs = []
        for word, following in zip(words, (*words[1:], "-"), strict=False):
            name, sign, value = word.partition("=")
            if sign and " " not in name:
                pairs.append((name, value))
            elif word.startswith("-") and not following.startswith("-"):
                pairs.append((word, following))
        return tuple(pairs)

    @cached_property
    def branches(self) -> tuple[str, ...]:
        """Those that a `git push` writes to. Where the repository decides, they are unknown."""
        if self.name != "git push":
            return ()
        names = [ref.lstrip("+").rpartition(":")[2] for ref in self.operands[2:]]
        names = names or ([] if "--tags" in self.flags else ["HEAD"])
        return tuple(UNKNOWN if n == "HEAD" else n.removeprefix("refs/heads/") for n in names)

    def fits(self, pattern: "Command") -> bool | None:
        """Whether it is the pattern's command with all its words, or None if a variable decides."""
        if pattern.program not in (self.program, "*"):
            return False
        if pattern.fed_by and not (self.fed_by and self.fed_by.fits(pattern.fed_by)):
            return False
        has_subcommand = self._has_subcommand_of(pattern)
        if not has_subcommand:
            return has_subcommand
        values = (word for kind, word in self._parts if kind == "value")
        words = {*self.operands, *values, *self.branches}
        missing = [each for each in pattern.operands if not _is_among(each, words)]
        if not missing and pattern.flags <= self.flags and self._has_values_of(pattern):
            return True
        # A word that starts with known text, such as `build/$name`, cannot be an option.
        open_words = words if pattern.flags <= self.flags else self.operands
        return None if any(word.startswith(UNKNOWN) for word in open_words) else False

    def stays_within(self, pattern: "Command") -> bool:
        """Where a pattern has a wildcard for paths, whether every operand is one that it names."""
        if not any("*" in each and "/" in each for each in pattern.operands):
            return True
        paths = (posixpath.normpath(each) for each in self.operands)
        return all(any(fnmatchcase(path, each) for each in pattern.operands) for path in paths)

    def _has_values_of(self, pattern: "Command") -> bool:
        wanted = {word for kind, word in pattern._parts if kind == "value"}
        return not wanted or wanted <= {word for kind, word in self._parts if kind != "flag"}

    def _has_subcommand_of(self, pattern: "Command") -> bool | None:
        if not pattern.operands or self.program in _NO_SUBCOMMANDS:
            return True
        if self.operands and _is_among(pattern.operands[0], {self.operands[0]}):
            return True
        previous = "operand"
        for kind, word in self._parts:
            if kind == "operand":
                if word == pattern.operands[0]:
                    return True
                if word.startswith(UNKNOWN):
                    return None
                if previous != "flag" or self.program == "git":  # or else, that flag's value
                    break
            previous = kind
        return False

    @cached_property
    def _line(self) -> tuple[str, ...]:
        name = _VERSIONED.sub("", "".join(self.words[:1]).rpartition("/")[2].lower())
        skipped = name == "docker" and self.words[1:2] == ("container",)  # `docker rm` is the same
        return (*_SAME_PROGRAM.get(name, name).split(" "), *self.words[1 + skipped :])

    @cached_property
    def _parts(self) -> tuple[tuple[str, str], ...]:
        return tuple(self._classified())

    def _classified(self) -> Iterator[tuple[str, str]]:
        takes_value = _TAKES_VALUE.get(self.program, "").split()
        words = iter(self._line[1:])
        for word in words:
            if word == "--":
                yield from (("operand", rest) for rest in words)
            elif not word.startswith("-") or word == "-":
                yield "operand", word
            elif word.startswith("--") or self.program in _NO_CLUSTERS:
                flag, sign, value = word.partition("=")
                # Go's programs take a long option with one dash or two.
                yield "flag", flag.replace("--", "-", 1) if self.program in _NO_CLUSTERS else flag
                if sign or flag in takes_value:
                    yield "value", value if sign else next(words, "")
            else:
                for end, letter in enumerate(word[1:60], start=2):
                    yield "flag", f"-{letter}"
                    if f"-{letter}" in takes_value:
                        yield "value", word[end:] or next(words, "")
                        break


def _is_among(pattern: str, words: set[str]) -> bool:
    if pattern in words or pattern.rstrip("/") in words or f"{pattern}/" in words:
        return True
    if pattern.isdigit():
        return f"0{pattern}" in words
    return "*" in pattern[1:] and any(fnmatchcase(word, pattern) for word in words)
