"""Audit many files, wherever the caller wants them run."""

import logging
import multiprocessing
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import Any

from compactor.auditing.examining import examine
from compactor.auditing.findings import Audit, AuditedLog, Failure
from compactor.auditing.sources import Source, find
from compactor.batches import check_jobs, run_each
from compactor.engine import Engine
from compactor.errors import CompactorError, InvalidSettings, InvalidTranscript
from compactor.redaction import Redactor
from compactor.rule import Rule
from compactor.settings import Settings
from compactor.text import Count, one_line
from compactor.tokens import counter_for

PathName = str | os.PathLike[str]
Outcome = AuditedLog | BaseException | None

_PROGRESS_SECONDS = 2
_LONGEST_CAUSE = 400


def audit(
    paths: PathName | Iterable[PathName],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    rules: Iterable[str | Rule] = (),
    unpin: Iterable[str | Rule] = (),
    trusted_tools: Iterable[str] | None = None,
    extractor: str = "builtin",
    tokenizer: str | Count | None = None,
    redact: bool = True,
) -> Audit:
    """What each compaction in these files and folders left of the rules that were in force.

    Files go to `executor`, or else to `jobs` local processes. One that cannot be read is listed
    in `failures`, and does not stop the others.
    """
    check_jobs(jobs)
    if executor is not None and (jobs is not None or not hasattr(executor, "submit")):
        raise InvalidSettings("executor: expected a concurrent.futures executor, and no `jobs`")
    given = {"rules": rules, "unpin": unpin, "trusted_tools": trusted_tools, "redact": redact}
    options = _checked({**given, "extractor": extractor, "tokenizer": tokenizer})
    names = _names(paths)
    sources = find(names)
    outcomes = dict(_with_progress(_run(sources, options, executor, jobs), len(sources)))

    mask = Redactor(enabled=redact)
    logs, failures = [], []
    for source in sources:
        outcome = outcomes[source.path]
        if isinstance(outcome, AuditedLog):
            logs.append(outcome)
        elif outcome is not None:
            cause = one_line(mask(_cause(outcome)), _LONGEST_CAUSE)
            failures.append(Failure(path=mask(source.name), cause=cause))
    if not (logs or failures):
        raise InvalidTranscript(f"no logs found in {', '.join(names)}")
    return Audit(logs=logs, failures=failures)


def _names(paths: object) -> list[str]:
    is_one = isinstance(paths, str | bytes) or not isinstance(paths, Iterable)
    listed: Iterable[Any] = [paths] if is_one else paths  # type: ignore[assignment]
    try:
        names = [os.fsdecode(path) for path in listed]
    except TypeError:
        names = []
    if not names or any("\0" in name for name in names):
        raise InvalidSettings("paths: expected the names of one or more files or folders")
    return [name if name == "-" else os.path.expanduser(name) for name in names]  # noqa: PTH111


def _checked(options: Mapping[str, object]) -> dict[str, object]:
    """As plain values, which a worker can be sent. A bad one fails here, not in every file."""
    settings = Settings.without_budget(options)
    if settings.extractor not in ("builtin", "semantic"):
        raise InvalidSettings('extractor: an audit takes "builtin" or "semantic"')
    Engine(settings)
    if settings.tokenizer:
        counter_for(settings.tokenizer)
    return {name: getattr(settings, name) for name in [*options, "key"]}


def _run(
    sources: Sequence[Source],
    options: Mapping[str, object],
    executor: Executor | None,
    jobs: int | None,
) -> Iterator[tuple[Source, Outcome]]:
    work = partial(_audit_one, options)
    # One file is not worth a process, and a daemon may not start any.
    if executor is None and (len(sources) < 2 or multiprocessing.current_process().daemon):
        return ((source, work(source)) for source in sources)
    is_local = executor is None or isinstance(executor, ProcessPoolExecutor | ThreadPoolExecutor)
    return run_each(work, sources if is_local else map(Source.with_data, sources), executor, jobs)


def _audit_one(options: Mapping[str, object], source: Source) -> Outcome:
    try:
        if conversation := source.load():
            engine = Engine(Settings.without_budget({**options, "format": conversation.format}))
            name = Redactor(enabled=engine.settings.redact)(source.name)
            return examine(name, conversation, engine)
    except Exception as error:  # whatever one file brings about, the others are still wanted
        return CompactorError(_cause(error))
    return None


def _cause(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor):
        return "the process that was reading it died, perhaps for lack of memory"
    return str(error) if isinstance(error, CompactorError) else f"{type(error).__name__}: {error}"


def _with_progress(
    outcomes: Iterable[tuple[Source, Outcome]], total: int
) -> Iterator[tuple[str, Outcome]]:
    shown = time.monotonic()
    for done, (source, outcome) in enumerate(outcomes, 1):
        if time.monotonic() - shown >= _PROGRESS_SECONDS and total > 1:
            shown = time.monotonic()
            logging.getLogger("compactor").info("audited %d of %d files", done, total)
        yield source.path, outcome
