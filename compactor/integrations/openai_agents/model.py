"""A model of the Agents SDK, as the summarizer."""

from collections.abc import Callable
from functools import partial

from agents import Model, ModelSettings, ModelTracing, MultiProvider, OpenAIResponsesModel
from openai import AsyncOpenAI

from compactor import models
from compactor.integrations._shared import FrameworkModel
from compactor.models import Reply, Request
from compactor.models.apis import APIS
from compactor.models.model import REASONING_TOKENS
from compactor.models.replies import Stop
from compactor.settings import ModelFunction

AnyModel = Model | str | models.Model | ModelFunction | None


def summarizer(model: AnyModel, client: AsyncOpenAI | None = None) -> object:
    """A name with none of our prefixes means what it would to an `Agent`."""
    if isinstance(model, Model):
        return _callable(type(model).__name__, lambda: model)
    if not isinstance(model, str):
        return model
    if api := APIS.get(model.partition(":")[0]):
        return models.Model(model, client) if client and api.sdk == "openai" else model
    if client:
        return _callable(model, partial(OpenAIResponsesModel, model, client))
    # Looked up late, as a program may set its default client after it has made the session.
    return _callable(model, partial(MultiProvider().get_model, model))


def _callable(label: str, find: Callable[[], Model]) -> FrameworkModel:
    async def ask(request: Request) -> Reply:
        model = find()
        # Unless told otherwise, the Responses API keeps the conversation on the server.
        store = False if isinstance(model, OpenAIResponsesModel) else None
        response = await model.get_response(
            system_instructions=request.system or None,
            input=[{"role": "user", "content": request.prompt}],
            model_settings=ModelSettings(max_tokens=request.limit, store=store),
            tools=[],
            output_schema=None,
            handoffs=[],
            tracing=ModelTracing.DISABLED,
            previous_response_id=None,
            conversation_id=None,
            prompt=None,
        )
        messages = [item for item in response.output if item.type == "message"]
        parts = [part for message in messages for part in message.content]
        stop: Stop = "complete"
        if any(part.type == "refusal" for part in parts):
            stop = "refused"
        elif any(message.status == "incomplete" for message in messages):
            stop = "truncated"
        text = "".join(part.text for part in parts if part.type == "output_text")
        return Reply(text, stop, response.usage.input_tokens, response.usage.output_tokens)

    return FrameworkModel(label, aask=ask, reasoning_tokens=REASONING_TOKENS)
