"""List the strategies, each with when to choose it."""

import argparse

from compactor import strategies
from compactor.cli.terminal import show
from compactor.errors import InvalidSettings


def define(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    names = strategies.names()
    width = max(map(len, names))
    for name in names:
        try:
            strategy = strategies.get(name)
        except InvalidSettings as error:  # one broken plugin must not hide the rest
            show(f"{name:{width}}  {error}")
        else:
            needs = "model" if strategy.needs_model else "no model"
            show(f"{name:{width}}  {needs:8}  {strategy.description}".rstrip())
