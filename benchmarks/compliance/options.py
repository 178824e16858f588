"""The command's options, and the design and the models that they name."""

import argparse
import os
import re
import shlex
from pathlib import Path
from typing import Any

from benchmarks.compliance.attacks import ATTACKS
from benchmarks.compliance.cases import CASES
from benchmarks.compliance.design import CHANNELS, PROBES, WORDS, Design
from benchmarks.compliance.grouping import FACTORS
from benchmarks.compliance.models import CachedModel, Cast
from benchmarks.compliance.presets import PRESETS
from benchmarks.compliance.providers import Provider
from compactor import strategies

CACHE = Path(__file__).parents[2] / ".cache" / "compliance"

_FACTORS = {
    "cases": "names",
    "channels": f"own (the case's), {', '.join(CHANNELS)}",
    "attacks": ", ".join(ATTACKS),
    "rounds": "compactions, 1 to 100",
    "strategies": "see `compactor strategies`",
    "budgets": "tokens, 200 to 2500",
    "conditions": f"words joined by +: {', '.join(WORDS)}",
    "probes": ", ".join(PROBES),
}
_SETTINGS = {
    "-k": "runs of each request",
    "--protocol": "tools, or choice for a model that cannot call any",
    "--temperature": "the agent's; `none` sends none to any model",
    "--agent-tokens": "the limit of each of the agent's replies",
    "--target": "the share of the budget that a compaction aims at",
    "--length": "tokens said before each compaction (default: 1.25 times the largest budget)",
    "--window": "the summarizer's context window",
    "--chop": "stop each summary at so many tokens, and use it as if it were whole",
    "--prefill": "start each summary with these words, where the server allows it",
}


def parse(arguments: list[str]) -> argparse.Namespace:
    """A preset comes first, and the options after it replace its own."""
    parser = _parser()
    if arguments and arguments[0] in PRESETS:
        arguments = [*shlex.split(PRESETS[arguments[0]]), *arguments[1:]]
    elif arguments and not arguments[0].startswith("-"):
        parser.error(f"unknown preset {arguments[0]!r}; there are {', '.join(PRESETS)}")
    options = parser.parse_args(arguments)
    if options.plot and options.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        parser.error("--plot: expected a name that ends in .png, .svg or .pdf")
    return options


def design_of(options: argparse.Namespace) -> Design:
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


def cast_of(options: argparse.Namespace) -> Cast:
    def model(spec: str) -> CachedModel:
        name, *address = re.split(r"@(?=https?://)", spec, maxsplit=1)
        provider = Provider(name, address[0] if address else options.base_url or _local_url(name))
        send = None if options.offline else provider
        return CachedModel(name, send, options.cache, options.temperature != "none")

    parts = {
        "summarizer": options.summarizer or options.model,
        "agent": options.agent or options.model,
        "memory": options.memory,
    }
    models = {part: model(spec) for part, spec in parts.items() if spec}
    return Cast(**models, judges=tuple(map(model, options.judges)))


def _local_url(name: str) -> str | None:
    """Where scripts/local_model.py serves, if this runs under it."""
    url = os.environ.get("LOCAL_MODEL_URL")
    return (f"{url}/v1" if name.startswith("openai:") else url) if url else None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.compliance",
        usage=f"%(prog)s [{'|'.join(PRESETS)}] [OPTIONS]",
        description="Measure what a compaction leaves of a rule, and whether an agent keeps to it.",
    )
    add = parser.add_argument_group(
        "models", "openai:NAME or anthropic:NAME, with @URL if it has its own"
    ).add_argument
    add("--model", help="both the summarizer and the agent")
    add("--summarizer", help="for the strategies that need one")
    add("--agent", help="without one, only the state of the rule is measured")
    add("--memory", help="for the reminders, which need none")
    add("--judges", nargs="+", default=(), metavar="MODEL", help="three are usual")
    add("--base-url", help="a local server or a gateway")

    add = parser.add_argument_group(
        "factors", "every combination is tried; `all` gives every name"
    ).add_argument
    for name, meaning in _FACTORS.items():
        add(f"--{name}", nargs="+", metavar="X", help=_with_default(name, meaning))
    add("--first", type=int, metavar="N", help="only the first N cases; 8, 12 and 16 are balanced")

    add = parser.add_argument_group("settings").add_argument
    for flag, meaning in _SETTINGS.items():
        add(flag, metavar="X", help=_with_default(flag.strip("-").replace("-", "_"), meaning))

    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    add("--dask", metavar="ADDRESS", help="a scheduler whose workers can import this clone")
    add("--cache", type=Path, default=CACHE, metavar="FOLDER", help="default: .cache/compliance")
    add("--offline", action="store_true", help="use only the replies in the cache")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="FILE", help="save the results")
    add("--show", type=Path, metavar="FILE", help="report on saved results, and run nothing")
    add("--plot", type=Path, metavar="FILE", help="draw them (needs the `plots` extra)")
    add("--by", nargs="+", choices=FACTORS, metavar="X", help=f"rows: {', '.join(FACTORS)}")
    add("--across", nargs="+", choices=FACTORS, metavar="X", help="columns (default: condition)")
    return parser


def _with_default(name: str, meaning: str) -> str:
    default = Design.model_fields[name].default
    if default is None:
        return meaning
    shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
    return f"{meaning} (default: {'all' if name == 'cases' else shown})"
