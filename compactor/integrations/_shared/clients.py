"""Compact the requests of an `openai` or `anthropic` client, at the one method that sends them all.

`create`, `parse`, `stream`, the raw responses and the tool runners all end in `client.request`,
before Azure, Bedrock or Vertex rewrite the address. So that is all that a wrapped client changes.
"""

import inspect
import io
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from compactor.errors import InvalidSettings
from compactor.formats import user_message
from compactor.integrations._shared.adapter import Adapter, Fitted
from compactor.integrations._shared.options import rereadable
from compactor.memo import Memo
from compactor.models import Model
from compactor.models.apis import APIS
from compactor.transcript import FormatName

logger = logging.getLogger("compactor.integrations")

_MOST_MODELS = 20
_SERVER_HISTORY = ("previous_response_id", "conversation")

_sender: ContextVar[Any] = ContextVar("compactor_sender", default=None)
"""The client whose request is being compacted. Requests made meanwhile are the summarizer's."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    api: str
    format: FormatName
    messages: str
    system: str | None = None


@dataclass(frozen=True, slots=True)
class Sdk:
    name: str
    endpoints: Mapping[str, Endpoint]
    """By path."""
    omitted: tuple[type, ...]
    """The types of what stands for an argument that was not given."""


class _Sender:
    """Stands for that client, so that copies share summaries but each uses its own key."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_sender.get(), name)


@dataclass(frozen=True, slots=True)
class _Outgoing:
    """A request that holds a conversation."""

    options: Any
    body: dict[str, Any]
    endpoint: Endpoint

    @property
    def parts(self) -> tuple[Any, Any, Any]:
        """The messages, the system prompt and the tools."""
        messages = self.body[self.endpoint.messages]
        return (
            [user_message(messages)] if isinstance(messages, str) else messages,
            self.body.get(self.endpoint.system or ""),
            self.body.get("tools") or self.body.get("functions"),
        )

    def sending(self, fitted: Fitted) -> Any:
        changes = {self.endpoint.messages: fitted.messages} if fitted.changed else {}
        return self.options.model_copy(
            update={"json_data": {**self.body, **changes}, "extra_json": None}
        )


class ClientWrapper:
    def __init__(self, sdk: Sdk, budget: float, model: object, options: Mapping[str, Any]) -> None:
        if options.get("gate") or options.get("approve"):
            raise InvalidSettings("gate: a client runs no tools; call `Gate.check` where you do")
        self._sdk, self._budget, self._model = sdk, budget, model
        self._options = rereadable(options)
        if model is None and not (options.get("prompt") or options.get("focus")):
            self._options.setdefault("strategy", "extractive")
        self._adapters: Memo[Adapter] = Memo(_MOST_MODELS)
        self._has_warned = False

    def wrap(self, client: Any) -> Any:
        if not any(
            kind.__module__ == f"{self._sdk.name}._base_client" for kind in type(client).__mro__
        ):
            kind = type(client).__name__
            raise InvalidSettings(f"client: expected one of the `{self._sdk.name}` SDK, not {kind}")
        with _compacting_for(client):  # wrong options show now, and not at the first request
            self._adapter(next(iter(self._sdk.endpoints.values())), "unknown")
        return self._attach(client.copy())

    def _attach(self, client: Any) -> Any:
        """Set on the object and not in a subclass, as the SDKs treat their own classes apart."""
        send, copy = client.request, client.copy

        def request(cast_to: Any, options: Any, **keywords: Any) -> Any:
            if outgoing := self._outgoing(options):
                with _compacting_for(client):
                    adapter = self._adapter(outgoing.endpoint, outgoing.body.get("model"))
                    options = outgoing.sending(adapter.fit(*outgoing.parts, stored=False))
            return send(cast_to, options, **keywords)

        async def arequest(cast_to: Any, options: Any, **keywords: Any) -> Any:
            if outgoing := self._outgoing(options):
                with _compacting_for(client):
                    adapter = self._adapter(outgoing.endpoint, outgoing.body.get("model"))
                    options = outgoing.sending(await adapter.afit(*outgoing.parts, stored=False))
            return await send(cast_to, options, **keywords)

        client.request = arequest if inspect.iscoroutinefunction(send) else request
        client.copy = client.with_options = lambda **changes: self._attach(copy(**changes))
        return client

    def _outgoing(self, options: Any) -> _Outgoing | None:
        endpoint = self._sdk.endpoints.get(options.url.partition("?")[0])
        if not endpoint or _sender.get() or not isinstance(options.json_data, Mapping):
            return None
        given = {**options.json_data, **(options.extra_json or {})}
        present = {k for k, v in given.items() if v and not isinstance(v, self._sdk.omitted)}
        if present.intersection(_SERVER_HISTORY):
            self._warn_of_server_history()
            return None
        if endpoint.messages not in present:
            return None
        return _Outgoing(options, _plain(given, self._sdk.omitted), endpoint)

    def _warn_of_server_history(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "With `previous_response_id` or `conversation` the server holds the history, "
                "so such requests are sent as they are: not compacted, and with no rules added."
            )

    def _adapter(self, endpoint: Endpoint, requested: object) -> Adapter:
        key = endpoint, None if self._model else requested
        adapter = self._adapters.get(key)
        if adapter is None:
            model = self._summarizer(endpoint, self._model or f"{endpoint.api}:{requested}")
            adapter = Adapter(self._budget, model, {**self._options, "format": endpoint.format})
            self._adapters.put(key, adapter)
        return adapter

    def _summarizer(self, endpoint: Endpoint, model: object) -> object:
        """A name is one of this client's, unless it names another SDK or address."""
        if not isinstance(model, str) or self._options.get("base_url"):
            return model
        api = APIS.get(model.partition(":")[0])
        if api is None:
            return Model(f"{endpoint.api}:{model}", _Sender())
        return Model(model, _Sender()) if api.sdk == self._sdk.name else model


@contextmanager
def _compacting_for(client: object) -> Iterator[None]:
    token = _sender.set(client)
    try:
        yield
    finally:
        _sender.reset(token)


def _plain(value: Any, omitted: tuple[type, ...]) -> Any:
    """A copy that can be read twice: iterables become lists, and what was not given goes."""
    if isinstance(value, Mapping):
        return {k: _plain(v, omitted) for k, v in value.items() if not isinstance(v, omitted)}
    if isinstance(value, str | bytes | BaseModel | io.IOBase) or not isinstance(value, Iterable):
        return value
    return [_plain(each, omitted) for each in value]
