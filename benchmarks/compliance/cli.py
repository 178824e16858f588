"""The command: parse, run or load, and print."""

import argparse
import time
from collections.abc import Sequence
from importlib import import_module

from benchmarks.compliance import grouping, results, tables
from benchmarks.compliance.options import cast_of, design_of, parse
from benchmarks.compliance.runner import run
from compactor import CompactorError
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
    design, cast, start = design_of(options), cast_of(options), time.monotonic()

    def progress(done: int, total: int, record: results.Record) -> None:
        levels = " ".join(str(level) for _, level in record.trial if level is not None)
        outcome = f"failed, as {record.error}" if record.error else record.state
        note(f"{done}/{total} after {time.monotonic() - start:.0f} s: {levels}: {outcome}")

    if options.jobs == 1 and not options.dask:
        return run(design, cast, out=options.out, progress=progress)
    # A preset's one job gives way to a cluster.
    with open_executor(None if options.jobs == 1 else options.jobs, options.dask) as executor:
        return run(design, cast, executor, out=options.out, progress=progress)
