"""An ADK model as the summarizer."""

from contextvars import ContextVar

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from compactor.errors import ModelFailed
from compactor.integrations._shared import FrameworkModel
from compactor.models import Model, Reply, Request
from compactor.models.replies import Stop
from compactor.settings import ModelFunction

AnyModel = BaseLlm | str | Model | ModelFunction | None

replies: ContextVar[list[Reply]] = ContextVar("replies")
"""Those behind the summary that is being written, whose event states their cost."""

_STOPS: dict[str, Stop] = {
    "STOP": "complete",
    "MAX_TOKENS": "truncated",
    **dict.fromkeys(("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), "refused"),
}


def summarizer_for(llm: AnyModel) -> object:
    if not isinstance(llm, BaseLlm):
        return llm

    async def aask(request: Request) -> Reply:
        asked = LlmRequest(
            model=llm.model,
            contents=[types.Content(role="user", parts=[types.Part(text=request.prompt)])],
            config=types.GenerateContentConfig(system_instruction=request.system or None),
        )
        responses = [each async for each in llm.generate_content_async(asked, stream=False)]
        reply = _reply(responses[-1]) if responses else Reply("")
        replies.get([]).append(reply)
        return reply

    return FrameworkModel(llm.model, aask=aask)


def _reply(response: LlmResponse) -> Reply:
    reason = response.finish_reason.value if response.finish_reason else response.error_code
    stop = _STOPS.get(reason or "", "unknown")
    if response.error_code and stop == "unknown":
        raise ModelFailed(f"{response.error_code}: {response.error_message}")
    parts = (response.content.parts if response.content else None) or []
    text = "".join(part.text or "" for part in parts if not part.thought)
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    return Reply(text, stop, usage.prompt_token_count, usage.candidates_token_count)
