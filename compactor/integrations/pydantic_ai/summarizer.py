"""Ask a model of Pydantic AI for a summary, in a run of its own that the agent's never sees."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

from pydantic_ai import Agent
from pydantic_ai.agent import EventStreamHandler
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage, RunUsage

from compactor.integrations._shared import FrameworkModel
from compactor.models import Reply, Request
from compactor.models.model import REASONING_TOKENS
from compactor.models.replies import Stop

_STOPS: dict[str | None, Stop] = {
    "length": "truncated",
    "content_filter": "refused",
    "error": "failed",
    None: "unknown",
}
_DATA_HANDLING = frozenset(
    """extra_headers openai_store openai_prompt_cache_retention openai_user openai_moderation
    openai_safety_identifier xai_store_messages xai_user openrouter_provider anthropic_metadata
    anthropic_inference_geo google_labels google_safety_settings google_model_armor_config
    google_interactions_safety_settings bedrock_request_metadata bedrock_guardrail_config
    bedrock_inference_profile""".split()
)
"""Where the conversation may go and be kept. That holds for its summary too."""


@dataclass
class Attempt:
    """The request that is being compacted, and what its summary has cost."""

    model: Model
    settings: ModelSettings | None
    usage: RunUsage = field(default_factory=RunUsage)

    @property
    def cost(self) -> RequestUsage:
        names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
        return RequestUsage(**{name: getattr(self.usage, name) for name in names})


current: ContextVar[Attempt] = ContextVar("compactor_attempt")


@dataclass(frozen=True, slots=True)
class Summarizer:
    model: Model | str | None
    """None for the model of the request that is being compacted."""
    settings: ModelSettings | None
    instructions: str | None
    capabilities: Sequence[AbstractCapability[None]]
    event_stream_handler: EventStreamHandler[Any] | None
    retries: int

    def as_model(self) -> FrameworkModel:
        window = self.model.context_window if isinstance(self.model, Model) else None
        label = str(getattr(self.model, "model_name", self.model) or "the agent's model")
        return FrameworkModel(
            label, aask=self._ask, window=window, reasoning_tokens=REASONING_TOKENS
        )

    async def _ask(self, request: Request) -> Reply:
        attempt = current.get()
        agents_own = {} if self.model else attempt.settings or {}
        inherited = {name: value for name, value in agents_own.items() if name in _DATA_HANDLING}
        settings = {"max_tokens": request.limit, **inherited, **(self.settings or {})}
        agent: Agent[None, str] = Agent(
            self.model or attempt.model,
            name="compactor",
            instructions="\n\n".join(filter(None, [self.instructions, request.system])),
            model_settings=cast(ModelSettings, settings),
            capabilities=self.capabilities,
            retries=self.retries,
        )
        usage = RunUsage()
        try:
            run = await agent.run(
                request.prompt, usage=usage, event_stream_handler=self.event_stream_handler
            )
        finally:
            attempt.usage.incr(usage)
        stop = _STOPS.get(run.response.finish_reason, "complete")
        return Reply(run.output, stop, usage.input_tokens, usage.output_tokens)
