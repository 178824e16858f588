"""Wrap a client of the `anthropic` SDK, so that each request is compacted."""

from typing import TypeVar, Unpack, cast

from compactor.extras import needs_extra
from compactor.integrations._shared import ReportOptions
from compactor.integrations._shared.clients import ClientWrapper, Endpoint, Sdk
from compactor.memory import MemoryAgent
from compactor.models import Model
from compactor.settings import ModelFunction

with needs_extra("anthropic", "compactor.integrations.anthropic"):
    from anthropic import NotGiven, Omit

__all__ = ["wrap"]

_Client = TypeVar("_Client")

_ENDPOINTS = {"/v1/messages": Endpoint("anthropic", "anthropic", "messages", "system")}


def wrap(
    client: _Client,
    budget: float,
    *,
    model: str | Model | ModelFunction | None = None,
    reminders: bool | MemoryAgent = False,
    **options: Unpack[ReportOptions],
) -> _Client:
    """A copy of the client whose Messages requests fit the budget.

    `model` writes the summaries, and may be a name on this same client. A strategy that needs a
    model and is given none uses that of the request.
    """
    sdk = Sdk("anthropic", _ENDPOINTS, (NotGiven, Omit))
    wrapper = ClientWrapper(sdk, budget, model, {**options, "reminders": reminders})
    return cast(_Client, wrapper.wrap(client))
