"""ADK's events and contents as wire messages, and back."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from google.adk.events import Event
from google.genai import types
from google.genai.types import Content, Part

from compactor.formats import to_json
from compactor.integrations._shared import Fitted, blocks
from compactor.integrations._shared.blocks import FROM_SUMMARY, FROM_TOOL, Block, Conversation
from compactor.markup import split_own

# ADK shows none of these to a model. The first carries the user's credentials.
_INTERNAL_CALLS = ("adk_request_credential", "adk_request_confirmation", "adk_framework")
# ADK sends both in the user role.
_OTHER_AGENT = "For context:"
_INSTRUCTION = "The text between <<<BEGIN_SYSTEM_INSTRUCTION>>>"


class History(Conversation[Any]):
    def __init__(self) -> None:
        super().__init__()
        self._contents: list[Content] = []
        self._tools: dict[str, str] = {}
        """By the id of the call."""

    @classmethod
    def of_events(cls, events: Iterable[Event], summaries: Iterable[Content] = ()) -> Self:
        history = cls()
        for summary in summaries:
            history._add_summary(summary)
        for event in events:
            if content := content_of(event):
                role = "assistant" if content.role == "model" else "user"
                is_relayed = role == "user" and not is_from_user(event)
                history._add(content, role, FROM_TOOL * is_relayed)
        return history

    @classmethod
    def of_request(cls, contents: Sequence[Content], instructions: int) -> Self:
        """The first `instructions` contents are the agent's static instruction."""
        history = cls()
        for position, content in enumerate(contents):
            opening = _opening_of(content)
            if content.role == "model":
                history._add(content, "assistant")
            elif position < instructions or opening.startswith(_INSTRUCTION):
                history._add(content, "system")
            else:
                is_relayed = opening.startswith(_OTHER_AGENT) and len(content.parts or ()) > 1
                history._add(content, "user", FROM_TOOL * is_relayed)
        return history

    def after(self, fitted: Fitted) -> list[Content]:
        return fitted.rebuild(self._contents, self._rebuilt)

    def _add_summary(self, summary: Content) -> None:
        if not is_ours(summary):
            self._add(summary, "user", FROM_SUMMARY)
            return
        self._add(Content(parts=(summary.parts or [])[:1]), "user")
        if request := request_in(summary):
            # The header accounts for it. Weighed again, a lift in it might end a second rule.
            self._add(Content(parts=request), "user", FROM_SUMMARY)

    def _add(self, content: Content, role: str, label: str = "") -> None:
        self._contents.append(content)
        self.add(role, (self.linked(p, self._block_for(p, label)) for p in content.parts or ()))

    def _block_for(self, part: Part, label: str) -> Block:
        # Gemini's requests have no ids, and pair a result with its call by name.
        if call := part.function_call:
            call_id = call.id or str(call.name)
            self._tools[call_id] = str(call.name)
            return blocks.call(call_id, str(call.name), call.args or {})
        if response := part.function_response:
            return self._result(response)
        if part.thought:
            return blocks.thinking(part.text, part.thought_signature)
        if part.text is not None:
            return blocks.text(label + part.text)
        if part.inline_data or part.file_data:
            return _media(part)
        return blocks.opaque(part.model_dump(mode="json", exclude_none=True))

    def _result(self, response: types.FunctionResponse) -> Block:
        body = response.response or {}
        text = blocks.text(to_json(body["result"] if body.keys() == {"result"} else body))
        media = [self.linked(part, _media(part)) for part in response.parts or ()]
        call_id = response.id or str(response.name)
        return blocks.result(call_id, [text, *media], is_error=bool(body.get("error")))

    def _rebuilt(self, wire: Block, old: Content | None) -> Content:
        return Content(role=old.role if old else "user", parts=self.parts_of(wire, self._revised))

    def _revised(self, block: Block, old: Any) -> Part:
        part: Part = old or Part()
        if part.function_call:
            call = part.function_call.model_copy(update={"args": block["input"]})
            return part.model_copy(update={"function_call": call})
        if block["type"] == "tool_result":
            return part.model_copy(update={"function_response": self._response(block, part)})
        return part.model_copy(update={"text": block["text"]})

    def _response(self, block: Block, old: Part) -> types.FunctionResponse:
        call_id = block["tool_use_id"]
        name = self._tools.get(call_id)
        response = old.function_response or types.FunctionResponse(
            id=None if call_id == name else call_id, name=name
        )
        parts = self.parts_of(block, self._revised)
        text = "\n".join(part.text or "" for part in parts if isinstance(part, Part))
        media = [part for part in parts if not isinstance(part, Part)]
        body = {"error" if block["is_error"] else "result": text}
        return response.model_copy(update={"response": body, "parts": media or None})


def content_of(event: Event) -> Content | None:
    """What a model is shown of an event."""
    tools = {call.name for call in event.get_function_calls()}
    tools |= {response.name for response in event.get_function_responses()}
    if event.actions.compaction or not tools.isdisjoint(_INTERNAL_CALLS):
        return None
    if event.content and event.content.parts:
        return event.content
    for role, speech in (
        ("user", event.input_transcription),
        ("model", event.output_transcription),
    ):
        if speech and speech.text:
            return Content(role=role, parts=[Part(text=speech.text)])
    return None


def is_from_user(event: Event) -> bool:
    """The input of a workflow's node has that author too, but may be another node's output."""
    return event.author == "user" and not (event.node_info and event.node_info.path)


def is_ours(summary: Content) -> bool:
    return summary.role == "user" and bool(split_own(_opening_of(summary))[0])


def request_in(summary: Content) -> list[Part]:
    """The request that was still being worked on when we wrote this summary."""
    return (summary.parts or [])[1:] if is_ours(summary) else []


def _opening_of(content: Content) -> str:
    return (content.parts[0].text or "") if content.parts else ""


def _media(part: Part | types.FunctionResponsePart) -> Block:
    source = part.inline_data or part.file_data
    data = part.inline_data.data if part.inline_data else None
    for kind in ("image", "audio", "video"):
        if source and (source.mime_type or "").startswith(kind):
            return blocks.media(kind, data)
    return blocks.media("document", data)
