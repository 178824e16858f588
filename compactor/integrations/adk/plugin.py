"""What needs a hook before each model call or tool call: a ceiling, reminders and the gate."""

from contextvars import ContextVar
from typing import Any, Unpack
from weakref import WeakKeyDictionary

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events._rewind_events import get_active_events
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from compactor.integrations._shared import Adapter, AdapterOptions
from compactor.integrations._shared.blocks import adapter_for
from compactor.integrations._shared.options import for_rules, rereadable
from compactor.integrations.adk.contents import History
from compactor.integrations.adk.model import AnyModel, summarizer_for
from compactor.integrations.adk.summarizer import LlmEventSummarizer
from compactor.settings import NO_BUDGET

_delegator: ContextVar[ToolContext] = ContextVar("delegator")
"""The outermost call to an `AgentTool`. ADK gives each call its own copy of such variables."""


class CompactorPlugin(BasePlugin):
    """Fits each request into `budget`, if there is one. The session is left as it is.

    It takes the options about rules from the app's summarizer, so that both find the same.
    """

    def __init__(
        self,
        llm: AnyModel = None,
        *,
        budget: float | None = None,
        name: str = "compactor",
        **options: Unpack[AdapterOptions],
    ) -> None:
        super().__init__(name)
        self._budget = (options.get("window") or NO_BUDGET) if budget is None else budget
        self._model = summarizer_for(llm)
        self._options = rereadable(options)
        self._alone = adapter_for(self._budget, self._model, self._options)
        self._beside: WeakKeyDictionary[LlmEventSummarizer, Adapter] = WeakKeyDictionary()

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        if summarizer := _summarizer_of(invocation_context):
            events = get_active_events(invocation_context.session.events)
            summarizer._recall(events, invocation_context.invocation_id)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        adapter = self._adapter_in(callback_context.get_invocation_context())
        instructions = llm_request._static_instruction_prefix_end_index or 0
        history = History.of_request(llm_request.contents, instructions)
        system, tools = (
            to_jsonable_python(each, exclude_none=True, bytes_mode="base64", fallback=str)
            for each in (llm_request.config.system_instruction, llm_request.config.tools)
        )
        fitted = await adapter.afit(history.messages, system, tools, stored=False)
        if fitted.changed:
            llm_request.contents = history.after(fitted)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        # An agent that is a tool gets a new session, whose "user" is the model that called it.
        context = _delegator.get(tool_context)
        if isinstance(tool, AgentTool):
            _delegator.set(context)
        adapter = self._adapter_in(context.get_invocation_context())
        if not adapter.has_gate:
            return None
        # The session still holds what the summaries hide, so no lift is missed.
        history = History.of_events(get_active_events(context.session.events))
        objection = await adapter.aobjection(tool.name, tool_args, history.messages)
        return {"error": objection} if objection else None

    def _adapter_in(self, context: InvocationContext) -> Adapter:
        summarizer = _summarizer_of(context)
        if summarizer is None:
            return self._alone
        if summarizer not in self._beside:
            options = {**for_rules(summarizer._options), **self._options}
            self._beside[summarizer] = adapter_for(self._budget, self._model, options)
        return self._beside[summarizer]


def _summarizer_of(context: InvocationContext) -> LlmEventSummarizer | None:
    summarizer = getattr(context.events_compaction_config, "summarizer", None)
    return summarizer if isinstance(summarizer, LlmEventSummarizer) else None
