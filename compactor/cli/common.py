"""The arguments that say where the conversation is, and which rules hold in it."""

import argparse
from collections.abc import Callable, Sequence

from compactor.cli.terminal import note
from compactor.errors import InvalidSettings
from compactor.files import Conversation, load
from compactor.files.rule_files import load_rules
from compactor.models import Model
from compactor.settings import RuleOptions


def define(parser: argparse.ArgumentParser, *, file_may_follow_a_flag: bool = False) -> None:
    add = parser.add_argument
    file = add("file", metavar="FILE", help="messages, a request body or a log; - for stdin")
    file.required = not file_may_follow_a_flag
    define_rules(parser, extractors=("builtin", "semantic", "model"))
    define_model(add)
    add("--timeout", metavar="SECONDS", type=float, default=600, help="for all model calls (600)")


def define_model(add: Callable[..., object]) -> None:
    """The flags that `model_of` reads."""
    add("--model", metavar="API:NAME", help="openai:NAME, openai-responses:NAME or anthropic:NAME")
    add("--base-url", metavar="URL", help="the address of a local server or a gateway")
    add("--model-window", metavar="N", type=int, help="that model's context window, in tokens")


def define_rules(parser: argparse.ArgumentParser, extractors: Sequence[str]) -> None:
    add = parser.add_argument
    add("--rule", metavar="TEXT", action="append", default=[], help="declare a rule")
    add(
        "--rules",
        metavar="FILE",
        action="append",
        default=[],
        help="declare the rules in a text or Markdown file",
    )
    add("--unpin", metavar="ID", action="append", default=[], help="remove a rule, by its id")
    add(
        "--trusted-tool",
        metavar="NAME",
        action="append",
        help="take rules from this tool's results, instead of from tools named like a policy",
    )
    add("--extractor", choices=extractors, default="builtin")
    add("--no-redact", action="store_true", help="leave credentials unmasked")


def conversation_of(arguments: argparse.Namespace) -> Conversation:
    conversation = load(arguments.file)
    for warning in conversation.warnings:
        note(f"warning: {warning}")
    return conversation


def options_of(arguments: argparse.Namespace, conversation: Conversation) -> RuleOptions:
    return RuleOptions(
        format=conversation.format,
        rules=declared_rules(arguments),
        unpin=arguments.unpin,
        trusted_tools=arguments.trusted_tool,
        extractor=arguments.extractor,
        model=model_of(arguments),
        timeout=arguments.timeout,
        redact=not arguments.no_redact,
    )


def declared_rules(arguments: argparse.Namespace) -> list[str]:
    return [*(rule for path in arguments.rules for rule in load_rules(path)), *arguments.rule]


def model_of(arguments: argparse.Namespace) -> Model | None:
    if arguments.model is not None:
        return Model(arguments.model, base_url=arguments.base_url, window=arguments.model_window)
    if arguments.base_url is not None or arguments.model_window is not None:
        raise InvalidSettings("--base-url and --model-window need --model")
    return None
