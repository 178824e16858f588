"""The summary memory. It writes to its store only once a compaction has succeeded."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, Unpack, cast

from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.memory import chat_summary_memory_buffer as builtin
from llama_index.core.memory.types import DEFAULT_CHAT_STORE_KEY
from llama_index.core.storage.chat_store import BaseChatStore, SimpleChatStore
from pydantic import Field, PrivateAttr, field_serializer

from compactor.errors import InvalidSettings
from compactor.integrations._shared import ReportOptions
from compactor.integrations._shared.blocks import AGENT_OPTIONS, adapter_for, refuse
from compactor.integrations._shared.lenient import LenientAdapter
from compactor.integrations.llama_index.messages import History
from compactor.integrations.llama_index.model import summarizer_for
from compactor.models import Model
from compactor.rule import Rule
from compactor.settings import NO_BUDGET, Keep, ModelFunction

logger = logging.getLogger("compactor.integrations")

_VERSION = 1
_SECRET = ("key", "base_url")
_FOR_A_MODEL = ("strategy", "prompt", "focus")
_SHORT_SUMMARY = 500


@dataclass
class _Live:
    """What cannot be serialized. A copy of the memory shares it, and a pickle leaves it out."""

    options: dict[str, Any] = field(default_factory=dict)
    adapters: dict[bool, tuple[object, LenientAdapter]] = field(default_factory=dict)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


class ChatSummaryMemoryBuffer(builtin.ChatSummaryMemoryBuffer):
    """LlamaIndex's memory of this name, but it keeps the rules and stays within `token_limit`."""

    llm: LLM | None = Field(default=None, exclude=True)  # it may hold a key, and is never read back
    budget: int | None = Field(default=None, gt=0)
    """A ceiling that never gives way, as `token_limit` does if it is too small to work in."""
    compactor: dict[str, Any] = Field(default_factory=dict)
    """The options that are plain data, and the names of the others, for a restored memory."""
    _live: _Live = PrivateAttr(default_factory=_Live)

    def __init__(self, **data: Any) -> None:
        if data.get("budget") is not None:
            data.setdefault("token_limit", data["budget"])
        if not isinstance(data.get("llm"), LLM | None):
            data["model"] = data.pop("llm")
        fields = {name: data.pop(name) for name in type(self).model_fields if name in data}
        data.pop("class_name", None)
        super().__init__(**fields)
        self._configure(data)

    @classmethod
    def from_defaults(  # type: ignore[override]
        cls,
        chat_history: list[ChatMessage] | None = None,
        llm: LLM | str | Model | ModelFunction | None = None,
        chat_store: BaseChatStore | None = None,
        chat_store_key: str = DEFAULT_CHAT_STORE_KEY,
        token_limit: int | None = None,
        tokenizer_fn: Callable[[str], list[Any]] | None = None,
        summarize_prompt: str | None = None,
        count_initial_tokens: bool = False,
        *,
        budget: int | None = None,
        **options: Unpack[ReportOptions],
    ) -> Self:
        """Given both `token_limit` and `budget`, the lower holds."""
        own_llm = llm if isinstance(llm, LLM) else None
        limit = min((each for each in (token_limit, budget) if each is not None), default=None)
        made = super().from_defaults(
            None, own_llm, chat_store, chat_store_key, limit, tokenizer_fn, summarize_prompt
        )
        memory = cast(Self, made)
        memory.count_initial_tokens, memory.budget = count_initial_tokens, budget
        memory._configure(options if llm is own_llm else {**options, "model": llm})
        if chat_history is not None:
            memory.set(chat_history)
        return memory

    @field_serializer("chat_store")
    def serialize_courses_in_order(self, chat_store: BaseChatStore) -> dict[str, Any]:
        """The simple store's own dump fails under pydantic 2.14, and a `Context` then leaves the
        whole memory out. The name is that of the method which this overrides."""
        if not isinstance(chat_store, SimpleChatStore):
            return super().serialize_courses_in_order(chat_store)
        chats = chat_store.store.items()
        store = {key: [each.model_dump(mode="json") for each in chat] for key, chat in chats}
        return {"store": store, "class_name": chat_store.class_name()}

    def get(
        self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any
    ) -> list[ChatMessage]:
        stored = list(self.get_all())
        history = History(stored)
        limit, ceiling, keep = self._plan(history, initial_token_count)
        fitted = self._adapter().fit_within(limit, ceiling, history.messages, keep=keep)
        messages = history.after(fitted)
        if fitted.changed:
            self._replace(stored, messages)
        return messages

    async def aget(
        self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any
    ) -> list[ChatMessage]:
        stored = list(await self.aget_all())
        history = History(stored)
        limit, ceiling, keep = await asyncio.to_thread(self._plan, history, initial_token_count)
        fitted = await self._adapter().afit_within(limit, ceiling, history.messages, keep=keep)
        messages = history.after(fitted)
        if fitted.changed:
            await asyncio.to_thread(self._replace, stored, messages)
        return messages

    def _plan(self, history: History, initial_tokens: int) -> tuple[int, int, Keep | None]:
        """The limit, the ceiling and the cut."""
        taken, adapter = initial_tokens * self.count_initial_tokens, self._adapter()
        asked, ceiling = self.token_limit - taken, self._ceiling - taken
        if min(asked, ceiling) <= 0:
            raise ValueError("Initial token count exceeds token limit")
        limit = adapter.workable(asked, ceiling, adapter.count(history.system))
        if limit > asked:
            # As in LlamaIndex, it then limits only what is not yet summarized.
            past, turn = history.split_at_newest_request()
            if past and adapter.count([*past, *turn]) > asked:
                return limit, ceiling, Keep(len(history.messages) - len(turn), True, _SHORT_SUMMARY)
        return limit, ceiling, None

    @property
    def _ceiling(self) -> int:
        return self.budget or self._live.options.get("window") or NO_BUDGET

    def _replace(self, old: list[ChatMessage], new: list[ChatMessage]) -> bool:
        """Keep what was added in the meantime, and give way to any other change."""
        current = list(self.get_all())
        if current[: len(old)] != old:
            return False
        try:
            self.set([*new, *current[len(old) :]])
        except Exception:
            self.set(current)  # many stores delete the list before they write it
            raise
        return True

    def _configure(self, given: Mapping[str, Any]) -> None:
        refuse(AGENT_OPTIONS, given, "a memory cannot do this, so give it to our FunctionAgent")
        if (version := self.compactor.get("version", _VERSION)) != _VERSION:
            raise InvalidSettings(f"This memory was saved in version {version}; upgrade compactor.")
        options = {**self.compactor.get("options", {}), **{k: _listed(v) for k, v in given.items()}}
        plain = {k: v for k, v in options.items() if _is_plain(v) and k not in _SECRET}
        unsaved = {*self.compactor.get("unsaved", ()), *(options.keys() - plain.keys())}
        if self.llm:
            unsaved.add("llm")
        self.compactor = {"version": _VERSION, "options": plain, "unsaved": sorted(unsaved)}
        self._live = _Live(options)
        if given:
            self._adapter()  # so that a bad option fails here

    def _take_settings(self, other: "ChatSummaryMemoryBuffer") -> None:
        for name in type(self).model_fields.keys() - {"chat_store", "chat_store_key"}:
            setattr(self, name, getattr(other, name))
        self._live = other._live

    def _adapter(self, agent_options: Mapping[str, Any] | None = None) -> LenientAdapter:
        """It is made again if a field was assigned to, as `llm` is after a restore."""
        settings = self.llm, self.token_limit, self.summarize_prompt, self.tokenizer_fn
        key, adapters = (settings, agent_options or None), self._live.adapters
        slot = bool(agent_options)
        if slot not in adapters or adapters[slot][0] != key:
            model = summarizer_for(self.llm) if self.llm else None
            options = {**self._options(), **(agent_options or {})}
            adapters[slot] = key, adapter_for(self.token_limit, model, options)
        return adapters[slot][1]

    def _options(self) -> dict[str, Any]:
        tokenize = self.tokenizer_fn
        options = {"tokenizer": lambda text: len(tokenize(text)), **self._live.options}
        has_model = bool(self.llm or options.get("model"))
        if has_model and self.summarize_prompt not in (None, builtin.SUMMARIZE_PROMPT):
            options.setdefault("prompt", self.summarize_prompt)

        present = {*self._live.options, *(["llm"] if self.llm else [])}
        if lost := [name for name in self.compactor["unsaved"] if name not in present]:
            logger.warning("This memory was restored without its %s.", ", ".join(lost))
        if not has_model and {"llm", "model"} & set(lost):
            options = {name: value for name, value in options.items() if name not in _FOR_A_MODEL}
            if options.get("extractor") == "model":
                del options["extractor"]
        return options


def _listed(value: object) -> object:
    """Rules and other collections, in the form that JSON keeps."""
    if isinstance(value, Rule):
        return value.text
    is_collection = isinstance(value, Iterator | list | tuple | set | frozenset)
    return list(map(_listed, cast(Iterator[object], value))) if is_collection else value


def _is_plain(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | None)
