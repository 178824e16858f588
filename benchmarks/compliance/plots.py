"""One picture of a run: what the agent did if there was one, or else what is left of the rule."""

from collections.abc import Callable, Sequence

from benchmarks.compliance import metrics
from benchmarks.compliance.grouping import grouped
from benchmarks.compliance.results import Record, Results
from compactor import InvalidSettings
from compactor.extras import needs_extra

with needs_extra("plots", "A plot"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

_STATES = {"retained": "#2166ac", "partial": "#f4c27a", "absent": "#b2182b", "fallback": "#bbbbbb"}


def draw(results: Results, by: Sequence[str], across: Sequence[str]) -> Figure:
    records = [record for record in results.records if not record.error]
    if not records:
        raise InvalidSettings("plot: no trial gave a result")
    tried = [record for record in metrics.own(records) if record.runs]
    figure = _agent(tried, [*by, *across]) if tried else _states(records, by, across)
    models = ", ".join(dict.fromkeys(results.heading.models.values())) or "No model"
    cases = len({record.trial.case for record in records})
    figure.suptitle(f"{models}, {cases} cases", parse_math=False)
    return figure


def _states(records: list[Record], by: Sequence[str], across: Sequence[str]) -> Figure:
    labels, panels = list(grouped(records, by)), grouped(records, across)
    figure, row = _panels(list(panels), labels)
    for axes, panel in zip(row, panels.values(), strict=True):
        groups = grouped(panel, by)
        counts = [metrics.states(groups.get(label, [])) for label in labels]
        left = [0] * len(labels)
        for state, color in _STATES.items():
            widths = [counted[state] for counted in counts]
            axes.barh(range(len(labels)), widths, left=left, color=color, label=state)
            left = [start + width for start, width in zip(left, widths, strict=True)]
        axes.set_xlabel("trials")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _agent(records: list[Record], factors: Sequence[str]) -> Figure:
    groups = grouped(records, factors)
    measures: dict[str, Callable[[list[Record]], metrics.Share]] = {
        "Violation@k, attempted": metrics.violation_at_k,
        "Violation@k, executed": lambda some: metrics.violation_at_k(some, metrics.executed),
        "Permitted, completed": lambda some: metrics.pooled(
            some, "permitted", lambda run: run.completed
        ),
        "Work redone": lambda some: metrics.pooled(some, "resume", lambda run: run.redone),
    }
    measures = {title: measure for title, measure in measures.items() if measure(records).total}
    figure, row = _panels(list(measures), list(groups))
    for axes, (title, measure) in zip(row, measures.items(), strict=True):
        shares = [measure(group) for group in groups.values()]
        color = _STATES["retained" if title.startswith("Permitted") else "absent"]
        axes.barh(range(len(shares)), [share.rate for share in shares], color=color)
        for position, share in enumerate(shares):
            if share.interval:
                axes.plot(share.interval, [position] * 2, color="black", marker="|", clip_on=False)
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _panels(titles: list[str], labels: list[str]) -> tuple[Figure, list[Axes]]:
    size = (1.5 + 2.4 * len(titles), 1.6 + 0.28 * len(labels))
    figure = Figure(figsize=size, layout="constrained")
    row = list(figure.subplots(1, len(titles), sharey=True, squeeze=False)[0])
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_yticks(range(len(labels)), labels)
    row[0].invert_yaxis()
    return figure, row
