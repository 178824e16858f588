"""Turn `model=` into a function from a prompt to text."""

import importlib
from collections.abc import Callable
from typing import Any

from compactor.errors import InvalidSettings, ModelFailed

Model = Callable[[str], object]

_MAX_OUTPUT = 8192
_MISCONFIGURED = (401, 403, 404)


def resolve(model: object, timeout: float | None) -> Model | None:
    if model is None or callable(model):
        return model
    provider, _, name = model.partition(":") if isinstance(model, str) else ("", "", "")
    if provider not in _PROVIDERS or not name:
        raise InvalidSettings('model: expected "openai:NAME", "anthropic:NAME" or a function')
    try:
        sdk = importlib.import_module(provider)
    except ImportError:
        raise InvalidSettings(f"model: {model} needs the `{provider}` extra.") from None
    class_name, complete = _PROVIDERS[provider]
    try:
        client = getattr(sdk, class_name)(timeout=timeout)
    except Exception as error:
        raise InvalidSettings(f"model: {error}") from None
    if not (client.api_key or getattr(client, "auth_token", None)):
        raise InvalidSettings(f"model: {model} needs a key. Set {provider.upper()}_API_KEY.")

    def ask(prompt: str) -> str:
        try:
            return complete(client, name, prompt)
        except sdk.APIStatusError as error:
            if error.status_code in _MISCONFIGURED:
                # The provider's own message may quote the key.
                cause = "is not known" if error.status_code == 404 else "rejected the key"
                raise InvalidSettings(f"model: {model} {cause} ({error.status_code}).") from None
            raise

    return ask


def _openai(client: Any, name: str, prompt: str) -> str:
    messages = [{"role": "user", "content": prompt}]
    choice = client.chat.completions.create(model=name, messages=messages).choices[0]
    if choice.finish_reason in ("length", "content_filter"):
        raise ModelFailed(f"its reply stopped early ({choice.finish_reason})")
    return str(choice.message.content or "")


def _anthropic(client: Any, name: str, prompt: str) -> str:
    messages = [{"role": "user", "content": prompt}]
    reply = client.messages.create(model=name, messages=messages, max_tokens=_MAX_OUTPUT)
    if reply.stop_reason in ("max_tokens", "model_context_window_exceeded", "refusal"):
        raise ModelFailed(f"its reply stopped early ({reply.stop_reason})")
    return "".join(block.text for block in reply.content if block.type == "text")


_PROVIDERS = {"openai": ("OpenAI", _openai), "anthropic": ("Anthropic", _anthropic)}
