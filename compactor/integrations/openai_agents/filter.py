"""The model-input filter, and the guardrail that shares its rules."""

import copy
from contextvars import ContextVar
from typing import Any, TypeVar, Unpack

from agents import (
    Agent,
    AgentOutputSchema,
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    handoff,
)
from agents.run import CallModelData, ModelInputData

from compactor.errors import InvalidSettings
from compactor.integrations._shared import Adapter, AdapterOptions
from compactor.integrations.openai_agents.model import AnyModel, summarizer

T = TypeVar("T")

_history: ContextVar[list[Any]] = ContextVar("compactor_history")
"""What the filter last saw in this run. A guardrail is shown only what the run began with."""


class CompactionFilter:
    """Give it as `RunConfig(call_model_input_filter=...)`. It changes only what is sent."""

    def __init__(
        self, budget: float, model: AnyModel = None, **options: Unpack[AdapterOptions]
    ) -> None:
        self._adapter = Adapter(budget, summarizer(model), {**options, "format": "responses"})
        self._guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(self._check, "compactor")

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items, instructions = data.model_data.input, data.model_data.instructions
        if self._adapter.has_gate:
            self._require_guardrail(data.agent)
            _history.set(items)
        if not items or _answers_the_server(items[0]):
            return data.model_data
        tools = await _definitions(data.agent, RunContextWrapper(data.context))
        fitted = await self._adapter.afit(items, instructions, tools, stored=False)
        return ModelInputData(fitted.messages, instructions)

    @property
    def guardrail(self) -> ToolInputGuardrail[Any]:
        """The gate, for the `tool_input_guardrails` of a tool or a local MCP server."""
        if not self._adapter.has_gate:
            raise InvalidSettings("guardrail: it needs `gate=True`, or a Gate")
        return self._guardrail

    def guard(self, agent: Agent[T]) -> Agent[T]:
        """A clone of the agent, with the gate in front of each of its function tools."""
        guardrail = self.guardrail

        def guarded(tool: Tool) -> Tool:
            if isinstance(tool, FunctionTool) and not self._guards(tool):
                tool = copy.copy(tool)
                tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), guardrail]
            return tool

        return agent.clone(tools=list(map(guarded, agent.tools)))

    def _guards(self, tool: FunctionTool) -> bool:
        return any(each is self._guardrail for each in tool.tool_input_guardrails or ())

    def _require_guardrail(self, agent: Agent[Any]) -> None:
        """A filter cannot stop a call, and `gate=True` must not pass for protection by itself."""
        tools = [tool for tool in agent.tools if isinstance(tool, FunctionTool)]
        if tools and not any(map(self._guards, tools)):
            raise InvalidSettings(
                f"gate: no tool of the agent {agent.name!r} has the guardrail. "
                "Run what the filter's `guard(agent)` returns, or give tools its `guardrail`."
            )

    async def _check(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call, seen = data.context, _history.get([])
        # A run that resumes at a tool has not been through the filter, so `seen` may be another's.
        is_this_run = call.turn_input and seen[: len(call.turn_input)] == call.turn_input
        history = seen if is_this_run else call.turn_input
        if objection := await self._adapter.aobjection(
            call.tool_name, call.tool_arguments, history
        ):
            return ToolGuardrailFunctionOutput.reject_content(objection)
        return ToolGuardrailFunctionOutput.allow()


def _answers_the_server(first: Any) -> bool:
    """When the server holds the history, only the results of its calls are sent."""
    return str(first.get("type")).endswith(("_output", "_approval_response"))


async def _definitions(agent: Agent[Any], context: RunContextWrapper[Any]) -> list[Any]:
    """The tools, the handoffs and the output's schema, about as the model is sent them."""
    definitions: list[Any] = [
        _function(tool.name, tool.description, tool.params_json_schema)
        if isinstance(tool, FunctionTool)
        else {"type": tool.name}
        for tool in [*await agent.get_mcp_tools(context), *agent.tools]
    ]
    for target in agent.handoffs:
        each = target if isinstance(target, Handoff) else handoff(target)
        definitions.append(_function(each.tool_name, each.tool_description, each.input_json_schema))
    if (output := agent.output_type) not in (None, str):
        schema = output if isinstance(output, AgentOutputSchemaBase) else AgentOutputSchema(output)
        if not schema.is_plain_text():
            definitions.append(schema.json_schema())
    return definitions


def _function(name: str, description: str, schema: object) -> dict[str, object]:
    return {"type": "function", "name": name, "description": description, "parameters": schema}
