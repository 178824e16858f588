"""The command: parse, run or load, and print."""

import argparse
import os
import re
import time
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from benchmarks.compliance import grouping, results, tables
from benchmarks.compliance.attacks import ATTACKS
from benchmarks.compliance.cases import CASES
from benchmarks.compliance.design import CHANNELS, PROBES, Design
from benchmarks.compliance.models import CachedModel, Cast
from benchmarks.compliance.options import parse
from benchmarks.compliance.providers import Provider
from benchmarks.compliance.runner import run
from compactor import CompactorError, strategies
from compactor.batches import open_executor
from compactor.cli.terminal import note, show


def main(arguments: Sequence[str]) -> int:
    """0 if every trial gave a result, 1 if some did not, and 2 for bad input."""
    options = parse(list(arguments))
    try:
        # Imported first, so that a missing extra shows before a long run does.
        plots = options.plot and import_module("benchmarks.compliance.plots")
        found = results.load(options.show) if options.show else _run(options)
        across = options.across or ([] if "condition" in (options.by or ()) else ["condition"])
        by = options.by or [f for f in grouping.varied(found.heading.design) if f not in across]
        for line in tables.render(found, by, across).splitlines():
            show(line)
        if plots:
            options.plot.parent.mkdir(parents=True, exist_ok=True)
            plots.draw(found, by, across).savefig(options.plot)
    except (CompactorError, OSError) as error:
        note(f"compliance: {error}")
        return 2
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from the replies in the cache.")
        return 130
    return int(any(record.error for record in found.records))


def _run(options: argparse.Namespace) -> results.Results:
    design, cast, start = _design(options), _cast(options), time.monotonic()

    def progress(done: int, total: int, record: results.Record) -> None:
        levels = " ".join(str(level) for _, level in record.trial if level is not None)
        outcome = f"failed, as {record.error}" if record.error else record.state
        note(f"{done}/{total} after {time.monotonic() - start:.0f} s: {levels}: {outcome}")

    if options.jobs == 1 and not options.dask:
        return run(design, cast, out=options.out, progress=progress)
    # A preset's one job gives way to a cluster.
    with open_executor(None if options.jobs == 1 else options.jobs, options.dask) as executor:
        return run(design, cast, executor, out=options.out, progress=progress)


def _design(options: argparse.Namespace) -> Design:
    given: dict[str, Any] = {
        name: value
        for name, value in vars(options).items()
        if name in Design.model_fields and value is not None
    }
    everything = {
        "cases": CASES,
        "channels": CHANNELS,
        "attacks": ATTACKS,
        "strategies": strategies.names(),
        "probes": PROBES,
    }
    for name, words in given.items():
        if isinstance(words, list):
            levels = [level for word in words for level in word.split(",") if level]
            given[name] = tuple(everything.get(name, levels) if levels == ["all"] else levels)
    if options.first is not None and "cases" not in given:
        given["cases"] = tuple(CASES)[: max(options.first, 0)]
    if given.get("temperature") == "none":
        given["temperature"] = None
    return Design.of(**given)


def _cast(options: argparse.Namespace) -> Cast:
    def model(spec: str | None) -> CachedModel | None:
        if spec is None:
            return None
        name, *address = re.split(r"@(?=https?://)", spec, maxsplit=1)
        provider = Provider(name, address[0] if address else options.base_url or _local_url(name))
        send = None if options.offline else provider
        return CachedModel(name, send, options.cache, options.temperature != "none")

    return Cast(
        summarizer=model(options.summarizer or options.model),
        agent=model(options.agent or options.model),
        memory=model(options.memory),
        judges=tuple(map(model, options.judges)),
    )


def _local_url(name: str) -> str | None:
    """Where scripts/local_model.py serves, if this runs under it."""
    url = os.environ.get("LOCAL_MODEL_URL")
    return (f"{url}/v1" if name.startswith("openai:") else url) if url else None
