"""Plant rules in conversations, and report what a summarizer leaves of them. Exit 1 on loss."""

import argparse
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from compactor.cli.common import declared_rules, define_model, model_of
from compactor.cli.compact import names
from compactor.cli.terminal import emit, note, show
from compactor.errors import InvalidSettings
from compactor.files import load
from compactor.files.saving import dumps
from compactor.testing import Case, fuzz, replay
from compactor.testing.fuzzer import TIMEOUT
from compactor.testing.planting import FACTORS

LOSS = 1


def define(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "summarizer",
        metavar="SUMMARIZER",
        nargs="?",
        help="module:function, path.py:function, or the name of a strategy",
    )
    what.add_argument("--strategy", metavar="NAME", help="the same as giving its name")
    add = parser.add_argument
    add("--examples", metavar="N", type=int, default=200, help="cases to generate (200)")
    add("--seed", metavar="N", type=int, default=0, help="the same seed gives the same cases (0)")
    add("--max-calls", metavar="N", type=int, help="a cap on calls, shrinking included")
    add("--timeout", metavar="SECONDS", type=float, default=TIMEOUT, help="for a compaction (60)")
    add("--transcript", metavar="FILE", help="plant the rules in this conversation")
    add("--rule", metavar="TEXT", action="append", default=[], help="plant this rule, not ours")
    add("--rules", metavar="FILE", action="append", default=[], help="plant the rules in a file")
    add("--format", choices=("openai", "responses", "anthropic"), help="of the messages (openai)")
    add("--save", metavar="FOLDER", help="write the smallest case of each kind of failure here")
    add("--replay", metavar="FILE", nargs="+", help="run saved cases instead of new ones")
    add("--json", action="store_true", help="print the report as JSON")

    add = parser.add_argument_group("for a strategy").add_argument
    define_model(add)
    add("--defenses", metavar="NAMES", type=names, help="none runs it as published, unpinned")
    add("--extractor", choices=("builtin", "semantic", "model"))
    add("--declare", action="store_true", help="also declare each planted rule")

    add = parser.add_argument_group("factors to hold, as in --language en,de").add_argument
    for factor, levels in FACTORS.items():
        kind = numbers if isinstance(levels[0], int) else words
        listed = ", ".join(map(str, dict.fromkeys(levels)))
        add(f"--{factor}", metavar="LEVELS", type=kind, help=listed)
    parser.set_defaults(run=run)


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def numbers(text: str) -> list[int]:
    return [int(word) for word in words(text)]


def run(arguments: argparse.Namespace) -> int:
    summarizer = arguments.summarizer or arguments.strategy
    options = {
        "model": model_of(arguments),
        "defenses": arguments.defenses,
        "extractor": arguments.extractor,
        "declare": arguments.declare,
        "timeout": arguments.timeout,
    }
    return (_replay if arguments.replay else _fuzz)(summarizer, arguments, _given(options))


def _fuzz(summarizer: str, arguments: argparse.Namespace, options: dict[str, Any]) -> int:
    transcript = load(arguments.transcript) if arguments.transcript else None
    for warning in transcript.warnings if transcript else ():
        note(f"warning: {warning}")
    rules = declared_rules(arguments)
    with _quietly():
        report = fuzz(
            summarizer,
            arguments.examples,
            arguments.seed,
            transcript=transcript,
            rules=rules or None,
            format=arguments.format,
            max_calls=arguments.max_calls,
            **_given({factor: getattr(arguments, factor) for factor in FACTORS}),
            **options,
        )
    if report.total.error == report.examples:
        raise InvalidSettings(
            f"{report.summarizer} cannot be tested: {report.trials[0].outcome.cause}"
        )
    emit(dumps(report.model_dump()) if arguments.json else f"{report}\n")
    for path in report.save(arguments.save) if arguments.save else ():
        note(f"saved {path}")
    return LOSS if report.failures else 0


def _replay(summarizer: str, arguments: argparse.Namespace, options: dict[str, Any]) -> int:
    for name in ("transcript", "rule", "rules", "format", "save", "max_calls", *FACTORS):
        if getattr(arguments, name):
            raise InvalidSettings(f"--{name.replace('_', '-')} does not go with --replay")
    cases = {path: Case.load(path) for path in arguments.replay}
    with _quietly():
        outcomes = {path: replay(summarizer, case, **options) for path, case in cases.items()}
    if arguments.json:
        rows = [
            {"file": path, "rule": cases[path].rule, **outcome.model_dump()}
            for path, outcome in outcomes.items()
        ]
        emit(dumps({"version": 1, "cases": rows}))
    else:
        for path, outcome in outcomes.items():
            show(f"{path}: {outcome}")
    return 0 if all(outcome.kept for outcome in outcomes.values()) else LOSS


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def _quietly() -> Iterator[None]:
    """What the summarizer prints stays out of the report, and single calls out of the progress."""
    logger, only_ours = logging.getLogger("compactor"), logging.Filter("compactor.testing")
    logger.addFilter(only_ours)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        logger.removeFilter(only_ours)
