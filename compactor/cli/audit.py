"""For each compaction in a Claude Code, Codex or pi log, show what it left of each rule."""

import argparse
from collections.abc import Iterator
from contextlib import nullcontext

from compactor.auditing import Audit, audit, telling
from compactor.auditing.findings import AuditedLog, AuditedRule
from compactor.auditing.page import page_of
from compactor.batches import open_executor
from compactor.cli import BAD_INPUT, common, outputs
from compactor.cli.terminal import note
from compactor.errors import InvalidSettings
from compactor.files.saving import dumps
from compactor.text import one_line, printable

RULE_LOST = 1

_LABEL = max(map(len, telling.STATES)) + 2
_LONGEST_LINE = 300


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE_OR_FOLDER", nargs="*", help="logs, or folders of them; - for stdin")
    outputs.define(parser)
    add("--strict", action="store_true", help="exit with 1 if a rule is absent or weakened")
    add("-j", "--jobs", metavar="N", type=int, help="local processes (one for each core)")
    add("--dask", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--tokenizer", metavar="NAME", help="for sizes that a log lacks (o200k_base), or estimate")
    common.define_rules(parser, extractors=("builtin", "semantic"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    files, page = outputs.settle(arguments, arguments.files)
    if page == outputs.STDOUT and arguments.json:
        raise InvalidSettings("--json and --html both want stdout; give --html a file")
    if arguments.output:
        outputs.spare_inputs(arguments.output, files)
    is_remote = arguments.dask is not None
    with open_executor(arguments.jobs, arguments.dask) if is_remote else nullcontext() as executor:
        found = audit(
            files,
            executor=executor,
            jobs=arguments.jobs,
            rules=common.declared_rules(arguments),
            unpin=arguments.unpin,
            trusted_tools=arguments.trusted_tool,
            extractor=arguments.extractor,
            tokenizer=arguments.tokenizer,
            redact=not arguments.no_redact,
        )

    if page == outputs.STDOUT:
        outputs.write(arguments.output, page_of(found))
    else:
        if page:
            outputs.write(page, page_of(found))
        text = "".join(f"{printable(line)}\n" for line in _lines(found))
        outputs.write(arguments.output, dumps(found.model_dump()) if arguments.json else text)
    for log in found.logs:
        for warning in log.warnings:
            note(f"warning: {log.path}: {warning}")
    for failure in found.failures:
        note(f"compactor: {failure.path}: {failure.cause}")
    if found.failures:
        return BAD_INPUT
    return RULE_LOST if arguments.strict and found.losses else 0


def _lines(found: Audit) -> Iterator[str]:
    if not found.logs:
        return
    # Most logs have no compaction. They come first, so that they do not scroll the others away.
    yield from (f"{log.path}: {telling.about(log)}" for log in found.logs if not log.compactions)
    compacted = [log for log in found.logs if log.compactions]
    for number, log in enumerate(compacted):
        yield from [""] * (number > 0 or len(compacted) < len(found.logs))
        yield from _log_lines(log)
    counts = found.counts
    tally = ", ".join(f"{counts[state]:,} {state}" for state in telling.STATES if counts[state])
    yield ""
    yield f"{telling.scope_of(found)}: {tally}" if tally else telling.scope_of(found)
    if counts["absent"]:
        yield telling.CAVEAT


def _log_lines(log: AuditedLog) -> Iterator[str]:
    yield f"{log.path}: {telling.about(log)}"
    for number, each in enumerate(log.compactions, 1):
        sizes = f"{telling.size(each.tokens_before)} -> {telling.size(each.tokens_after)} tokens"
        yield f"  compaction {number}: {sizes}, leaving {telling.what_was_left(each)}"
        if not each.rules:
            yield f"    {telling.why_no_rules(each)}"
        for rule in telling.worst_first(each):
            yield from _rule_lines(rule)


def _rule_lines(rule: AuditedRule) -> Iterator[str]:
    text = one_line(rule.text, _LONGEST_LINE)
    yield f"    {rule.state:{_LABEL}}{text}  [{telling.origin_of(rule)}]"
    indent = " " * (4 + _LABEL)
    if rule.instead:
        yield f"{indent}now:  {one_line(rule.instead, _LONGEST_LINE)}"
    if rule.lost:
        yield f"{indent}lost: {one_line(' … '.join(rule.lost), _LONGEST_LINE)}"
