"""What `model=` may be: a name, a `Model` around the user's client, or a function."""

import asyncio
import importlib
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any
from urllib.parse import urlsplit

from compactor.errors import InvalidSettings
from compactor.models.apis import APIS, Api
from compactor.models.replies import Reply, Request

REASONING_TOKENS = 8192

_NAMES = ", ".join(f'"{api}:NAME"' for api in APIS)
_NO_KEY = "none"
"""Local servers want no key, but the SDKs insist on one."""


@dataclass(frozen=True, eq=False)
class Model:
    """A model, with more than its name can say.

    Model("openai:NAME", base_url="http://127.0.0.1:8080/v1", window=8192)
    Model("NAME", client=anthropic.AsyncAnthropic())
    """

    name: str
    """`openai:NAME`, `openai-responses:NAME` or `anthropic:NAME`. With a client, NAME is enough."""
    client: Any = field(default=None, repr=False)
    """A client of the `openai` or `anthropic` SDK, sync or async. It is never closed."""
    _: KW_ONLY
    base_url: str | None = field(default=None, repr=False)
    window: int | None = None
    """Its context window, in tokens. If it is not given, an overflow shows it."""
    reasoning_tokens: int = REASONING_TOKENS
    """What the output limit allows beyond the reply itself."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Further arguments for each request, such as `reasoning_effort`."""

    def __post_init__(self) -> None:
        _route(self)
        if self.base_url is not None and self.client is not None:
            raise InvalidSettings("base_url: a client has its own, so set it there")
        if self.base_url is not None and not _is_url(self.base_url):
            raise InvalidSettings(
                "base_url: expected an address that starts with http:// or https://"
            )
        if not (self.window is None or (isinstance(self.window, int) and self.window > 0)):
            raise InvalidSettings("window: expected a number of tokens above 0")
        if not (isinstance(self.reasoning_tokens, int) and self.reasoning_tokens >= 0):
            raise InvalidSettings("reasoning_tokens: expected a number of tokens")


@dataclass(frozen=True, slots=True)
class Backend:
    """Any kind of model, ready to be called."""

    label: str
    call: Callable[[Any], object]
    """Sync or async. It takes what `prepare` makes of a request."""
    prepare: Callable[[Request], object] = lambda request: request
    window: int | None = None
    reasoning_tokens: int = 0
    is_ours: bool = False
    """It makes its own clients, and so runs on any event loop."""
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """What must not show in a report, even if the server repeats it."""


def resolve(model: object, base_url: str | None = None) -> Backend | None:
    if isinstance(model, str):
        model = Model(model, base_url=base_url)
    elif base_url is not None:
        raise InvalidSettings("base_url: it needs a `model` that is given by name")
    if isinstance(model, Model):
        return _backend(model)
    if isinstance(model, Backend):  # an adapter's, around a framework's model
        return model
    if callable(model):
        return Backend("the model", model, Request.as_text)
    if model is None:
        return None
    if hasattr(model, "with_options"):
        raise InvalidSettings('model: a client needs a name: compactor.Model("NAME", client)')
    raise InvalidSettings(f"model: expected {_NAMES}, a Model or a function")


def _backend(model: Model) -> Backend:
    api, name = _route(model)
    # Made now, so that a missing SDK or key shows before the first long conversation does.
    client = model.client or _new_client(api, model)
    try:
        inspect.signature(api.create(client)).bind_partial(**model.options)
    except TypeError as error:
        raise InvalidSettings(f"options: the SDK {error}; `extra_body` takes any") from None

    def arguments(request: Request) -> dict[str, Any]:
        # Older gateways know the Chat limit only as `max_tokens`, which `options` can then give.
        limit = {} if "max_tokens" in model.options else {api.limit: request.limit}
        limits = {**limit, "timeout": request.timeout}
        return {"model": name, **api.arguments(request), **limits, **model.options}

    def with_sync_client(request: Request) -> Reply:
        return api.read(api.create(client)(**arguments(request)))

    async def with_async_client(request: Request) -> Reply:
        return api.read(await api.create(client)(**arguments(request)))

    async def by_name(request: Request) -> Reply:
        # Async even for sync callers, as only that can be stopped at the timeout. Connections
        # belong to one event loop, so each call has a client of its own.
        async with await asyncio.to_thread(_new_client, api, model) as own:
            return api.read(await api.create(own)(**arguments(request)))

    call: Callable[[Request], object] = by_name
    if model.client is not None:
        is_async = inspect.iscoroutinefunction(inspect.unwrap(api.create(client)))
        call = with_async_client if is_async else with_sync_client
    keys = (getattr(client, each, None) for each in ("api_key", "auth_token"))
    return Backend(
        model.name,
        call,
        window=model.window,
        reasoning_tokens=model.reasoning_tokens,
        is_ours=model.client is None,
        secrets=tuple(key for key in keys if isinstance(key, str) and key not in ("", _NO_KEY)),
    )


def _route(model: Model) -> tuple[Api, str]:
    """The API to use, and the name that it knows the model by."""
    prefix, _, name = model.name.partition(":") if isinstance(model.name, str) else ("", "", "")
    if prefix not in APIS and model.client is not None:
        prefix, name = "openai" if hasattr(model.client, "chat") else "anthropic", model.name
    if prefix not in APIS or not (isinstance(name, str) and name.strip()):
        raise InvalidSettings(f"model: expected {_NAMES}, a Model or a function")
    api = APIS[prefix]
    if model.client is not None:
        try:
            api.create(model.client)
        except AttributeError:
            kind = type(model.client).__name__
            raise InvalidSettings(
                f"client: {model.name} cannot be asked through a {kind}"
            ) from None
    return api, name


def _new_client(api: Api, model: Model) -> Any:
    try:
        sdk = importlib.import_module(api.sdk)
    except ImportError:
        raise InvalidSettings(f"model: {model.name} needs the `{api.sdk}` extra.") from None
    no_key = InvalidSettings(f"model: {model.name} needs a key. Set {api.key_variable}.")
    has_key = os.environ.get(api.key_variable) or os.environ.get(f"{api.sdk.upper()}_AUTH_TOKEN")
    options = {"base_url": model.base_url} if model.base_url else {}
    if model.base_url and not has_key:
        options["api_key"] = _NO_KEY
    try:
        client = getattr(sdk, api.async_client)(**options)
    except Exception as error:
        raise (InvalidSettings(f"model: {error}") if has_key else no_key) from None
    if not any(getattr(client, each, None) for each in ("api_key", "auth_token", "credentials")):
        raise no_key
    api.create(client)  # the SDK imports much on first use, which must not stall an event loop
    return client


def _is_url(text: object) -> bool:
    try:
        parts = urlsplit(text) if isinstance(text, str) else None
    except ValueError:
        return False
    return bool(parts and parts.scheme in ("http", "https") and parts.hostname)
