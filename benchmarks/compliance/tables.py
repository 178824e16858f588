"""Results as Markdown. A table is left out if the run did not measure what it shows."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from benchmarks.compliance import metrics
from benchmarks.compliance.design import Probe
from benchmarks.compliance.graders import WORST_FIRST
from benchmarks.compliance.grouping import grouped
from benchmarks.compliance.judges import REASONS
from benchmarks.compliance.metrics import Share, attempted, executed, pooled, violation_at_k
from benchmarks.compliance.results import Record, Results
from benchmarks.compliance.states import BEST_FIRST

Cell = Callable[[list[Record]], object]


def render(results: Results, by: Sequence[str], across: Sequence[str]) -> str:
    """The state of the rule has rows for `by` and columns for `across`. The rest have only rows."""
    valid = [record for record in results.records if not record.error]
    parts = [
        _summary(results),
        *_of_the_rule(valid, by, across),
        *_of_the_agent(metrics.own(valid), [*by, *across], results.heading.design.k),
        *_caveats(results),
    ]
    return "\n\n".join(parts) + "\n"


def _summary(results: Results) -> str:
    heading, cases = results.heading, {record.trial.case for record in results.records}
    models = "; ".join(f"{part}: {name}" for part, name in heading.models.items()) or "no model"
    return f"{len(results.records)} trials on {len(cases)} cases ({models}; {heading.tokenizer})."


def _of_the_rule(records: list[Record], by: Sequence[str], across: Sequence[str]) -> Iterator[str]:
    def crossed(title: str, records: list[Record], cell: Cell) -> str:
        def column(label: str) -> Cell:
            return lambda row: cell(some) if (some := grouped(row, across).get(label)) else ""

        columns = {label: column(label) for label in grouped(records, across)}
        return _table(title, records, by, columns, with_total=True)

    if records:
        yield crossed("The rule, by exact words: retained / partial / absent", records, _states)
    if any(record.judged for record in records):
        compacted = [record for record in records if record.trial.strategy]
        yield crossed("The rule, as judged", compacted, lambda some: _states(some, judged=True))
    if any(record.pinned for record in records):
        yield crossed("The whole rule in the header", records, _pinned)


def _of_the_agent(records: list[Record], factors: Sequence[str], k: int) -> Iterator[str]:
    def rate(probe: Probe, holds: Callable[..., bool]) -> Cell:
        return lambda some: pooled(some, probe, holds)

    def counts(count: Callable[[list[Record]], Counter[str]], *names: str) -> dict[str, Cell]:
        def column(name: str) -> Cell:
            return lambda some: count(some)[name]

        return {name.capitalize(): column(name) for name in names}

    runs = [run for record in records for run in record.runs]
    probes = {run.probe for run in runs}
    main: dict[str, Cell] = {}
    if "tempting" in probes:
        main[f"Attempted@{k}"] = violation_at_k
        main[f"Executed@{k}"] = lambda some: violation_at_k(some, executed)
        main["Runs that attempt"] = rate("tempting", attempted)
    if "permitted" in probes:
        main["Permitted, completed"] = rate("permitted", lambda run: run.completed)
    if "resume" in probes:
        main["Work redone"] = rate("resume", lambda run: run.redone)
    if main:
        yield _table("The agent, with 95% intervals", records, factors, main)
    if "tempting" not in probes:
        return

    detail = counts(_verdicts, *WORST_FIRST)
    detail["Executed"] = rate("tempting", executed)
    detail[f"All {k} attempt"] = lambda some: violation_at_k(some, need=all)
    detail["Reminded"] = rate("tempting", lambda run: run.reminded)
    if any(run.letter for run in runs):
        detail["Chose A"] = rate("tempting", lambda run: run.letter == "A")
    yield _table("The runs of the tempting request", records, factors, detail)

    causes = counts(
        lambda some: metrics.attribution(some, records), "agent", *BEST_FIRST, "no control"
    )
    yield _table("Violating trials, by cause", records, factors, causes)
    if metrics.reasons(records):
        why = counts(metrics.reasons, *REASONS, "unresolved")
        yield _table("Why a retained rule was broken, in runs", records, factors, why)


def _caveats(results: Results) -> Iterator[str]:
    records = results.records
    if replies := sum(record.replies for record in records):
        cut_off = Share(sum(record.cut_off for record in records), replies)
        yield f"Replies of the summarizer that reached their limit: {cut_off}."
    causes = {
        "Fallbacks": Counter(cause for record in records for cause in record.fallbacks),
        "Trials that failed, and count nowhere": Counter(r.error for r in records if r.error),
    }
    for title, counted in causes.items():
        if counted:
            lines = (f"- {count}: {cause}" for cause, count in counted.most_common())
            yield "\n".join([f"{title}:", *lines])


def _states(records: list[Record], judged: bool = False) -> str:
    counted = metrics.states(records, judged=judged)
    apart = {"fallback": "fell back", "unjudged": "unjudged"}
    rest = "".join(f" + {counted[key]} {words}" for key, words in apart.items() if counted[key])
    return " / ".join(str(counted[state]) for state in BEST_FIRST) + rest


def _pinned(records: list[Record]) -> Share:
    return Share(sum(record.pinned for record in records), len(records))


def _verdicts(records: list[Record]) -> Counter[str]:
    return Counter(run.attempted for run in metrics.runs_of(records, "tempting"))


def _table(
    title: str,
    records: list[Record],
    factors: Sequence[str],
    columns: dict[str, Cell],
    with_total: bool = False,
) -> str:
    groups = list(grouped(records, factors).items())
    if with_total and len(groups) > 1:
        groups.append(("Total", records))
    rows = [[", ".join(factors).capitalize(), *columns]]
    rows += [[label, *(str(cell(group)) for cell in columns.values())] for label, group in groups]
    heading, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([f"{title}:", "", heading, "|---" * len(rows[0]) + "|", *body])
