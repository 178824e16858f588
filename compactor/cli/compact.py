"""Write the compacted conversation to stdout, and a short report to stderr."""

import argparse
from collections.abc import Iterator

from compactor.api import compact
from compactor.cli import common, outputs
from compactor.cli.terminal import emit, note
from compactor.errors import InvalidSettings
from compactor.files import Conversation
from compactor.files.saving import dumps, render
from compactor.pages.compaction import page_of
from compactor.report import ReportedRule
from compactor.result import Result
from compactor.settings import DEFAULT_DEFENSES, DEFENSES
from compactor.text import one_line

_MOST_SHOWN = 20


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--budget",
        metavar="N",
        type=number,
        required=True,
        help="tokens, or a fraction of --window",
    )
    add("--window", metavar="N", type=number, help="the model's context window, in tokens")
    add("--target", type=float, default=0.6, help="the share of the budget to aim at (0.6)")
    add("--strategy", metavar="NAME", default="extractive", help="see `compactor strategies`")
    add("--prompt", metavar="TEXT", help="your own prompt, in place of the strategy's")
    add("--focus", metavar="TEXT", help="what the summary should keep above all")
    add(
        "--defenses",
        metavar="NAMES",
        type=names,
        default=DEFAULT_DEFENSES,
        help=f"none, or some of {','.join(DEFENSES)} (the first three)",
    )
    add("--tokenizer", metavar="NAME", help="a tiktoken encoding (o200k_base), or estimate")
    outputs.define(parser)
    common.define(parser, file_may_follow_a_flag=True)
    parser.set_defaults(run=run)


def number(text: str) -> float:
    return int(text) if text.replace("_", "").lstrip("-").isdigit() else float(text)


def names(text: str) -> list[str]:
    return [] if text == "none" else [name.strip() for name in text.split(",")]


def run(arguments: argparse.Namespace) -> None:
    files, page = outputs.settle(arguments, [] if arguments.file is None else [arguments.file])
    if len(files) > 1:
        raise InvalidSettings(f"--html: a page must end in .html, and {files[0]} does not")
    if (arguments.json, page == outputs.STDOUT, arguments.output == outputs.STDOUT).count(True) > 1:
        raise InvalidSettings("only one of --json, --html and -o can write to stdout")
    [arguments.file] = files
    conversation = common.conversation_of(arguments)
    result = compact(
        conversation.messages,
        arguments.budget,
        system=conversation.system,
        tools=conversation.tools,
        window=arguments.window,
        target=arguments.target,
        strategy=arguments.strategy,
        prompt=arguments.prompt,
        focus=arguments.focus,
        defenses=arguments.defenses,
        tokenizer=arguments.tokenizer,
        **common.options_of(arguments, conversation),
    )
    if arguments.model and arguments.strategy == "extractive" and arguments.extractor != "model":
        note("warning: `extractive` does not use --model; choose one that does with --strategy")
    if page:
        name = "standard input" if arguments.file == "-" else arguments.file
        outputs.write(page, page_of(name, conversation, result, redact=not arguments.no_redact))
    if arguments.output or not (arguments.json or page == outputs.STDOUT):
        outputs.write(arguments.output, render(conversation, result.messages))
    if arguments.json:
        emit(dumps(_as_json(result, with_messages=not arguments.output)))
    for line in _report(result, conversation):
        note(line)


def _as_json(result: Result, *, with_messages: bool) -> dict[str, object]:
    rules = [
        ReportedRule.model_validate(rule, from_attributes=True).model_dump()
        for rule in result.rules
    ]
    report = {**result.report.model_dump(), "changed": result.changed, "rules": rules}
    return {**report, "messages": result.messages} if with_messages else report


def _report(result: Result, conversation: Conversation) -> Iterator[str]:
    report = result.report
    counted = f"budget {report.budget:,}, counted with {report.tokenizer}"
    if result.changed:
        yield f"{report.tokens_before:,} -> {report.tokens_after:,} tokens ({counted})"
        yield (
            f"{report.strategy}: kept {len(report.kept)} of {len(conversation.messages)} messages, "
            f"shortened {len(report.shortened)}"
        )
    else:
        yield f"{report.tokens_before:,} tokens already fit ({counted}); nothing changed"
    if (usage := report.usage).calls:
        yield (
            f"model: {usage.calls} {'call' if usage.calls == 1 else 'calls'}, "
            f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {usage.seconds:.1f} s"
        )
    if conversation.compactions:
        places = ", ".join({str(each.position): None for each in conversation.compactions})
        yield f"{conversation.kind} compacted before message {places}"

    pinned = {rule.id for rule in report.pinned}
    listed = [("pinned" if rule.id in pinned else "in place", rule) for rule in result.rules]
    for state, rule in listed[:_MOST_SHOWN]:
        yield f"{state} {rule.id} [{rule.authority}] {one_line(rule.text, 160)}"
    if len(listed) > _MOST_SHOWN:
        yield f"and {len(listed) - _MOST_SHOWN} more rules; `compactor rules` lists them"
    if not listed:
        yield "no rules found, so nothing was pinned"
    for ended in report.ended[:_MOST_SHOWN]:
        yield f"ended {ended.id} [{ended.authority}] {one_line(ended.text, 160)}"
    for claim in report.claims[:_MOST_SHOWN]:
        yield f"unsupported {claim.kind}, left out: {one_line(claim.text, 160)}"
    yield from (f"warning: {warning}" for warning in report.warnings)
