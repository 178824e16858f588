"""An agent keeps its running tool loop in a scratchpad, which memory sees only afterwards."""

import asyncio
from collections.abc import Sequence
from typing import Any

from llama_index.core.agent import workflow
from llama_index.core.agent.workflow.agent_context import AgentContext
from llama_index.core.agent.workflow.workflow_events import AgentOutput, AgentWorkflowStartEvent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool, ToolOutput
from llama_index.core.workflow import Context
from pydantic import Field

from compactor.errors import InvalidSettings
from compactor.integrations._shared import ReportOptions
from compactor.integrations._shared.blocks import AGENT_OPTIONS, refuse
from compactor.integrations._shared.options import check
from compactor.integrations.llama_index.memory import ChatSummaryMemoryBuffer
from compactor.integrations.llama_index.messages import History

_MEMORY_OPTIONS = {"budget", "token_limit", *ReportOptions.__annotations__} - {"timeout"}


class FunctionAgent(workflow.FunctionAgent):
    """Before each model call, it fits the whole request into its memory's `token_limit`.

    It takes the arguments of LlamaIndex's agent, and `reminders`, `gate` and `approve`.
    """

    reminders: Any = Field(default=False, exclude=True)
    gate: Any = Field(default=False, exclude=True)
    approve: Any = Field(default=None, exclude=True)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse(_MEMORY_OPTIONS, kwargs, "give it to the agent's ChatSummaryMemoryBuffer")
        check(kwargs)
        super().__init__(*args, **kwargs)

    async def take_step(
        self,
        ctx: AgentContext,
        llm_input: list[ChatMessage],
        tools: Sequence[AsyncBaseTool],
        memory: BaseMemory,
    ) -> AgentOutput:
        if not isinstance(memory, ChatSummaryMemoryBuffer):
            raise InvalidSettings(
                "memory: this agent needs compactor's ChatSummaryMemoryBuffer, "
                f"not {type(memory).__module__}.{type(memory).__name__}"
            )
        if self.gate and await ctx.store.get("agents", default=None):
            raise InvalidSettings("gate: an AgentWorkflow runs the tools itself, past the gate")

        start = 1 if self.system_prompt else 0
        system, remembered = llm_input[:start], llm_input[start:]
        stored = (await memory.aget_all())[: len(remembered)]
        scratchpad = await ctx.store.get(self.scratchpad_key, default=[])
        history = History([*remembered, *scratchpad])
        definitions = [tool.metadata.to_openai_tool(skip_length_check=True) for tool in tools]
        adapter, beside = memory._adapter(self._options()), (self.system_prompt, definitions)
        fixed = await asyncio.to_thread(adapter.count, history.system, *beside)
        limit = adapter.workable(memory.token_limit, memory._ceiling, fixed)
        fitted = await adapter.afit_within(limit, memory._ceiling, history.messages, *beside)
        if fitted.changed:
            # The loop so far moves to memory, so that no step is summarized twice.
            messages = history.after(fitted)
            if not await asyncio.to_thread(memory._replace, stored, messages):
                await memory.aput_messages(scratchpad)
            await ctx.store.set(self.scratchpad_key, [])
            llm_input = [*system, *messages]
        return await super().take_step(ctx, llm_input, tools, memory)

    async def _init_context(self, ctx: Context, ev: AgentWorkflowStartEvent) -> None:
        kept, given = await ctx.store.get("memory", default=None), ev.get("memory", default=None)
        if kept is None and given is None:
            await ctx.store.set("memory", ChatSummaryMemoryBuffer.from_defaults(llm=self.llm))
        elif isinstance(kept, ChatSummaryMemoryBuffer):
            # A restored context has the messages, but no model and no functions.
            if isinstance(given, ChatSummaryMemoryBuffer):
                kept._take_settings(given)
            elif kept.llm is None and "llm" in kept.compactor["unsaved"]:
                kept.llm = self.llm
        await super()._init_context(ctx, ev)

    async def _call_tool(
        self, ctx: Context, tool: AsyncBaseTool, tool_input: dict[str, Any]
    ) -> ToolOutput:
        name = tool.metadata.get_name()
        if self.gate and (objection := await self._objection(ctx, name, tool_input)):
            return ToolOutput(
                content=objection,
                tool_name=name,
                raw_input=tool_input,
                raw_output=objection,
                is_error=True,
            )
        return await super()._call_tool(ctx, tool, tool_input)

    async def _objection(self, ctx: Context, tool: str, arguments: object) -> str | None:
        memory: ChatSummaryMemoryBuffer = await ctx.store.get("memory")
        scratchpad = await ctx.store.get(self.scratchpad_key, default=[])
        history = History([*await memory.aget_all(), *scratchpad])
        return await memory._adapter(self._options()).aobjection(tool, arguments, history.messages)

    def _options(self) -> dict[str, Any]:
        return {name: value for name in AGENT_OPTIONS if (value := getattr(self, name))}
